// The label, and what each column is used for. Controls are built once, so that they keep the focus.

import { fill, h } from "../lib/dom.js";
import { field, options } from "../lib/fields.js";
import { capital, count } from "../lib/format.js";
import { table, text } from "../lib/table.js";
import { chip, prose } from "../lib/widgets.js";

const ROLES = [
  ["", "As detected"],
  ["numeric", "Number"],
  ["categorical", "Category"],
  ["id_column", "Row id"],
  ["group_column", "Group"],
  ["ignore", "Ignore"],
];
const SINGLE = ["id_column", "group_column"];
const CLASSES_SHOWN = 8;

export function columnChooser({ columns, first_rows: rows }, onChange) {
  const roles = new Map(); // a column's select, once its row is shown
  const readings = new Map(columns.map((name) => [name, h("span")]));
  const unset = h("option", { value: "", disabled: true, selected: true }, "Choose a column");
  const label = h(
    "select",
    { onchange: chooseLabel },
    unset,
    options(columns.map((name) => [name, name])),
  );
  const classes = h("div.about");
  let chosen;

  function chooseLabel() {
    chosen = label.value;
    if (roles.has(chosen)) roles.get(chosen).value = "";
    onChange();
  }

  function roleOf(name) {
    const role = h("select", { "aria-label": `Use ${name} as` }, options(ROLES));
    role.addEventListener("change", () => {
      for (const other of SINGLE.includes(role.value) ? roles.values() : []) {
        if (other !== role && other.value === role.value) other.value = "";
      }
      if (name === chosen && role.value) chosen = undefined;
      onChange();
    });
    roles.set(name, role);
    return role;
  }

  function update(data) {
    const told = data ? readingsOf(data) : new Map();
    for (const [name, span] of readings) fill(span, told.get(name) ?? "–");
    label.disabled = Boolean(data) && !readings.has(data.label); // the labels came beside the rows
    fill(unset, label.disabled ? data.label : "Choose a column");
    label.value = label.disabled ? "" : (data?.label ?? chosen ?? "");
    const all = data?.classes ?? [];
    const shown = all
      .slice(0, CLASSES_SHOWN)
      .map((each) => chip([String(each.label), " ", h("small", count(each.rows))]));
    fill(
      classes,
      shown,
      all.length > shown.length && h("small", `and ${count(all.length - shown.length)} more`),
    );
  }

  function chosenOptions() {
    const given = chosen === undefined ? {} : { label: chosen };
    for (const [name, { value }] of roles) {
      if (value) given[value] = SINGLE.includes(value) ? name : [...(given[value] ?? []), name];
    }
    return given;
  }

  const headings = [
    text("Column", (at) => columns[at]),
    text("Use as", (at) => roleOf(columns[at])),
    text("Read as", (at) => readings.get(columns[at])),
    text("First values", (at) =>
      h(
        "span.values",
        rows.map((row) => h("span", row[at] || "–")),
      ),
    ),
  ];
  const elements = [
    h("div.inline", field("Label to predict", label), classes),
    table("Columns", headings, [...columns.keys()], 12),
  ];
  return { elements, update, options: chosenOptions };
}

/** For each column's name, how the service read it. */
export function readingsOf({ label, id_column, features, ignored }) {
  const missing = (rows) => rows > 0 && h("small", ` ${count(rows)} missing`);
  return new Map([
    ...features.map((each) => [each.name, [capital(each.type), missing(each.missing)]]),
    ...ignored.map(({ name, reason }) => [name, ["Left out. ", h("small", prose(reason))]]),
    ...(id_column === null ? [] : [[id_column, "Row id"]]),
    [label, h("strong", "Label")],
  ]);
}
