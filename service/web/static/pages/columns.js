// The label, and what each column is used for. Controls are built once, so that they keep the focus.

import { fill, h } from "../lib/dom.js";
import { control, named, options } from "../lib/fields.js";
import { capital, count, scoredOn } from "../lib/format.js";
import { table, text } from "../lib/table.js";
import { chip } from "../lib/widgets.js";
import { link, prose, ROLES, worded } from "../lib/wording.js";

const OF_MATCHING = ["entity_column", "source_column"];
const SINGLE = ["id_column", ...OF_MATCHING];
const STRUCTURE = {
  time_column: "When each row happened.",
  group_column: "The customer or patient that several rows share.",
};
const TASKS = { classification: "A class", regression: "A number" };
const CLASSES_SHOWN = 8;

/** What the user chose. Each choice is kept by its column's name, and waits while that is absent. */
export class Choices {
  roles = new Map();

  /** From a job's options. */
  constructor(given) {
    this.isMatching = given.task === "matching";
    this.task = Object.hasOwn(TASKS, given.task) ? given.task : undefined;
    for (const option of ["label", ...Object.keys(STRUCTURE)])
      this[option] = given[option] ?? undefined;
    for (const role of Object.keys(ROLES)) {
      for (const column of [given[role] ?? []].flat()) this.roles.set(column, role);
    }
  }

  give(column, role) {
    for (const [other, own] of this.roles) {
      if (own === role && SINGLE.includes(role)) this.roles.delete(other);
    }
    if (role) this.roles.set(column, role);
    else this.roles.delete(column);
  }

  allows = (role) => (this.isMatching ? role !== "categorical" : !OF_MATCHING.includes(role));

  optionsFor(columns) {
    const given = this.isMatching ? { task: "matching" } : this.#ofALabel(columns);
    for (const [name, role] of this.roles) {
      if (!columns.includes(name) || name === given.label || !this.allows(role)) continue;
      given[role] = SINGLE.includes(role) ? name : [...(given[role] ?? []), name];
    }
    return given;
  }

  #ofALabel(columns) {
    const given = columns.includes(this.label) ? { label: this.label } : {};
    if (this.task && (given.label || !this.label)) given.task = this.task;
    for (const option of Object.keys(STRUCTURE)) {
      if (this[option] === "none" || columns.includes(this[option])) given[option] = this[option];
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
  const label = h("select", { name: "label" }, unset, named(columns));
  const task = h("select", { name: "task" }, options(Object.entries(TASKS)));
  label.onchange = changing((name) => Object.assign(choices, { label: name, task: undefined }));
  task.onchange = changing((value) => (choices.task = value));
  const structure = Object.keys(STRUCTURE).map((name) => {
    const onchange = changing((value) => (choices[name] = value || undefined));
    return h(
      "select",
      { name, onchange },
      options([
        ["", "Detected"],
        ["none", "None"],
      ]),
      named(columns),
    );
  });
  const scored = h("p");
  const cells = new Map(columns.map((name) => [name, { reading: h("div.reading") }]));
  const [classes, holder] = [h("div.about"), h("div")];
  let listed;

  /** Built when its row is first shown. */
  function roleOf(name) {
    const onchange = changing((role) => choices.give(name, role));
    const roles = Object.entries(ROLES).filter(([role]) => choices.allows(role));
    const attributes = { "aria-label": `Use ${name} as`, "data-column": name, onchange };
    cells.get(name).role = h("select", attributes, options([["", "As detected"], ...roles]));
    return showRole(name);
  }

  function showRole(name) {
    const { role } = cells.get(name);
    const isLabel = !choices.isMatching && name === label.value;
    const value = isLabel ? "" : (choices.roles.get(name) ?? "");
    return role && Object.assign(role, { value, disabled: isLabel });
  }

  /** Where a guessed label is a copy of the real one, the copy is what should go. */
  function swapper(name) {
    function swap() {
      choices.give(label.value, "ignore");
      Object.assign(choices, { label: name, task: undefined });
      label.focus();
      onChange();
    }
    const button = Object.assign(link("Predict this instead", swap), {
      ariaLabel: `${name}: predict this instead`,
    });
    return [" ", button, ` and ignore '${label.value}'.`];
  }

  function update({ data, warnings, error }) {
    for (const select of structure) {
      select.value = choices[select.name] ?? "";
      if (data && !select.value)
        fill(select.options[0], `Detected: ${data[select.name] ?? "none"}`);
    }
    fill(scored, data && `The model will be scored on ${scoredOn(data)}.`);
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
      const checks = about(name).map((each) =>
        h(
          "div.notice",
          worded(each, card, name),
          each.code === "leak" && !label.disabled && swapper(name),
        ),
      );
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
    elements: [
      !choices.isMatching && [
        h("div.inline", control(label), control(task), classes),
        h(
          "div.inline.top",
          structure.map((select) => control(select, STRUCTURE[select.name])),
        ),
        scored,
      ],
      holder,
    ],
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
