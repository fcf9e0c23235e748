// Teaching a model: the rows that it asks about, and the doubtful rows to correct in place.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { checkbox } from "../lib/fields.js";
import { download } from "../lib/files.js";
import { count, counted, hasClasses, wholePercent } from "../lib/format.js";
import { kept } from "../lib/kept.js";
import { action, later } from "../lib/notices.js";
import { labelStyle, rowColumn, rowName, shownFields, valuesColumn } from "../lib/rows.js";
import { number, table, text } from "../lib/table.js";
import { card, nothing } from "../lib/widgets.js";
import { CONTROLS } from "../lib/wording.js";
import { titleOf } from "./job.js";
import { questionsCard } from "./questions.js";
import { confirmed, destination, labelInput, REMOVE, teach } from "./teach.js";

const MOST_LISTED = 5000;

export function labelsTab(model) {
  async function doubtful() {
    const fields = await shownFields(model);
    return review(
      model,
      fields,
      await get(`${model.path}/margins`, { limit: MOST_LISTED, fields }),
    );
  }
  return [
    card(
      "Which labels are wrong?",
      "Rows whose neighbours disagree with their label, the worst first. Some are only hard rows.",
      later(doubtful(), "Loading… On a large table, the first look can take a minute or two."),
    ),
    questionsCard(model),
  ];
}

function review(model, fields, { suspects, suspect_count: total }) {
  if (!total) return nothing("No label looks wrong.");
  const { data } = model;
  const store = kept("corrections", model.key);
  const choices = new Map(store.get()); // by a row's number
  const [slot, apply, relearn] = [h("div"), h("button.primary"), checkbox(CONTROLS.relearn)];

  function choose(row, choice) {
    if (choice) choices.set(row, choice);
    else choices.delete(row);
    store.set([...choices]);
    apply.disabled = !choices.size;
    fill(apply, choices.size ? `Apply ${counted(choices.size, "correction")}` : "Apply");
  }

  function send() {
    const given = [...choices];
    const body = {
      relabel: given.filter(([, to]) => to !== REMOVE).map(([row, { label }]) => ({ row, label })),
      remove_rows: given.filter(([, to]) => to === REMOVE).map(([row]) => row),
      relearn: relearn.control.checked,
    };
    return teach(model, body, store, slot);
  }

  /** Feedback may have removed or replaced a chosen row meanwhile. The rest still apply. */
  async function correct() {
    if (!(await confirmed(model, counted(choices.size, "correction")))) return;
    try {
      await send();
    } catch (error) {
      const before = choices.size;
      for (const row of ["relabel", "remove_rows"].includes(error.option)
        ? [...choices.keys()]
        : []) {
        const { rows } = await get(`${model.path}/rows`, { cursor: row, limit: 1 });
        if (rows[0]?.row !== row) choose(row, undefined);
      }
      if (choices.size === before) throw error;
      if (choices.size) await send();
      else fill(slot, nothing("Those rows have been removed or replaced meanwhile."));
    }
  }

  const chooser = (suspect) =>
    labelInput(data, {
      name: `Correct ${rowName(suspect, data)}`,
      unset: "Keep",
      now: suspect.label,
      choice: choices.get(suspect.row),
      onChoice: (choice) => choose(suspect.row, choice),
    });
  const columns = [
    rowColumn(model),
    text("Labelled", ({ label }) => labelStyle(data)(label)),
    text(hasClasses(data) ? "Nearest other class" : "Nearest row's", (row) =>
      labelStyle(data)(row.nearmiss_label),
    ),
    number("Doubt", ({ doubt }) => wholePercent(Math.max(doubt, 0))),
    valuesColumn,
    text("Correct to", chooser),
  ];
  const save = () =>
    download(`${model.path}/margins`, { limit: total, fields }, `${titleOf(model)}-doubtful.csv`);
  const more = total > MOST_LISTED ? " The worst are listed, and the download has all." : "";
  const lastChosen = suspects.findLastIndex(({ row }) => choices.has(row));
  choose();
  return h(
    "form.stack",
    { onsubmit: action(slot, correct) },
    h(
      "div.spread",
      h("p.summary", `${counted(total, "row")} of ${count(data.rows)} in doubt.${more}`),
      h("button.link", { type: "button", onclick: action(slot, save) }, "Download as CSV"),
    ),
    table("Doubtful labels", columns, suspects.slice(0, total), Math.max(10, lastChosen + 1)),
    relearn,
    slot,
    h("p", apply, " ", destination(model)),
  );
}
