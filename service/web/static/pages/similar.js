// The training rows that are most like one row, among those that pass some filters.

import { request } from "../lib/api.js";
import { announce, h } from "../lib/dom.js";
import { control, field, numberInput, options } from "../lib/fields.js";
import { counted, fixed } from "../lib/format.js";
import { action, later, warnings } from "../lib/notices.js";
import { labelStyle, rowName, shownFields, valuesColumn } from "../lib/rows.js";
import { number, table, text } from "../lib/table.js";
import { answerSlot, card, nothing } from "../lib/widgets.js";
import { rowEntry } from "./entry.js";

const TESTS = { in: "is", not_in: "is not", gte: "is at least", lte: "is at most" };

export function similarTab(model) {
  const { id, data, task } = model;
  const [answer, slot] = [answerSlot("Fill in a row, and the most similar appear here."), h("div")];
  const carried = (model.options.carry ?? []).filter((name) => typeof name === "string");
  const labels = task === "pairs" ? [] : [data.label];
  const filters = filterList([...labels, ...carried, ...data.features.map(({ name }) => name)]);
  const many = numberInput(null, null, { value: 10, min: 1, max: 1000, required: true });
  const own = h("input", { name: "ids", autocomplete: "off" });

  function listed({ neighbors: [rows], warnings: notices }) {
    const columns = [
      text("Row", rowName),
      ...labels.map((name) => text(name, ({ label }) => labelStyle(data)(label))),
      number("Distance", ({ distance }) => fixed(distance)),
      valuesColumn,
    ];
    const found = rows.length
      ? table("Similar rows", columns, rows, 10)
      : nothing("No row passes.");
    return [warnings(notices), found];
  }

  function form({ elements, send }) {
    async function find() {
      const where = filters.where();
      const fields = [...new Set([...Object.keys(where), ...shownFields(model)])].filter(
        (name) => !labels.includes(name),
      );
      const asked = { k: many.valueAsNumber, where, fields };
      const said = own.value
        ? request("POST", `models/${id}/neighbors`, { ids: [own.value.trim()], ...asked })
        : send("neighbors", asked);
      announce(`Found ${counted((await answer.show(said, listed)).neighbors[0].length, "row")}.`);
    }
    const byId = data.id_column && control(own, `Its ${data.id_column}, in place of the values.`);
    return h(
      "form.stack",
      { onsubmit: action(slot, find), oninput: answer.expire },
      elements,
      h("div.fields.small", byId, field("How many", many)),
      task !== "matching" && filters.element,
      slot,
      h("p", h("button.primary", "Find similar rows")),
    );
  }

  return h(
    "div.cards.loose",
    card("Your row", null, later(rowEntry(model).then(form))),
    card(
      "The most similar rows",
      "Nearest first, in the distance that was learned.",
      answer.element,
    ),
  );
}

function filterList(names) {
  const [filters, holder] = [new Set(), h("div.stack")];
  const adder = h("button.link", { type: "button", onclick: add }, "Add a filter");

  function add() {
    const column = h("select", options(names.map((name) => [name, name])));
    const [test, value] = [
      h("select", options(Object.entries(TESTS))),
      h("input", { name: "where" }),
    ];
    const filter = { column, test, value };
    function remove() {
      filters.delete(filter);
      line.remove();
      holder.dispatchEvent(new Event("input", { bubbles: true }));
      adder.focus();
    }
    const line = h(
      "div.filter",
      field("Only where", column),
      field("Test", test),
      field("Value", value),
      h("button.link", { type: "button", onclick: remove }, "Remove"),
    );
    filters.add(filter);
    holder.append(line);
    column.focus();
  }

  /** Several values that one column "is" are alternatives. An empty value stands for a blank. */
  function where() {
    const all = new Map();
    for (const { column, test, value } of filters) {
      const [tests, typed] = [all.get(column.value) ?? {}, value.value.trim() || null];
      const isList = test.value.endsWith("in");
      tests[test.value] = isList ? [...(tests[test.value] ?? []), typed] : typed;
      all.set(column.value, tests);
    }
    return Object.fromEntries(all);
  }
  return { element: [holder, adder], where };
}
