// The names under which callers reach a model: listing, setting, moving and removing them.

import { get, request } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { announce, go, h } from "../lib/dom.js";
import { field } from "../lib/fields.js";
import { counted, moment } from "../lib/format.js";
import { action } from "../lib/notices.js";
import { table, text } from "../lib/table.js";
import { card, heading, nothing } from "../lib/widgets.js";
import { titleOf } from "./job.js";

const NAME = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,127}";
const PURPOSE =
  "An alias gives callers one address. It takes feedback, keeps score, and can be rolled back.";

export const aliasLink = ({ alias }) => h("a.chip", { href: `#/aliases/${alias}` }, alias);
export const described = (model) => `“${titleOf(model)}” of ${moment(model.created_at)}`;

export async function aliasesPage() {
  const { aliases } = await get("aliases");
  const advice = "There is none yet. Open a model, and set one under “Is it still right?”.";
  return [
    heading("Aliases", PURPOSE),
    h("div.card", aliases.length ? listed(aliases) : nothing(advice)),
  ];
}

function listed(aliases) {
  const columns = [
    text("Alias", ({ alias }) => h("a", { href: `#/aliases/${alias}` }, alias)),
    text("Keeps its answers", ({ log_days: days }) =>
      days ? `For ${counted(days, "day")}` : "No",
    ),
    text("Last changed", ({ updated_at }) => moment(updated_at)),
  ];
  return table("Aliases", columns, aliases, 50);
}

/** It holds unless someone else has moved the alias. Feedback that arrives does not count. */
export async function moveAlias({ alias, put_etag }, id, to, consequence) {
  const from = described(await get(`models/${alias}`, { view: "summary" }));
  const question = h("p", `“${alias}” will move from ${from} to ${to}. ${consequence}`);
  if (await ask("Move this alias?", "Move", question))
    await point(alias, id, { "If-Match": put_etag });
}

async function point(alias, id, headers) {
  await request("PUT", `aliases/${alias}`, { model_id: id }, { headers });
  announce(`The alias ${alias} has moved.`);
  go(`#/aliases/${alias}/live`);
}

export async function removeAlias({ alias, put_etag }) {
  const question = [
    h("p", `Requests to “${alias}” will fail. Its models stay.`),
    h("p", "Its history, its live error and the answers that it kept are lost for good."),
  ];
  if (!(await ask("Remove this alias?", "Remove", question, { dangerous: true }))) return;
  await request("DELETE", `aliases/${alias}`, null, { headers: { "If-Match": put_etag } });
  announce(`The alias ${alias} was removed.`);
  go("#/aliases");
}

/** For a model's own page. */
export function aliasesCard(model) {
  const [input, slot] = [
    h("input", { required: true, pattern: NAME, autocomplete: "off" }),
    h("div"),
  ];

  async function set() {
    const taken = (await get("aliases")).aliases.find(({ alias }) => alias === input.value);
    if (!taken) await point(input.value, model.id, { "If-None-Match": "*" });
    else if (taken.model_id === model.id) go(`#/aliases/${taken.alias}/live`);
    else
      await moveAlias(taken, model.id, described(model), "Its callers will get this one at once.");
  }

  return card(
    "Put it to use",
    PURPOSE,
    model.servedAs.length > 0 && listed(model.servedAs),
    h(
      "form.stack",
      { onsubmit: action(slot, set) },
      h("div.fields", field("Alias", input, "Letters, digits, and . _ or -")),
      slot,
      h("p", h("button.primary", "Set alias")),
    ),
  );
}
