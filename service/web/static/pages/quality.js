// Is the model any good? The verdict, and then the evidence for it.

import { predictedAgainstActual } from "../charts/actual.js";
import { confusionMatrix } from "../charts/confusion.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import {
  amount,
  count,
  counted,
  figure,
  fixed,
  hasClasses,
  hasLabels,
  percent,
} from "../lib/format.js";
import { later, warnings } from "../lib/notices.js";
import { bars, table, text } from "../lib/table.js";
import { card, nothing, stat } from "../lib/widgets.js";
import { prose } from "../lib/wording.js";
import { thresholdCard } from "./threshold.js";

const MOST_BOUNDED = 20_000; // rows; the bound of more comes with margins that take long
const WIDEST_UNASKED = 200; // features; each is shuffled and predicted again

export function qualityTab(model) {
  const { id, evaluation, data } = model;
  const top = [verdict(model), evaluation && figures(model), warnings(model.warnings)];
  if (!hasLabels(model)) return top;
  const columns = card(
    "The columns that matter",
    "How much worse the model gets when a column's values are shuffled.",
    importance(model),
  );
  if (!evaluation) return [top, columns];
  if (!hasClasses(data)) {
    const drawn = ({ predictions }) => predictedAgainstActual(predictions, data.label);
    const about = "Each dot is a held-out row. A right answer lies on the dashed line.";
    const plot = card(
      "Predicted against actual",
      about,
      later(get(`models/${id}/holdout`).then(drawn)),
    );
    return [top, h("div.cards", plot, columns)];
  }
  const about = "What the held-out rows of each class were predicted as.";
  const mistakes = card("Its mistakes", about, confusionMatrix(evaluation));
  return [top, h("div.cards", columns, mistakes), thresholdCard(model)];
}

function verdict({ evaluation, leak, parent, options }) {
  if (!evaluation && parent && (options.holdout || options.cv)) {
    const source = h("a", { href: `#/models/${parent}` }, "another model");
    const lead = h(
      "p.lead",
      "It was made by changing the rows of ",
      source,
      ", and not scored again.",
    );
    return card("Verdict", null, lead);
  }
  if (!evaluation) {
    const advice = "To learn how good it is, train it again with some rows held out.";
    return card("Verdict", null, h("p.lead", "No rows were held out, so it has no score."), advice);
  }
  const { verdict: words, beats_guessing: beats, error, rows } = evaluation;
  const plain = words ?? `The model is wrong on ${percent(error)} of ${counted(rows, "row")}.`;
  const lead = h(beats === false || leak ? "p.lead.poor" : "p.lead", prose(plain));
  return card("Verdict", "From rows that the model did not learn from.", lead);
}

function figures({ id, task, data, entities, evaluation: scores }) {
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
        amount(scores.mae),
        `The mean, over ${counted(scores.rows, "held-out row")}`,
      ),
      stat("RMSE", amount(scores.rmse), "Like the usual miss, but large misses count for more"),
      stat("RMSE of guessing", amount(scores.baseline_rmse), "Always answering the mean"),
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
    data.rows <= MOST_BOUNDED && worstCase(id),
  );
}

function worstCase(id) {
  const upper = h("span", "…");
  get(`models/${id}/bound`).then(
    ({ holdout }) => fill(upper, percent(holdout?.upper)),
    () => fill(upper, "–"),
  );
  return stat("Wrong at worst", upper, "On new rows like these, with 95% confidence");
}

function importance({ id, data }) {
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
  const load = () => later(get(`models/${id}/importance`).then(ranked));
  if (data.features.length <= WIDEST_UNASKED) return load();
  const slot = h("div", h("button", { onclick: () => fill(slot, load()) }, "Measure them"));
  return slot;
}
