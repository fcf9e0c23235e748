// One batch: its progress, and then its result.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { download } from "../lib/files.js";
import { counted, moment } from "../lib/format.js";
import { action, warnings } from "../lib/notices.js";
import { card } from "../lib/widgets.js";
import { jobHeading, titleOf, unfinished } from "./job.js";
import { answered } from "./scoring.js";

export async function batchPage(id) {
  const batch = await get(`batches/${id}`);
  const href = batch.alias ? `#/aliases/${batch.alias}` : `#/models/${batch.model_id}`;
  const by = h("span", "Scored by ", h("a", { href }, batch.alias ?? "this model"));
  const top = jobHeading("batch", batch, [by, h("span", counted(batch.rows, "row"))]);
  if (batch.status !== "ready") return [top, unfinished("batch", batch, `${href}/predict`)];

  const slot = h("div");
  function saver(selector, kind, accept) {
    const name = `${titleOf(batch)}-predictions.${kind.toLowerCase()}`;
    const onclick = action(slot, () => download(`batches/${id}/result`, {}, name, accept));
    return h(selector, { onclick }, `Download as ${kind}`);
  }
  return [
    top,
    card(
      "The predictions",
      `They are kept until ${moment(batch.expires_at)}.`,
      answered(batch.rows, batch.skipped_rows),
      warnings(batch.warnings),
      slot,
      h(
        "div.inline",
        saver("button.primary", "CSV", "text/csv"),
        saver("button", "Parquet", "application/vnd.apache.parquet"),
      ),
    ),
  ];
}
