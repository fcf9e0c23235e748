// Is it still right? An alias's error by model, a trial of another model, and its history.

import { plot } from "../charts/plot.js";
import { get, request } from "../lib/api.js";
import { announce, fill, go, h } from "../lib/dom.js";
import { control, numberInput, options } from "../lib/fields.js";
import { count, counted, hasLabels, miss, moment, percent } from "../lib/format.js";
import { action, later, warnings } from "../lib/notices.js";
import { number, table, text } from "../lib/table.js";
import { card, nothing } from "../lib/widgets.js";
import { aliasesCard, described, moveAlias } from "./aliases.js";
import { driftCard } from "./drift.js";
import { historyCard } from "./history.js";
import { titleOf } from "./job.js";
import { segmentsCard } from "./segments.js";

const MOST_MODELS = 200; // the newest, which are named and offered as candidates

export function liveTab(model) {
  const drift = model.task !== "matching" && driftCard(model);
  if (!model.alias) return [aliasesCard(model), drift];
  const asked = get("models", { view: "summary", status: "ready", limit: MOST_MODELS });
  const models = asked.then((page) => new Map(page.models.map((each) => [each.id, each])));
  if (!hasLabels(model)) return [historyCard(model, models), drift];

  const path = `aliases/${model.alias.alias}/performance`;
  const report = Promise.all([get(path), models]).then((both) => liveError(path, ...both));
  return [
    h(
      "div.cards.loose",
      card("Live error", "Of its answers, once their truth has been sent.", later(report)),
      h(
        "div.stack",
        card(
          "Would another model do better?",
          "It is tried on those of the same rows that it has not learned from.",
          later(models.then((known) => trial(model, path, known))),
        ),
        segmentsCard(model, "On the answers whose truth is known.", (by) => get(path, { by })),
      ),
    ),
    historyCard(model, models),
    drift,
    logCard(model.alias),
  ];
}

/** It completes "It …". */
export const liveScore = ({ rows, error, rmse }) =>
  `${rmse === null ? `was wrong on ${percent(error)} of` : `had an RMSE of ${miss(rmse)} on`} ${counted(rows, "answer")}`;

function liveError(path, { rows, rmse, periods, models }, known) {
  if (!rows) return nothing("No truth has been sent to it yet.");
  const name = ({ model_id: id }) =>
    known.has(id) ? `“${titleOf(known.get(id))}”` : "An earlier model";
  const columns = [
    text("Model", (each) => `${models.indexOf(each) + 1}. ${name(each)}`),
    text("From", ({ start }) => moment(start)),
    number("Answers", (each) => count(each.rows)),
    rmse === null
      ? number("Wrong", (each) => percent(each.error))
      : number("RMSE", (each) => miss(each.rmse)),
  ];
  return [
    models.length === 1 && h("p.lead", `${name(models[0])} ${liveScore(models[0])}.`),
    models.length > 1 && table("Error by model", columns, models),
    periods.length > 1 && later(plot(path, "The error over time, with a line at each move")),
    h("small", "If only its mistakes are sent as feedback, this is far too gloomy."),
  ];
}

function trial({ id, task, data, alias }, path, known) {
  const rivals = [...known.values()].filter(
    (each) => each.id !== id && each.task === task && !each.made_by,
  );
  if (!rivals.length) return nothing("Train another model of this kind, and try it here.");
  rivals.sort((a, b) => (b.data.label === data.label) - (a.data.label === data.label));
  const choices = rivals.map((each) => [each.id, `${titleOf(each)} · ${moment(each.created_at)}`]);
  const [candidate, slot] = [h("select", { name: "against" }, options(choices)), h("div.stack")];

  async function run() {
    const chosen = known.get(candidate.value);
    const { against } = await get(path, { against: chosen.id });
    const consequence = "Feedback that the alias took is not carried over. You can roll it back.";
    const onclick = action(slot, () => moveAlias(alias, chosen.id, described(chosen), consequence));
    const selector = against.better === "against" ? "button.primary" : "button";
    fill(
      slot,
      h(
        against.better === "served" ? "p.lead.poor" : "p.lead",
        { role: "status" },
        against.verdict,
      ),
      warnings(against.warnings),
      h("p", h(selector, { type: "button", onclick }, "Switch to it")),
    );
  }
  const handlers = { onsubmit: action(slot, run), oninput: () => fill(slot) };
  return h(
    "form.stack",
    handlers,
    h("div.inline", control(candidate), h("button", "Try it")),
    slot,
  );
}

function logCard({ alias, log_days: value, put_etag }) {
  const days = numberInput("log_days", null, {
    value,
    min: 0,
    max: 3660,
    step: "any",
    required: true,
  });
  const slot = h("div");
  async function save() {
    const body = { model_id: alias, log_days: days.valueAsNumber };
    await request("PUT", `aliases/${alias}`, body, { headers: { "If-Match": put_etag } });
    announce("It has been saved.");
    go();
  }
  return card(
    "Keeping its answers",
    "A row that is sent with an id is kept with its answer, so that its truth can follow. With 0, none is. Lowering this deletes the older ones.",
    h(
      "form.stack",
      { onsubmit: action(slot, save) },
      h("div.inline", control(days), h("button", "Save")),
      slot,
    ),
  );
}
