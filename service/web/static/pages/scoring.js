// Predicting a whole file: at once if it is small, and otherwise as a batch on the workers.

import { upload } from "../lib/api.js";
import { go, h } from "../lib/dom.js";
import { checkbox } from "../lib/fields.js";
import { save, stem } from "../lib/files.js";
import { count, counted } from "../lib/format.js";
import { scopeOf, warnings } from "../lib/notices.js";
import { fileTaker } from "../lib/reading.js";
import { card } from "../lib/widgets.js";

const LARGEST_AT_ONCE = 5e6; // bytes

export function scoringCard(model, asked) {
  const asBatch = checkbox("Score it as a batch, and keep the result. A file over 5 MB always is.");

  async function score(file, reading, how) {
    const options = { ...asked, ...reading, errors: "skip" };
    if (asBatch.control.checked || file.size > LARGEST_AT_ONCE) {
      const named = { ...options, name: stem(file.name) };
      return go(`#/batches/${(await upload(`${model.path}/batches`, file, named, how)).id}`);
    }
    const send = (more) =>
      upload(
        `${model.path}/predict`,
        file,
        { ...options, ...more },
        { ...how, accept: "text/csv" },
      );
    const { blob, header, warnings: notices } = await send();
    const [skipped, rows] = header("Nearmargin-Skipped-Rows").split("/").map(Number);
    if (rows && skipped === rows) await send({ errors: "refuse" }).catch(noneReadable);
    const onclick = () => save(blob, `${stem(file.name)}-predictions.csv`);
    return [
      answered(rows, skipped),
      warnings(notices, scopeOf(asBatch)),
      rows > skipped && h("p", h("button.primary", { onclick }, "Download the predictions")),
    ];
  }

  const about = "You get one line for each row, in the same order.";
  return card("Predict a whole file", about, asBatch, fileTaker("Predicting…", score));
}

/** The refusal of the first row has the remedies, which a skipped row's line lacks. */
function noneReadable(error) {
  throw Object.assign(error, { lead: "No row of this file could be read." });
}

export function answered(rows, skipped) {
  if (!rows) return h("p.lead.poor", "The file has no rows.");
  if (!skipped) return h("p.lead", `${counted(rows, "row")} got an answer.`);
  const which =
    skipped < rows ? `${count(skipped)} of ${counted(rows, "row")} could not` : "No row could";
  return h("p.lead.poor", `${which} be read. The last column says why.`);
}
