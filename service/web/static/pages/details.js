// One step further in. How a model was made: what was chosen, from what, and on which table.

import { h } from "../lib/dom.js";
import { foldedAway } from "../lib/fields.js";
import {
  algorithmName,
  capital,
  classifierName,
  count,
  counted,
  errorStyle,
  fixed,
  hasClasses,
  percent,
  seconds,
} from "../lib/format.js";
import { number, table, text } from "../lib/table.js";
import { card, chip, facts } from "../lib/widgets.js";
import { readingsOf } from "./columns.js";
import { geometryCards } from "./geometry.js";

export function detailsTab(model) {
  const { data, selection } = model;
  const columns = [text("Column", ([name]) => name), text("Read as", ([, reading]) => reading)];
  return [
    card(selection?.length ? "What auto chose" : "What was used", null, choices(model)),
    h(
      "div.cards.loose",
      hasClasses(data) &&
        card(
          "Classes",
          "Precision and recall are on the held-out rows. The lowest recall comes first.",
          classes(model),
        ),
      card(
        "Columns",
        "How the table was read.",
        table(
          "Columns",
          columns,
          [...readingsOf(data)].sort(([a], [b]) => (b === data.label) - (a === data.label)),
        ),
      ),
    ),
    selection?.length > 0 && foldedAway("What it tried", () => candidates(selection, data)),
    hasClasses(data) && foldedAway("Its space, margins and bound", () => geometryCards(model)),
  ];
}

function settings(params) {
  if (params.blend) return "the mean of these metrics";
  const given = Object.entries(params).filter(([, value]) => value !== null);
  return given
    .map(([name, value]) => `${name}: ${[value].flat().slice(0, 4).join(" / ")}`)
    .join(" · ");
}

const described = (name, params) => [name, " ", h("small", settings(params))];

function choices(model) {
  const method = model.comparisons?.map(({ columns, kind }) => [
    columns.join(", "),
    `Compared as ${kind}`,
  ]) ?? [
    ["Metric", described(algorithmName(model.algorithm), model.params)],
    ["Scaling", capital(model.scaling)],
    ["Classifier", described(classifierName(model.classifier), model.classifier_params)],
    ["Trend", capital(model.trend.replaceAll("+", ", "))],
  ];
  return facts([
    ...method,
    ["Time taken", seconds(model.train_seconds)],
    ["Model id", h("code", model.id)],
    ["Made by", model.created_by],
    ...(model.parent && !model.made_by
      ? [["Made from", h("a", { href: `#/models/${model.parent}` }, model.parent)]]
      : []),
  ]);
}

function candidates(selection, data) {
  const columns = [
    text("Metric", (each) => [
      described(algorithmName(each.algorithm), each.params),
      " ",
      each.chosen && chip("chosen"),
    ]),
    text("Scaling", ({ scaling }) => capital(scaling)),
    text("Classifier", (each) =>
      described(classifierName(each.classifier), each.classifier_params),
    ),
    ...(hasClasses(data) ? [number("Score", ({ score }) => fixed(score))] : []),
    number("Error", ({ error }) => errorStyle(data.task)(error)),
  ];
  const ranked = selection.toSorted((a, b) => b.chosen - a.chosen || a.score - b.score);
  const about = `${counted(selection.length, "candidate")}, judged on the training rows alone. Lower is better, though auto may prefer a mean of the best.`;
  return card("What it tried", about, table("Candidates", columns, ranked, 5));
}

function classes({ data, scores: evaluation }) {
  const scores = new Map(evaluation?.per_class.map((each) => [each.label, each]));
  const rows = data.classes.map((each) => ({ ...scores.get(each.label), ...each }));
  const columns = [
    text("Class", ({ label }) => String(label)),
    number("Rows", (each) => count(each.rows)),
    number("Precision", ({ precision }) => percent(precision)),
    number("Recall", ({ recall }) => percent(recall)),
  ];
  return table(
    "Classes",
    columns,
    rows.sort((a, b) => (a.recall ?? 2) - (b.recall ?? 2)),
  );
}
