// Typing a row, and seeing its prediction with the neighbours that decided.

import { get, request } from "../lib/api.js";
import { announce, fill, h, newId } from "../lib/dom.js";
import { field, options, select } from "../lib/fields.js";
import { amount, count, fixed, hasClasses, percent, rowName } from "../lib/format.js";
import { bars, number, table, text } from "../lib/table.js";
import { action, card, later, nothing, warnings } from "../lib/widgets.js";

const MOST_FIELDS = 60; // past this a row is pasted, not typed
const NOVEL = 0.95;
const STAND_INS = ["(other)", "(blank)"];
const ORDER = "Training rows, nearest first. A larger weight had more say.";

export function predictTab(model) {
  const { features } = model.data;
  const [result, slot] = [
    h("div.stack", nothing("Fill in a row, and its prediction appears here.")),
    h("div"),
  ];
  const outcome = card("Prediction", null, result);
  const include = hasClasses(model.data) ? ["probabilities", "neighbors"] : ["neighbors"];
  if (model.evaluation) include.push("novelty");

  function form({ elements, rows }) {
    async function predict() {
      fill(result, nothing("No prediction yet."));
      const answer = await request("POST", `models/${model.id}/predict`, { ...rows(), include });
      fill(result, evidence(answer));
      announce(`The prediction is ${answer.predictions[0]}.`);
      outcome.scrollIntoView({ block: "nearest" });
    }
    return h(
      "form.stack",
      { onsubmit: action(slot, predict) },
      elements,
      slot,
      h("p", h("button.primary", "Predict")),
    );
  }

  const entry =
    features.length > MOST_FIELDS ? form(pastedRow(features)) : later(typedRow(model).then(form));
  return h(
    "div.cards.loose",
    card("Your row", "A value that you leave empty is filled from the training rows.", entry),
    outcome,
  );
}

/** Anything but a plain number goes as text, for the service to read or to refuse. */
function cell(typed, type) {
  const value = typed.trim();
  if (value === "") return null;
  return type === "number" && Number.isFinite(Number(value)) ? Number(value) : value;
}

async function typedRow({ id, data: { features } }) {
  const encoded = features.some(({ type }) => type === "category")
    ? (await get(`models/${id}/metric`)).features
    : [];
  const lists = [];

  function control({ name, type }) {
    if (type === "boolean") return select(null, "", { true: "Yes", false: "No" });
    if (type !== "category")
      return h("input", { type: type === "date" ? "date" : "text", autocomplete: "off" });
    const known = encoded
      .filter((each) => each.startsWith(`${name}=`))
      .map((each) => each.slice(name.length + 1));
    lists.push(
      h(
        "datalist",
        { id: newId() },
        options(known.filter((each) => !STAND_INS.includes(each)).map((each) => [each])),
      ),
    );
    return h("input", { list: lists.at(-1).id, autocomplete: "off" });
  }

  const controls = features.map(control);
  return {
    elements: [
      h(
        "div.fields.small",
        features.map(({ name }, at) => field(name, controls[at])),
      ),
      lists,
    ],
    rows: () => ({
      X: [controls.map(({ value }, at) => cell(value, features[at].type))],
      feature_names: features.map(({ name }) => name),
    }),
  };
}

function pastedRow(features) {
  const area = h("textarea", { rows: 10, required: true, spellcheck: "false" });
  const hint = `From ${features[0].name} to ${features.at(-1).name}, separated by commas, tabs or spaces.`;
  function rows() {
    const line = area.value.replace(/^\s*\[|\]?[ \r\n]*$/g, ""); // a JSON list will do
    const values = /[,\t]/.test(line)
      ? line.split(line.includes("\t") ? "\t" : ",")
      : line.trim().split(/\s+/);
    return { X: [values.map((value, at) => cell(value, features[at]?.type))] };
  }
  return { elements: field(`The row's ${count(features.length)} values`, area, hint), rows };
}

function evidence({
  predictions: [predicted],
  classes,
  probabilities: [chances] = [],
  neighbors: [neighbours],
  novelty,
  warnings: notices,
}) {
  const likeliest = chances?.map((value, at) => [classes[at], value]).sort(([, a], [, b]) => b - a);
  const strange = {
    detail: "This row is unlike the training rows, so its prediction may not be reliable.",
  };
  const chance = bars(
    "Probability",
    ([, value]) => value,
    ([, value]) => percent(value),
  );
  const columns = [
    text("Row", rowName),
    text("Label", ({ label }) =>
      label === predicted ? h("strong", String(label)) : String(label),
    ),
    number("Distance", ({ distance }) => fixed(distance)),
    number("Weight", ({ weight }) => fixed(weight)),
  ];
  return [
    h(
      "p.verdict",
      h("output", chances ? String(predicted) : amount(predicted)),
      chances && h("span.muted", `${percent(chances[classes.indexOf(predicted)])} probable`),
    ),
    warnings(novelty?.[0] > NOVEL ? [strange, ...(notices ?? [])] : notices),
    chances &&
      table("Probabilities", [text("Class", ([label]) => String(label)), chance], likeliest, 3),
    h(
      "header",
      h("h3", "The neighbours that decided"),
      h("p.muted", neighbours.length > 1 ? ORDER : "The nearest training row decided alone."),
    ),
    table("Neighbours", columns, neighbours, 6),
  ];
}
