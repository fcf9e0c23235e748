// Is it still right? An alias's error on its feedback, its history, and drift in a dropped file.

import { plot } from "../charts/plot.js";
import { get, upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dropZone, sending } from "../lib/files.js";
import { amount, count, counted, moment, percent, wholePercent } from "../lib/format.js";
import { action, attempt, later, latestOnly, warnings } from "../lib/notices.js";
import { bars, table, text } from "../lib/table.js";
import { card, nothing } from "../lib/widgets.js";
import { prose } from "../lib/wording.js";
import { aliasesCard, moveAlias } from "./aliases.js";

const CAUSES = {
  put: "Pointed at a model",
  feedback: "Took feedback",
  fold: "Tidied its files",
  relearn: "Learned again",
  erase: "Erased rows",
  failed: "A change failed",
  rejected: "Kept the better model",
};

export function liveTab(model, aliases) {
  const own = aliases.filter(({ model_id }) => model_id === model.id);
  return [own.map(aliasCards), model.task !== "matching" && drift(model), aliasesCard(model, own)];
}

function aliasCards(alias) {
  const part = (name) => get(`aliases/${alias.alias}/${name}`);
  const about = "Each new example that is sent as feedback is predicted before it is learned.";
  return h(
    "div.cards.loose",
    card(
      `Live error of ${alias.alias}`,
      about,
      later(part("performance").then((report) => liveError(alias, report))),
    ),
    card(
      `History of ${alias.alias}`,
      null,
      later(part("history").then((all) => history(alias, all))),
    ),
  );
}

function liveError({ alias }, { rows, error, rmse, periods }) {
  if (!rows) return nothing("No new examples have been sent to it yet.");
  const score =
    rmse === null ? `It was wrong on ${percent(error)} of` : `Its RMSE was ${amount(rmse)} on`;
  return [
    h("p.lead", `${score} ${counted(rows, "new example")}.`),
    periods.length > 1 && later(plot(`aliases/${alias}/performance`, "The error over time")),
    h("small", "If only its mistakes are sent as feedback, this is far too gloomy."),
  ];
}

function history(alias, { moves }) {
  const slot = h("div");
  function rollback({ model_id: id, at }) {
    if (id === alias.model_id) return "Served now";
    const undone = "Feedback that came since is undone.";
    const onclick = action(slot, async () =>
      moveAlias(alias, await get(`models/${id}`), undone),
    );
    return h("button.link", { onclick, "aria-label": `Roll back to ${moment(at)}` }, "Roll back");
  }
  const columns = [
    text("When", ({ at, model_id }) => h("a", { href: `#/models/${model_id}` }, moment(at))),
    text("What", ({ cause, detail }) => [CAUSES[cause], " ", detail && h("small", prose(detail))]),
    text("Model", rollback),
  ];
  return [slot, table(`History of ${alias.alias}`, columns, moves, 5)];
}

function drift({ id }) {
  const slot = h("div.stack");
  const how = { onProgress: sending(slot, "Comparing…") };
  const ask = latestOnly((file) => upload(`models/${id}/drift`, file, {}, how));
  async function compare(file) {
    fill(slot, "Comparing…");
    fill(slot, driftReport(await ask(file)));
  }
  const about = "Drop in recent rows, to see whether they are still like the training rows.";
  return card(
    "Have the rows changed?",
    about,
    dropZone((file) => attempt(slot, () => compare(file))),
    slot,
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
