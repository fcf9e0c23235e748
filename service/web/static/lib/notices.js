// Showing the service's warnings and errors, and running work that may end in one.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { columnControl, CONTROLS, link, optionControl, reveal, worded } from "./wording.js";

const OWN_WORDS = {
  forbidden: "This key is not allowed to do that. Try again, and give one that is.",
  unauthorized: "This service needs a key. Try again, and give one.",
  precondition_failed: "The alias has changed since this page was loaded. Nothing was done.",
};

export const notice = (...content) => h("p.notice", h("strong", "Note. "), content);

/** Remedies are buttons where `scope` holds their controls. */
export const warnings = (notices = [], scope) => notices.map((each) => notice(worded(each, scope)));

export function problem(error) {
  if (!(error instanceof Problem)) console.error(error); // a fault of this page, not a refusal
  const main = document.querySelector("main");
  const said = error instanceof Problem ? worded(error, main) : error.message;
  const words = OWN_WORDS[error.code] ?? said;
  return h("p.notice.problem", { role: "alert" }, words, " ", nextStep(error, main));
}

function nextStep({ code, option, column }, main) {
  if (code === "not_found") return h("a", { href: "#/models" }, "See the models");
  if (code === "precondition_failed") return link("Reload", () => location.reload());
  const control = optionControl(main, option) ?? columnControl(main, column);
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
    if (error.name !== "AbortError") fill(slot, problem(error));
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
