// Showing the service's warnings and errors, and running work that may end in one.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { columnControl, CONTROLS, link, optionControl, reveal, worded } from "./wording.js";

const OWN_WORDS = {
  forbidden: "This key is not allowed to do that. Try again, and give one that is.",
  unauthorized: "This service needs a key. Try again, and give one.",
  precondition_failed: "The alias was moved to another model meanwhile. Nothing was done.",
};
const OVER_A_LIMIT = "Use a smaller table, or ask whoever runs the service to raise the limit.";
const NEXT_STEPS = {
  too_large: OVER_A_LIMIT,
  time_limit: OVER_A_LIMIT,
  memory_limit: OVER_A_LIMIT,
  overloaded: "Try again in a moment.",
};

export const notice = (...content) => h("p.notice", h("strong", "Note. "), content);

/** Remedies are buttons where `scope` holds their controls. */
export const warnings = (notices = [], scope) => notices.map((each) => notice(worded(each, scope)));

export function problem(error, scope) {
  if (!(error instanceof Problem)) console.error(error); // a fault of this page, not a refusal
  const said = error instanceof Problem ? worded(error, scope) : error.message;
  const words = OWN_WORDS[error.code] ?? said;
  const lead = error.lead && [h("strong", error.lead), " "];
  return h("p.notice.problem", { role: "alert" }, lead, words, " ", nextStep(error, scope));
}

/** The part of the page whose controls bear on what `slot` shows. */
export const scopeOf = (slot) => slot.closest("[data-scope]") ?? slot.closest("section");

/** A form's refusal is of what was sent, so it goes with the next edit. */
export function clearOnEdit(main) {
  main.addEventListener("input", ({ target }) => {
    for (const each of scopeOf(target)?.querySelectorAll("form .problem") ?? []) each.remove();
  });
}

function nextStep({ code, option, column }, scope) {
  if (Object.hasOwn(NEXT_STEPS, code)) return NEXT_STEPS[code];
  if (code === "not_found") return h("a", { href: "#/models" }, "See the models");
  if (code === "precondition_failed") return link("Reload", () => location.reload());
  const control = optionControl(scope, option) ?? columnControl(scope, column);
  if (!control) return null;
  reveal(control).ariaInvalid = "true";
  control.addEventListener("input", () => (control.ariaInvalid = null), { once: true });
  return link(`Go to “${control.dataset.column ?? CONTROLS[control.name]}”`, () => control.focus());
}

/** Run `work`, and show in `slot` why it failed if it does. */
export async function attempt(slot, work) {
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") fill(slot, problem(error, scopeOf(slot)));
  }
}

/** A handler for a click or a submit. A busy button is not `disabled`, which would drop the focus. */
export function action(slot, work) {
  return async (event) => {
    event.preventDefault();
    const button = event.submitter ?? event.currentTarget;
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    fill(slot);
    await attempt(slot, work);
    button.ariaDisabled = null;
  };
}

/** Content that arrives later, or fails, without holding up the rest of the page. */
export function later(promise, waiting = "Loading…") {
  const slot = h("div.stack", h("p.nothing", waiting));
  attempt(slot, async () => fill(slot, await promise));
  return slot;
}

/** Wraps a request so that only the latest call's outcome is given: an earlier one may come last. */
export function latestOnly(ask) {
  let latest;
  return async (...args) => {
    const own = (latest = ask(...args));
    await own.catch(() => null);
    if (own !== latest) throw new DOMException("A later call took its place.", "AbortError");
    return own;
  };
}
