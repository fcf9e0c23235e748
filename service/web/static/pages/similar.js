// The training rows that are most like one row, among those that pass some filters.

import { request } from "../lib/api.js";
import { announce, fill, h } from "../lib/dom.js";
import { control, field, named, numberInput, options } from "../lib/fields.js";
import { counted, fixed } from "../lib/format.js";
import { action, later, warnings } from "../lib/notices.js";
import {
  carriedBy,
  featuresOf,
  labelStyle,
  rowColumn,
  shownFields,
  valuesColumn,
} from "../lib/rows.js";
import { number, table, text } from "../lib/table.js";
import { answerSlot, card, nothing } from "../lib/widgets.js";
import { rowEntry, suggestions } from "./entry.js";

const TESTS = { in: "is", not_in: "is not", gte: "is at least", lte: "is at most" };

export function similarTab(model) {
  const { path, data, task } = model;
  const [answer, slot] = [answerSlot("Fill in a row, and the most similar appear here."), h("div")];
  const labels = task === "pairs" ? [] : [data.label];
  const many = numberInput(null, null, { value: 10, min: 1, max: 1000, required: true });
  const own = h("input", { name: "ids", autocomplete: "off" });

  function listed({ neighbors: [rows], warnings: notices }) {
    const columns = [
      rowColumn(model),
      ...labels.map((name) => text(name, ({ label }) => labelStyle(data)(label))),
      number("Distance", ({ distance }) => fixed(distance)),
      valuesColumn,
    ];
    const found = rows.length
      ? table("Similar rows", columns, rows, 10)
      : nothing("No row passes.");
    return [warnings(notices), found];
  }

  function form({ elements, send, known }) {
    const classes = data.classes.map(({ label }) => label);
    const names = [...labels, ...carriedBy(model), ...featuresOf(model)];
    const filters = filterList(names, new Map([[data.label, classes], ...known]));
    async function find() {
      const where = filters.where();
      const wanted = new Set([...Object.keys(where), ...(await shownFields(model))]);
      const fields = [...wanted].filter((name) => !labels.includes(name));
      const asked = { k: many.valueAsNumber, where, fields };
      const said = own.value
        ? request("POST", `${path}/neighbors`, { ids: [own.value.trim()], ...asked })
        : send("neighbors", asked);
      announce(`Found ${counted((await answer.show(said, listed)).neighbors[0].length, "row")}.`);
    }
    const byId = control(own, `Its ${data.id_column ?? "id"}, in place of the values.`);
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

function filterList(names, known) {
  const [filters, holder] = [new Set(), h("div.stack")];
  const adder = h("button.link", { type: "button", onclick: add }, "Add a filter");

  function add() {
    const [column, test] = [h("select", named(names)), h("select", options(Object.entries(TESTS)))];
    const [value, offered] = [
      h("input", { name: "where", autocomplete: "off" }),
      h("div", { hidden: true }),
    ];
    const suggest = () => fill(offered, suggestions(value, known.get(column.value) ?? []));
    column.addEventListener("change", suggest);
    suggest();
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
      offered,
      h("button.link", { type: "button", onclick: remove }, "Remove"),
    );
    filters.add(filter);
    holder.append(line);
    column.focus();
  }

  /** All must hold, but the values that one column "is" are alternatives. Empty means a blank. */
  function where() {
    const typed = ({ value }) => value.value.trim() || null;
    const byColumn = Map.groupBy(filters, ({ column }) => column.value);
    const conditions = (own) =>
      [...Map.groupBy(own, ({ test }) => test.value)].flatMap(([test, alike]) =>
        test.endsWith("in")
          ? [{ [test]: alike.map(typed) }]
          : alike.map((each) => ({ [test]: typed(each) })),
      );
    return Object.fromEntries([...byColumn].map(([name, own]) => [name, conditions(own)]));
  }
  return { element: [holder, adder], where };
}
