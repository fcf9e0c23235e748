// How good a model is, and what it learned.

import { confusionMatrix } from "../charts/confusion.js";
import { marginChart } from "../charts/margins.js";
import { scatter } from "../charts/scatter.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { folded } from "../lib/fields.js";
import {
  algorithmName,
  classifierName,
  count,
  counted,
  figure,
  fixed,
  hasClasses,
  percent,
  rowName,
  wholePercent,
} from "../lib/format.js";
import { bars, number, table, text } from "../lib/table.js";
import { card, later, nothing, prose, stat, warnings } from "../lib/widgets.js";

const WIDEST_UNASKED = 1024; // features; importance comes with matrices that grow as their square
const UNSCORED = "No rows were held out, so this model has no score.";

export function resultsTab(model) {
  const part = (name) => get(`models/${model.id}/${name}`);
  const { evaluation, data } = model;
  const columns = card(
    "Feature importance",
    "Each column's share of the learned distance.",
    importance(data, () => part("metric")),
  );
  if (!hasClasses(data)) {
    const verdict = h("p.lead", prose(evaluation?.verdict ?? UNSCORED));
    return [card("Is it any good?", null, verdict), warnings(model.warnings), columns];
  }
  const [margins, bound] = [part("margins"), part("bound")];
  const space = part("projection").then((projection) => scatter(projection, data.classes));
  return [
    headline(model, bound),
    warnings(model.warnings),
    h(
      "div.cards",
      card(
        "The learned space",
        "Rows that lie close together are alike, to this model.",
        later(space),
      ),
      card(
        "Confusion matrix",
        "What the held-out rows of each class were predicted as.",
        evaluation ? confusionMatrix(evaluation) : nothing(UNSCORED),
      ),
      card(
        "Margins",
        "How much nearer each row is to its own class than to another.",
        later(margins.then(distribution)),
      ),
      columns,
      card(
        "Suspect labels",
        "The rows most likely to be mislabelled. A suspect may only be a hard row.",
        later(margins.then(suspects)),
      ),
      card("How far to trust it", null, later(bound.then(plainBound))),
    ),
  ];
}

function headline({ evaluation, algorithm, classifier, options }, bound) {
  const upper = h("span", "…");
  bound.then(
    ({ holdout }) => fill(upper, percent(holdout?.upper)),
    () => fill(upper, "–"),
  );
  const scored =
    evaluation &&
    `${count(Math.round(evaluation.error * evaluation.rows))} wrong of ${counted(evaluation.rows, "held-out row")}`;
  const method = `${options.algorithm === "auto" ? "Chosen by auto, with" : "With"} ${classifierName(classifier)}`;
  return h(
    "dl.stats",
    stat("Error", percent(evaluation?.error), scored ?? "No rows were held out"),
    stat("Baseline error", percent(evaluation?.baseline_error), "Euclidean 1-NN on the same rows"),
    stat("Error bound", upper, "On new rows, with 95% confidence"),
    stat("Metric", h("span.words", algorithmName(algorithm)), method),
  );
}

function distribution({ rows, cdf, summary, baseline }) {
  if (!rows) return nothing("No row has a margin: each is alone in its class.");
  const both = (format, key) => [
    h("strong", format(summary[key])),
    ` (Euclidean: ${format(baseline.summary[key])})`,
  ];
  return [
    marginChart([
      { name: "Learned", cdf },
      { name: "Euclidean", cdf: baseline.cdf, baseline: true },
    ]),
    h(
      "small",
      "The mean is ",
      both(figure, "mean"),
      ", and ",
      both(percent, "negative_fraction"),
      " are below zero.",
    ),
  ];
}

function importance({ features }, metric) {
  function ranked({ importance: shares }) {
    const sorted = Object.entries(shares).sort(([, a], [, b]) => b - a);
    const share = bars(
      "Share",
      ([, value]) => value / sorted[0][1],
      ([, value]) => percent(value),
    );
    return table("Feature importance", [text("Column", ([name]) => name), share], sorted);
  }
  const load = () => later(metric().then(ranked));
  if (features.length <= WIDEST_UNASKED) return load();
  const slot = h(
    "div",
    h("button", { onclick: () => fill(slot, load()) }, "Load it (a large download)"),
  );
  return slot;
}

function suspects({ suspects: rows }) {
  if (!rows.length) return nothing("No row could be judged.");
  const columns = [
    text("Row", rowName),
    text("Labelled", ({ label }) => String(label)),
    text("Nearest other class", ({ nearmiss_label }) => String(nearmiss_label)),
    number("Doubt", ({ doubt }) => fixed(doubt)),
  ];
  const guide = h(
    "small",
    "Doubt runs from −1 to 1. Above 0, the row's neighbours favour another class. Rows count from 0.",
  );
  return [table("Suspect labels", columns, rows, 5), guide];
}

function plainBound({ delta, holdout, notes }) {
  const detail = notes.map((note) => h("p.muted", prose(note)));
  if (!holdout)
    return [
      h("p.lead", "This model has no bound, since it was not scored on one set of held-out rows."),
      detail,
    ];
  const { upper, errors, rows, guaranteed } = holdout;
  return [
    h(
      "p.lead",
      `With ${wholePercent(1 - delta)} confidence, this model is wrong on `,
      h("strong", `at most ${percent(upper)}`),
      " of new rows.",
    ),
    h(
      "p",
      `It got ${count(errors)} wrong of ${counted(rows, "row")} that it had not seen. The bound allows for luck in which rows those were, so more rows tighten it.`,
    ),
    h(
      "p",
      "It holds only while new rows are like the training rows. ",
      guaranteed
        ? "It is exact for this model."
        : "It is approximate, since the model was then trained again on all rows.",
    ),
    folded("The fine print", h("div.stack", detail)),
  ];
}
