// Form controls, each with its label.

import { h, newId } from "./dom.js";
import { canTake, CONTROLS } from "./wording.js";

export function field(label, control, hint) {
  control.id = newId();
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const help = hint && h("small", { id: `${control.id}-hint` }, hint);
  return h("div.field", h("label", { for: control.id }, label), control, help);
}

/** The field of one of the service's options, under the name that errors give it too. */
export const control = (input, hint) => field(CONTROLS[input.name], input, hint);

/** `choices` are [value, text] pairs. */
export const options = (choices) => choices.map(([value, text]) => h("option", { value }, text));

/** `choices` maps each value to its text. The empty value, which leaves it to the service, is first. */
export function select(name, unset, choices) {
  return h("select", { name }, options([["", unset], ...Object.entries(choices)]));
}

export const numberInput = (name, placeholder, limits) =>
  h("input", { name, placeholder, type: "number", ...limits });

export const checkbox = (label, attributes) =>
  h("label.check", h("input", { type: "checkbox", ...attributes }), label);

export const folded = (summary, ...content) => h("details", h("summary", summary), content);

/** Its content is made when it is first opened. */
export function foldedAway(summary, make) {
  const details = folded(summary);
  details.addEventListener("toggle", () => details.append(make()), { once: true });
  return details;
}

export const named = (names) => options(names.map((name) => [name, name]));

/** What was filled in under an element, by name. */
export function valuesIn(element) {
  const controls = [...element.querySelectorAll("[name]")].filter(({ value }) => value !== "");
  return Object.fromEntries(controls.map(({ name, value }) => [name, value]));
}

/** The reverse, for the controls that can take their values. */
export function fillIn(element, values) {
  for (const control of element.querySelectorAll("[name]")) {
    const value = [values[control.name] ?? []].flat().join(", ");
    if (value && canTake(control, value)) control.value = value;
  }
}
