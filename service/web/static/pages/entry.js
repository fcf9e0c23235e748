// Typing or pasting one row. The service reads it, as it read the model's own file.

import { get, Problem, request, upload } from "../lib/api.js";
import { h, newId } from "../lib/dom.js";
import { field, options } from "../lib/fields.js";
import { count } from "../lib/format.js";
import { kept } from "../lib/kept.js";
import { featuresOf } from "../lib/rows.js";

const MOST_FIELDS = 60; // past this a row is pasted, not typed
const EXAMPLES = 50;
const KINDS = {
  number: "A number",
  boolean: "Yes or no",
  date: "A date or time",
  category: "A category",
  text: "Text",
  string: "Any value",
};

/**
 * Gives its `elements`; `send`, which posts the row with some options to one of the model's routes;
 * the cells that are `typed`; and the `known` values of each column.
 */
export async function rowEntry(model) {
  const { columns } = await get(`${model.path}/columns`);
  const known = new Map(columns.map(({ name, values }) => [name, values]));
  const isWide = model.data.features.length > MOST_FIELDS;
  return { ...(isWide ? pastedRow(model) : await typedRow(model, known)), known };
}

/** A list of values for an input to offer. */
export function suggestions(input, values) {
  const list = h("datalist", { id: newId() }, options(values.map((each) => [String(each)])));
  input.setAttribute("list", list.id);
  return list;
}

async function typedRow(model, known) {
  const { features } = model.data;
  const { rows } = await get(`${model.path}/rows`, { limit: EXAMPLES, fields: featuresOf(model) });
  const store = kept("row", model.href);
  const before = new Map(store.get());
  const typed = () =>
    new Map(inputs.map(({ dataset, value }) => [dataset.column, value.trim() || null]));

  const inputs = features.map(({ name, type }) => {
    const attributes = { autocomplete: "off", "data-column": name };
    const input = h(type === "text" ? "textarea" : "input", attributes);
    return Object.assign(input, { value: before.get(name) ?? "" });
  });
  const labelled = features.map(({ name, type }, at) => {
    const seen = rows.map(({ fields }) => fields[name]).find((value) => value !== null);
    const example =
      type === "boolean" || seen === undefined ? "" : `, like ${String(seen).slice(0, 80)}`;
    const element = field(name, inputs[at], KINDS[type] + example);
    element.classList.toggle("wide", type === "text");
    return [element, known.get(name).length > 0 && suggestions(inputs[at], known.get(name))];
  });

  let shown = 0;
  function borrow() {
    const { fields: values } = rows[shown++ % rows.length];
    for (const input of inputs) input.value = values[input.dataset.column] ?? "";
    inputs[0].dispatchEvent(new Event("input", { bubbles: true }));
  }

  const send = (route, more) =>
    request("POST", `${model.path}/${route}`, { records: [Object.fromEntries(typed())], ...more });
  const borrower = h("button.link", { type: "button", onclick: borrow }, "Copy a training row");
  const oninput = () => store.set([...typed()]);
  return { elements: [h("div.fields.small", { oninput }, labelled), borrower], send, typed };
}

function pastedRow({ path, href, data: { features } }) {
  const store = kept("line", href);
  const oninput = () => store.set(area.value);
  const area = h("textarea", { rows: 6, spellcheck: "false", oninput }, store.get());
  const hint = `From ${features[0].name} to ${features.at(-1).name}, as a line of your file.`;
  async function send(route, more) {
    if (!area.value.trim()) throw new Problem({ detail: "Paste the row's values first." });
    const isList = area.value.trim().startsWith("[");
    const file = new File([isList ? `[${area.value}]` : area.value], "row");
    return upload(`${path}/${route}`, file, { header: false, ...more });
  }
  const elements = field(`The row's ${count(features.length)} values`, area, hint);
  return { elements, send, typed: () => new Map() };
}
