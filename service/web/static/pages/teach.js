// Sending what someone knows: to the alias that the page is of, or else to make a new model.

import { poll, Problem, request } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { announce, fill, go, h } from "../lib/dom.js";
import { options } from "../lib/fields.js";
import { hasClasses } from "../lib/format.js";
import { nothing } from "../lib/widgets.js";
import { aliasLink } from "./aliases.js";

export const REMOVE = "remove";

/** What pressing the button will do. */
export function destination({ alias, servedAs }) {
  if (alias) return h("small", `The alias ${alias.alias} will answer with them at once.`);
  const others = servedAs.length > 0 && [
    " To change what callers get, open ",
    aliasLink(servedAs[0]),
    ".",
  ];
  return h("small", "This makes a new model, and this one stays as it is.", others);
}

/** Whether someone agrees to `what`. Only an alias has callers to be careful of. */
export const confirmed = ({ alias }, what) =>
  !alias ||
  ask("Change this alias?", "Apply", [
    h("p", `“${alias.alias}” will take ${what}, and its callers will get the new answers at once.`),
    h("p", "You can roll it back."),
  ]);

/** `store` holds the choices that `body` is made of. It is emptied unless they are refused. */
export async function teach(model, body, store, slot) {
  const choices = store.get();
  if (!model.alias) {
    const { id } = await request("POST", `${model.path}/examples`, body);
    store.set(null);
    return go(location.hash.replace(model.href, `#/models/${id}`));
  }
  // Rows go by number, and another model's numbers would name other rows.
  const [path, headers] = [
    `aliases/${model.alias.alias}/examples`,
    { "If-Match": model.alias.put_etag },
  ];
  let change = await request("POST", path, body, { headers });
  store.set(null);
  fill(slot, nothing("It is learning from them. You can leave this page."));
  while (change.status !== "applied" && !change.error)
    change = await poll(`${path}/${change.change}`, 2);
  if (change.error) {
    store.set(choices);
    throw new Problem(change.error);
  }
  announce(`The alias ${model.alias.alias} has learned from them.`);
  go();
}

/**
 * A control for one row's label. A choice is `{ label }`, REMOVE, or undefined for none, which is
 * shown as `unset`. A row that has a label `now` may be removed.
 */
export function labelInput(data, { name, unset, now, choice, onChoice }) {
  const labels = data.classes.map(({ label }) => label);
  const others = [...labels.entries()].filter(([, label]) => label !== now);
  const choices = [["", unset], ...others.map(([at, label]) => [at, String(label)])];
  if (now !== undefined) choices.push([REMOVE, "Remove the row"]);
  const input = hasClasses(data)
    ? h("select", { "aria-label": name }, options(choices))
    : h("input", { "aria-label": name, placeholder: unset, type: "number", step: "any" });
  if (choice === REMOVE) input.value = REMOVE;
  else if (choice) input.value = hasClasses(data) ? labels.indexOf(choice.label) : choice.label;
  input.addEventListener("input", () => {
    const label = hasClasses(data) ? labels[input.value] : input.valueAsNumber;
    if (input.value === "") onChoice(undefined);
    else onChoice(input.value === REMOVE ? REMOVE : { label });
  });
  return input;
}
