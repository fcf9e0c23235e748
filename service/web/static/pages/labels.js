// Which labels are wrong? The doubtful rows, to review and to correct in place.

import { get, request } from "../lib/api.js";
import { announce, fill, go, h } from "../lib/dom.js";
import { checkbox, field, options } from "../lib/fields.js";
import { save } from "../lib/files.js";
import { counted, hasClasses, wholePercent } from "../lib/format.js";
import { action, later } from "../lib/notices.js";
import { labelStyle, rowName, shownFields, valuesColumn } from "../lib/rows.js";
import { number, table, text } from "../lib/table.js";
import { card, nothing } from "../lib/widgets.js";
import { titleOf } from "./job.js";

const MOST_LISTED = 5000;
const REMOVE = "remove";

export function labelsTab(model, aliases) {
  const asked = get(`models/${model.id}/margins`, {
    limit: MOST_LISTED,
    fields: shownFields(model),
  });
  return card(
    "Doubtful labels",
    "Rows whose neighbours disagree with their label, the worst first. Some are only hard rows.",
    later(
      asked.then((report) => review(model, aliases, report)),
      "Loading… On a large table, the first look can take a minute or two.",
    ),
  );
}

function review(model, aliases, { suspects, suspect_count: total }) {
  if (!total) return nothing("No label looks wrong.");
  const { id, data } = model;
  const [verdicts, slot] = [new Map(), h("div")]; // by a row's number: its new label, or REMOVE
  const apply = h("button.primary", { disabled: true }, "Apply");

  function chooser(suspect) {
    const labels = data.classes.map(({ label }) => label);
    const others = [...labels.entries()].filter(([, label]) => label !== suspect.label);
    const name = { "aria-label": `Correct ${rowName(suspect)}` };
    const choices = [["", "Keep"], ...others.map(([at, label]) => [at, String(label)])];
    const input = hasClasses(data)
      ? h("select", name, options([...choices, [REMOVE, "Remove the row"]]))
      : h("input", { ...name, placeholder: "Keep", type: "number", step: "any" });
    input.addEventListener("input", () => {
      const label = hasClasses(data) ? labels[input.value] : input.valueAsNumber;
      if (input.value === "") verdicts.delete(suspect.row);
      else verdicts.set(suspect.row, input.value === REMOVE ? REMOVE : { label });
      apply.disabled = !verdicts.size;
      fill(apply, verdicts.size ? `Apply ${counted(verdicts.size, "correction")}` : "Apply");
    });
    return input;
  }

  const own = aliases.filter(({ model_id }) => model_id === id).map(({ alias }) => alias);
  const places = [
    ["", "A new model"],
    ...own.map((alias) => [alias, `The alias ${alias}, at once`]),
  ];
  const [place, relearn] = [h("select", options(places)), checkbox("Learn the distance again too")];

  async function correct() {
    const given = [...verdicts];
    const body = {
      relabel: given.filter(([, to]) => to !== REMOVE).map(([row, { label }]) => ({ row, label })),
      remove_rows: given.filter(([, to]) => to === REMOVE).map(([row]) => row),
      relearn: relearn.control.checked,
    };
    if (!place.value)
      return go(`#/models/${(await request("POST", `models/${id}/examples`, body)).id}`);
    // Rows go by number, and another model's numbers would name other rows.
    const headers = { "If-Match": aliases.find(({ alias }) => alias === place.value).etag };
    await request("POST", `aliases/${place.value}/examples?wait=10`, body, { headers });
    announce(`The alias ${place.value} has the corrections.`);
    go(`#/models/${place.value}/labels`);
  }

  async function download() {
    const query = { limit: total, fields: shownFields(model) };
    const { blob } = await get(`models/${id}/margins`, query, { accept: "text/csv" });
    save(blob, `${titleOf(model)}-doubtful.csv`);
  }

  const columns = [
    text("Row", rowName),
    text("Labelled", ({ label }) => labelStyle(data)(label)),
    text(hasClasses(data) ? "Nearest other class" : "Nearest row's", (row) =>
      labelStyle(data)(row.nearmiss_label),
    ),
    number("Doubt", ({ doubt }) => wholePercent(Math.max(doubt, 0))),
    valuesColumn,
    text("Correct to", chooser),
  ];
  const more = total > MOST_LISTED ? " The worst are listed, and the download has all." : "";
  return h(
    "form.stack",
    { onsubmit: action(slot, correct) },
    h(
      "div.spread",
      h(
        "p.summary",
        `${counted(total, "row")} of ${data.rows.toLocaleString("en")} in doubt.${more}`,
      ),
      h("button.link", { type: "button", onclick: action(slot, download) }, "Download as CSV"),
    ),
    table("Doubtful labels", columns, suspects.slice(0, total), 10),
    h("div.inline", own.length > 0 && field("Apply to", place), relearn),
    slot,
    h("p", apply, " ", h("small", "This model stays as it is.")),
  );
}
