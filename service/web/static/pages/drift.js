// Whether recent rows are still like the training rows.

import { request, upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, counted, wholePercent } from "../lib/format.js";
import { action, warnings } from "../lib/notices.js";
import { fileTaker } from "../lib/reading.js";
import { bars, table, text } from "../lib/table.js";
import { card } from "../lib/widgets.js";

export function driftCard({ path, alias }) {
  const slot = h("div.stack");
  const fromFile = (...given) => upload(`${path}/drift`, ...given).then(driftReport);
  const fromLog = async () => fill(slot, driftReport(await request("POST", `${path}/drift`, {})));
  const logged = h(
    "button",
    { onclick: action(slot, fromLog) },
    "Check the rows that it has answered",
  );
  return card(
    "Have the rows changed?",
    "Drop in recent rows, to see whether they are still like the training rows.",
    alias?.log_days > 0 && [h("p", logged), slot],
    fileTaker("Comparing…", fromFile),
  );
}

function driftReport({ rows, drifted, columns, predictions, novelty, warnings: notices }) {
  const moved = columns.filter((each) => each.drifted).length;
  const shift = ({ then, now }) => `${wholePercent(then)} → ${wholePercent(now)}`;
  const headings = [
    text("Column", ({ name }) => name),
    text("Changed", (each) => (each.drifted ? h("strong", "Yes") : "No")),
    bars(
      "Share of rows that moved",
      ({ score }) => score,
      ({ score }) => wholePercent(score),
    ),
    text("Blank", ({ blanks }) => shift(blanks)),
    text("Unseen values", ({ unseen }) => shift(unseen)),
  ];
  const findings = [
    moved && `${counted(moved, "column")} changed by more than chance.`,
    predictions?.drifted && "The model's answers have shifted.",
    novelty?.drifted && "Their distance from the training rows has shifted.",
  ];
  const verdict = drifted ? "have drifted from" : "show no drift from";
  return [
    h(
      drifted ? "p.lead.poor" : "p.lead",
      { role: "status" },
      `These ${count(rows)} rows ${verdict} the training rows.`,
    ),
    h("p", findings.filter(Boolean).join(" ")),
    warnings(notices),
    table("Drift", headings, columns, 5),
  ];
}
