// Typing or pasting one row. The service reads it, as it read the model's own file.

import { get, request, upload } from "../lib/api.js";
import { h, newId } from "../lib/dom.js";
import { field, options } from "../lib/fields.js";
import { count } from "../lib/format.js";

const MOST_FIELDS = 60; // past this a row is pasted, not typed
const SUGGESTING_ROWS = 300;
const KINDS = {
  number: "A number",
  boolean: "Yes or no",
  date: "A date or time",
  category: "A category",
  text: "Text",
  string: "Any value",
};

/** Gives its `elements`, and `send`, which posts the row with some options to one of its routes. */
export const rowEntry = async (model) =>
  model.data.features.length > MOST_FIELDS ? pastedRow(model) : typedRow(model);

async function typedRow({ id, data: { features } }) {
  const fields = features.map(({ name }) => name);
  const { rows } = await get(`models/${id}/rows`, { limit: SUGGESTING_ROWS, fields });
  const seen = (name) => rows.map((row) => row.fields[name]).filter((value) => value !== null);

  const inputs = features.map(({ name, type }) =>
    h(type === "text" ? "textarea" : "input", { autocomplete: "off", "data-column": name }),
  );
  const labelled = features.map(({ name, type }, at) => {
    const example =
      type !== "boolean" && seen(name).length ? `, like ${String(seen(name)[0]).slice(0, 80)}` : "";
    const element = field(name, inputs[at], KINDS[type] + example);
    if (type === "text") element.classList.add("wide");
    if (type !== "category" && type !== "boolean") return element;
    const known = [...new Set(seen(name))].map((each) => [String(each)]);
    const list = h("datalist", { id: newId() }, options(known));
    inputs[at].setAttribute("list", list.id);
    return [element, list];
  });

  let shown = 0;
  function borrow() {
    const { fields: values } = rows[shown++ % rows.length];
    for (const input of inputs) input.value = values[input.dataset.column] ?? "";
    inputs[0].dispatchEvent(new Event("input", { bubbles: true }));
  }

  function send(route, more) {
    const cells = inputs.map(({ dataset, value }) => [dataset.column, value.trim() || null]);
    const records = [Object.fromEntries(cells)];
    return request("POST", `models/${id}/${route}`, { records, ...more });
  }

  const borrower = h("button.link", { type: "button", onclick: borrow }, "Copy a training row");
  return { elements: [h("div.fields.small", labelled), borrower], send };
}

function pastedRow({ id, data: { features } }) {
  const area = h("textarea", { rows: 10, required: true, spellcheck: "false" });
  const hint = `From ${features[0].name} to ${features.at(-1).name}, as a line of your file.`;
  function send(route, more) {
    const isList = area.value.trim().startsWith("[");
    const file = new File([isList ? `[${area.value}]` : area.value], "row");
    return upload(`models/${id}/${route}`, file, { header: false, ...more });
  }
  return { elements: field(`The row's ${count(features.length)} values`, area, hint), send };
}
