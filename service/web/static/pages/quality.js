// Is the model any good? The verdict, and then the evidence for it.

import { predictedAgainstActual } from "../charts/actual.js";
import { confusionMatrix } from "../charts/confusion.js";
import { overTime } from "../charts/time.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import {
  count,
  counted,
  figure,
  fixed,
  hasClasses,
  hasLabels,
  miss,
  percent,
  scoredOn,
} from "../lib/format.js";
import { later, warnings } from "../lib/notices.js";
import { WIDEST_MEASURED } from "../lib/rows.js";
import { bars, table, text } from "../lib/table.js";
import { card, nothing, stat } from "../lib/widgets.js";
import { prose, TRAINING } from "../lib/wording.js";
import { liveScore } from "./live.js";
import { segmentsCard } from "./segments.js";
import { thresholdCard } from "./threshold.js";

const MOST_BOUNDED = 20_000; // rows; the bound of more comes with margins that take long

export function qualityTab(model) {
  const { path, scores, data } = model;
  const top = [verdict(model), warnings(model.warnings, TRAINING), scores && figures(model)];
  if (!hasLabels(model)) return top;
  const columns = card(
    "The columns that matter",
    "How much worse the model gets when a column's values are shuffled.",
    importance(model),
  );
  if (!scores) return [top, columns];
  const held = (data.time_column || !hasClasses(data)) && get(`${path}/holdout`);
  const segments = segmentsCard(model, "On the held-out rows.", (by) =>
    get(`${path}/card`, { by }),
  );
  return [
    top,
    data.time_column && timeCard(model, held),
    h("div.cards", columns, hasClasses(data) ? mistakesCard(model) : scatterCard(model, held)),
    segments,
    hasClasses(data) && thresholdCard(model),
  ];
}

function timeCard({ data, scores }, held) {
  const commonest = data.classes.toSorted((a, b) => b.rows - a.rows)[0]?.label;
  const drawn = ({ predictions }) => overTime(predictions, data, scores.positive ?? commonest);
  const about = "Each point is the mean of some held-out rows that are close in time.";
  return card("Over time", about, later(held.then(drawn)));
}

function scatterCard({ data }, held) {
  const drawn = ({ predictions }) => predictedAgainstActual(predictions, data.label);
  const about = "Each dot is a held-out row. A right answer lies on the dashed line.";
  return card("Predicted against actual", about, later(held.then(drawn)));
}

const mistakesCard = ({ scores }) =>
  card(
    "Its mistakes",
    "What the held-out rows of each class were predicted as.",
    confusionMatrix(scores),
  );

function verdict(model) {
  const { id, alias, scores, evaluation, leak, data } = model;
  const change = h("a", { href: `#/new/model/${alias?.alias ?? id}` }, "Change how it is trained");
  const live = alias && hasLabels(model) && liveLine(model);
  if (!scores) return card("Verdict", null, live, h("p.lead", unscored(model)), change);
  const { verdict: words, beats_guessing: beats, error, rows } = scores;
  const plain = words ?? `The model is wrong on ${percent(error)} of ${counted(rows, "row")}.`;
  return card(
    "Verdict",
    evaluation ? null : "From when it was trained. Its rows have been changed since.",
    h(beats === false || leak ? "p.lead.poor" : "p.lead", prose(plain)),
    live,
    h("p", hasLabels(model) && `It is scored on ${scoredOn(data)}. `, change),
  );
}

const unscored = ({ parent, options }) =>
  parent && (options.holdout || options.cv)
    ? "It was made by changing the rows of another model, and not scored again."
    : "No rows were held out, so it has no score. To get one, train it again with some held out.";

function liveLine({ alias, href }) {
  const line = h("p.lead");
  get(`aliases/${alias.alias}/performance`).then(
    ({ models }) => {
      const more = h("a", { href: `${href}/live` }, "See how that has gone");
      if (models.length) fill(line, `In use, its latest model ${liveScore(models.at(-1))}. `, more);
    },
    () => null, // its own tab says why
  );
  return line;
}

function figures({ path, task, data, entities, evaluation, scores }) {
  if (task === "matching") {
    return h(
      "dl.stats",
      stat("Entities", count(entities), `Among ${counted(data.rows, "record")}`),
      stat("Precision", percent(scores.precision), "The share of its links that are right"),
      stat("Recall", percent(scores.recall), "Of the true pairs, those that it links"),
    );
  }
  if (task === "pairs") {
    return h(
      "dl.stats",
      stat("AUC", fixed(scores.auc), "How often a same pair is nearer than a different one"),
      stat("With no learning", fixed(scores.baseline_auc), "The same, for plain distance"),
    );
  }
  if (task === "regression") {
    return h(
      "dl.stats",
      stat(
        "Usual miss",
        miss(scores.mae),
        `The mean, over ${counted(scores.rows, "held-out row")}`,
      ),
      stat("RMSE", miss(scores.rmse), "Like the usual miss, but large misses count for more"),
      stat("RMSE of guessing", miss(scores.baseline_rmse), "Always answering the mean"),
      stat("Variation explained", percent(scores.r2), "R², which is 0% for guessing"),
    );
  }
  const wrong = count(Math.round(scores.error * scores.rows));
  return h(
    "dl.stats",
    stat("Wrong", percent(scores.error), `${wrong} of ${counted(scores.rows, "held-out row")}`),
    stat(
      "Wrong by guessing",
      percent(scores.majority_error),
      "Always answering the commonest class",
    ),
    stat("Wrong by copying", percent(scores.baseline_error), "Giving the nearest row's label"),
    evaluation && data.rows <= MOST_BOUNDED && worstCase(path),
  );
}

function worstCase(path) {
  const upper = h("span", "…");
  get(`${path}/bound`).then(
    ({ holdout }) => fill(upper, percent(holdout?.upper)),
    () => fill(upper, "–"),
  );
  return stat("Wrong at worst", upper, "On new rows like these, with 95% confidence");
}

function importance({ path, data }) {
  function ranked({ columns }) {
    const [{ loss: most }] = columns;
    if (most <= 0) return nothing("No single column makes a difference.");
    const rise = bars(
      hasClasses(data) ? "Rise in log-loss" : "Rise in RMSE",
      ({ loss }) => Math.max(loss, 0) / most,
      ({ loss }) => (hasClasses(data) ? fixed : figure)(Math.max(loss, 0)),
    );
    return table("The columns that matter", [text("Column", ({ name }) => name), rise], columns);
  }
  const load = () => later(get(`${path}/importance`).then(ranked));
  if (data.features.length <= WIDEST_MEASURED) return load();
  const slot = h("div", h("button", { onclick: () => fill(slot, load()) }, "Measure them"));
  return slot;
}
