// The label, and what each column is used for. Controls are built once, so that they keep the focus.

import { fill, h } from "../lib/dom.js";
import { control, options } from "../lib/fields.js";
import { capital, count } from "../lib/format.js";
import { table, text } from "../lib/table.js";
import { chip } from "../lib/widgets.js";
import { prose, ROLES, worded } from "../lib/wording.js";

const SINGLE = ["id_column", "group_column", "time_column"];
const TASKS = { classification: "A class", regression: "A number" };
const CLASSES_SHOWN = 8;

/** What the user chose. Each choice is kept by its column's name, and waits while that is absent. */
export class Choices {
  label;
  task;
  roles = new Map();

  give(column, role) {
    for (const [other, own] of this.roles) {
      if (own === role && SINGLE.includes(role)) this.roles.delete(other);
    }
    if (role) this.roles.set(column, role);
    else this.roles.delete(column);
  }

  optionsFor(columns) {
    const given = columns.includes(this.label) ? { label: this.label } : {};
    if (this.task && (given.label || !this.label)) given.task = this.task;
    for (const [name, role] of this.roles) {
      if (!columns.includes(name) || name === given.label) continue;
      given[role] = SINGLE.includes(role) ? name : [...(given[role] ?? []), name];
    }
    return given;
  }
}

export function columnChooser({ columns, first_rows: rows }, choices, onChange) {
  const changing = (change) => (event) => {
    change(event.target.value);
    onChange();
  };
  const unset = h("option", { value: "", disabled: true }, "Choose a column");
  const label = h("select", { name: "label" }, unset, options(columns.map((name) => [name, name])));
  const task = h("select", { name: "task" }, options(Object.entries(TASKS)));
  label.onchange = changing((name) => Object.assign(choices, { label: name, task: undefined }));
  task.onchange = changing((value) => (choices.task = value));
  const cells = new Map(columns.map((name) => [name, { reading: h("div.reading") }]));
  const [classes, holder] = [h("div.about"), h("div")];
  let listed;

  /** Built when its row is first shown. */
  function roleOf(name) {
    const onchange = changing((role) => choices.give(name, role));
    const named = { "aria-label": `Use ${name} as`, "data-column": name, onchange };
    cells.get(name).role = h(
      "select",
      named,
      options([["", "As detected"], ...Object.entries(ROLES)]),
    );
    return showRole(name);
  }

  function showRole(name) {
    const { role } = cells.get(name);
    const isLabel = name === label.value;
    const value = isLabel ? "" : (choices.roles.get(name) ?? "");
    return role && Object.assign(role, { value, disabled: isLabel });
  }

  function update({ data, warnings, error }) {
    label.disabled = Boolean(data) && !cells.has(data.label); // the labels came beside the rows
    fill(unset, label.disabled ? data.label : "Choose a column");
    label.value = [data?.label, choices.label].find((name) => cells.has(name)) ?? "";
    task.value = data?.task ?? choices.task ?? "";
    const told = data ? readingsOf(data, choices.roles) : new Map();
    const about = (name) => warnings.filter((each) => each.columns.includes(name));
    // A column with something to see must not be among those that wait behind "Show all".
    const last = columns.findLastIndex((name) => about(name).length || name === error?.column);
    if (!listed || last >= listed.querySelector("tbody").rows.length) {
      fill(
        holder,
        (listed = table("Columns", headings, [...columns.keys()], Math.max(12, last + 1))),
      );
    }
    const card = holder.closest("section");
    for (const name of cells.keys()) showRole(name);
    for (const [name, { reading }] of cells) {
      const checks = about(name).map((each) => h("div.notice", worded(each, card, name)));
      fill(reading, h("span", told.get(name) ?? "–"), checks);
    }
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

  const headings = [
    text("Column", (at) => columns[at]),
    text("Use as", (at) => roleOf(columns[at])),
    text("Read as", (at) => cells.get(columns[at]).reading),
    text("First values", (at) =>
      h(
        "span.values",
        rows.map((row) => h("span", row[at] || "–")),
      ),
    ),
  ];
  return {
    columns,
    update,
    elements: [h("div.inline", control(label), control(task), classes), holder],
  };
}

/** For each column's name, how the service read it. One that was `chosen` needs no reason. */
export function readingsOf({ task, label, id_column, features, ignored }, chosen = new Map()) {
  const missing = (rows) => rows > 0 && h("small", ` ${count(rows)} missing`);
  return new Map([
    ...features.map((each) => [each.name, [capital(each.type), missing(each.missing)]]),
    ...ignored.map(({ name, finding, reason }) => [
      name,
      ["Left out. ", !chosen.has(name) && h("small", finding ?? prose(reason))],
    ]),
    ...(id_column === null ? [] : [[id_column, "Row id"]]),
    ...(task === "matching" ? [] : [[label, h("strong", "Label")]]),
  ]);
}
