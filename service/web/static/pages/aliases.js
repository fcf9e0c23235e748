// The names under which callers reach a model.

import { get, request } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { announce, go, h } from "../lib/dom.js";
import { field } from "../lib/fields.js";
import { moment } from "../lib/format.js";
import { number, table, text } from "../lib/table.js";
import { action, card, nothing } from "../lib/widgets.js";

const NAME = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,127}";

export function aliasesTab(model, aliases) {
  const [input, slot] = [
    h("input", { required: true, pattern: NAME, autocomplete: "off" }),
    h("div"),
  ];

  async function set() {
    const name = input.value;
    const taken = (await get("aliases")).aliases.some(
      (each) => each.alias === name && each.model_id !== model.id,
    );
    const question = h(
      "p",
      `“${name}” points at another model. Its callers will get this one at once.`,
    );
    if (taken && !(await ask("Move this alias?", "Move", question))) return;
    await request("PUT", `aliases/${name}`, { model_id: model.id });
    announce(`The alias ${name} now points at this model.`);
    go();
  }

  function remover({ alias }) {
    async function remove() {
      const question = h("p", `Requests to “${alias}” will fail. The model stays.`);
      if (!(await ask("Remove this alias?", "Remove", question, { dangerous: true }))) return;
      await request("DELETE", `aliases/${alias}`);
      announce(`The alias ${alias} was removed.`);
      go();
    }
    return h(
      "button.link",
      { "aria-label": `Remove ${alias}`, onclick: action(slot, remove) },
      "Remove",
    );
  }

  const own = aliases.filter(({ model_id }) => model_id === model.id);
  const columns = [
    text("Alias", ({ alias }) => alias),
    text("Predicts at", ({ alias }) => h("code", `POST /models/${alias}/predict`)),
    text("Set", ({ updated_at }) => moment(updated_at)),
    text("Before that", ({ previous }) =>
      previous ? h("a", { href: `#/models/${previous}/aliases` }, "Previous model") : "–",
    ),
    number(h("span.unseen", "Remove"), remover),
  ];
  return card(
    "Aliases",
    "An alias gives callers one address, while the model behind it changes.",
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
