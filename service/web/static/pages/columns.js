// The label, and what each column is used for. Controls are built once, so that they keep the focus.

import { fill, h } from "../lib/dom.js";
import { control, options } from "../lib/fields.js";
import { capital, count } from "../lib/format.js";
import { prose, ROLES } from "../lib/notices.js";
import { table, text } from "../lib/table.js";
import { chip } from "../lib/widgets.js";

const SINGLE = ["id_column", "group_column"];
const TASKS = { classification: "A class", regression: "A number" };
const ASKED_FOR = /^It is named in `\w+`\.$/; // a reason that the page shows already
const CLASSES_SHOWN = 8;

/** For each check on a column: the page's words, and the roles that are its remedies. */
const CHECKS = {
  leak: {
    words:
      "It alone gives the label, or nearly. If it is not known beforehand, the scores are false.",
    remedies: { ignore: "Leave it out" },
  },
  likely_id: {
    words: "It may be an id or a group, which would flatter the scores.",
    remedies: { id_column: "It is an id", group_column: "It is a group", ignore: "Leave it out" },
  },
  duplicate_rows: { words: "Some ids are repeated.", remedies: { group_column: "It is a group" } },
  numeric_label: {
    words: "It looks like a quantity, but each value is being taken for a class.",
    remedies: { regression: "Predict a number" },
  },
};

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

  function check(name, { code, detail }) {
    const { words = prose(detail), remedies = {} } = CHECKS[code] ?? {};
    const buttons = Object.entries(remedies).map(([remedy, title]) => {
      const apply = changing(() =>
        remedy in TASKS ? (choices.task = remedy) : choices.give(name, remedy),
      );
      const onclick = (event) => {
        (remedy in TASKS ? task : cells.get(name).role).focus(); // this button is about to go
        apply(event);
      };
      return h(
        "button.link",
        { type: "button", onclick, "aria-label": `${name}: ${title}` },
        title,
      );
    });
    return h("div.notice", words, h("div.about", buttons));
  }

  function update({ data, warnings, error }) {
    label.disabled = Boolean(data) && !cells.has(data.label); // the labels came beside the rows
    fill(unset, label.disabled ? data.label : "Choose a column");
    label.value = [data?.label, choices.label].find((name) => cells.has(name)) ?? "";
    task.value = data?.task ?? choices.task ?? "";
    const told = data ? readingsOf(data) : new Map();
    const about = (name) => warnings.filter((each) => each.columns.includes(name));
    for (const [name, { reading }] of cells) {
      fill(
        reading,
        h("span", told.get(name) ?? "–"),
        about(name).map((each) => check(name, each)),
      );
      showRole(name);
    }
    // A column with something to see must not be among those that wait behind "Show all".
    const last = columns.findLastIndex((name) => about(name).length || name === error?.column);
    if (!listed || last >= listed.querySelector("tbody").rows.length) {
      fill(
        holder,
        (listed = table("Columns", headings, [...columns.keys()], Math.max(12, last + 1))),
      );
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

/** For each column's name, how the service read it. */
export function readingsOf({ label, id_column, features, ignored }) {
  const missing = (rows) => rows > 0 && h("small", ` ${count(rows)} missing`);
  return new Map([
    ...features.map((each) => [each.name, [capital(each.type), missing(each.missing)]]),
    ...ignored.map(({ name, reason }) => [
      name,
      ["Left out. ", h("small", prose(reason.replace(ASKED_FOR, "")))],
    ]),
    ...(id_column === null ? [] : [[id_column, "Row id"]]),
    [label, h("strong", "Label")],
  ]);
}
