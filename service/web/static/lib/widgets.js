// The parts that pages are made of.

import { Problem } from "./api.js";
import { fill, h, newId } from "./dom.js";
import { capital } from "./format.js";

export function heading(title, subtitle, ...actions) {
  return h(
    "div.heading",
    h("h1", { tabindex: -1 }, title),
    subtitle && h("p.muted", subtitle),
    h("div.actions", actions),
  );
}

export function card(title, explanation, ...content) {
  const id = newId();
  const top = h("header", h("h2", { id }, title), explanation && h("p.muted", explanation));
  return h("section.card", { "aria-labelledby": id }, top, content);
}

export const stat = (name, value, note) =>
  h("div.stat", h("dt", name), h("dd.value", value), h("dd.muted", note));
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
export const badge = (status) => h(`span.badge.${status}`, capital(status));
export const chip = (text) => h("span.chip", text);
export const nothing = (text) => h("p.nothing", text);

/** The service's own words, in which backticks mark the name of an option or a route. */
export const prose = (text) =>
  text.split(/`([\w /:.]+)`/).map((part, at) => (at % 2 ? h("code", part) : part));

export const warnings = (notices = []) =>
  notices.map(({ detail }) => h("p.notice", h("strong", "Note. "), prose(detail)));

export function problem(error) {
  if (!(error instanceof Problem)) console.error(error); // a fault of this page, not a refusal
  return h(
    "p.notice.problem",
    { role: "alert" },
    prose(error.message),
    " ",
    error.code && h("small", `Code: ${error.code}`),
  );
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
export function later(promise) {
  const slot = h("div.stack", h("p.nothing", "Loading…"));
  attempt(slot, async () => fill(slot, await promise));
  return slot;
}
