// The names under which callers reach a model. Each change holds only if the alias is as shown.

import { get, request } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { announce, go, h } from "../lib/dom.js";
import { field } from "../lib/fields.js";
import { moment } from "../lib/format.js";
import { action } from "../lib/notices.js";
import { table, text } from "../lib/table.js";
import { card, nothing } from "../lib/widgets.js";
import { titleOf } from "./job.js";

const NAME = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,127}";

const described = (model) => `“${titleOf(model)}” of ${moment(model.created_at)}`;

export async function moveAlias({ alias, model_id: id, etag }, model, consequence) {
  const from = described(await get(`models/${id}`, { view: "summary" }));
  const question = h(
    "p",
    `“${alias}” will move from ${from} to ${described(model)}. ${consequence}`,
  );
  if (await ask("Move this alias?", "Move", question))
    await point(alias, model, { "If-Match": etag });
}

async function point(alias, { id }, headers) {
  await request("PUT", `aliases/${alias}`, { model_id: id }, { headers });
  announce(`The alias ${alias} now points at this model.`);
  go(`#/models/${id}/aliases`);
}

export function aliasesCard(model, own) {
  const input = h("input", { required: true, pattern: NAME, autocomplete: "off" });
  const slot = h("div");

  async function set() {
    const taken = (await get("aliases")).aliases.find(({ alias }) => alias === input.value);
    if (!taken) await point(input.value, model, { "If-None-Match": "*" });
    else if (taken.model_id === model.id) go();
    else await moveAlias(taken, model, "Its callers will get this one at once.");
  }

  function remover({ alias, etag }) {
    async function remove() {
      const question = h(
        "p",
        `Requests to “${alias}” will fail. Its model, ${described(model)}, stays.`,
      );
      if (!(await ask("Remove this alias?", "Remove", question, { dangerous: true }))) return;
      await request("DELETE", `aliases/${alias}`, null, { headers: { "If-Match": etag } });
      announce(`The alias ${alias} was removed.`);
      go(`#/models/${model.id}/aliases`);
    }
    const onclick = action(slot, remove);
    return h("button.link", { "aria-label": `Remove ${alias}`, onclick }, "Remove");
  }

  const columns = [
    text("Alias", ({ alias }) => alias),
    text("Predicts at", ({ alias }) => h("code", `POST /models/${alias}/predict`)),
    text("Set", ({ updated_at }) => moment(updated_at)),
    text("Action", remover),
  ];
  return card(
    "Aliases",
    "An alias gives callers one address. It takes feedback, keeps score, and can be rolled back.",
    own.length ? table("Aliases", columns, own) : nothing("No alias points at this model."),
    h(
      "form.stack",
      { onsubmit: action(slot, set) },
      h("div.fields", field("Alias", input, "Letters, digits, and . _ or -")),
      slot,
      h("p", h("button.primary", "Set alias")),
    ),
  );
}
