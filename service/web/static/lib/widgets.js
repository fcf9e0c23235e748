// The parts that pages are made of.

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

/** Where an answer is shown. One whose question has since been edited says so, and fades. */
export function answerSlot(waiting) {
  const [stale, content] = [h("div", { role: "status" }), h("div.stack", nothing(waiting))];
  let edits = 0;
  let answered = false;
  function mark(isStale) {
    content.classList.toggle("stale", isStale);
    fill(stale, isStale && h("p.notice", "The row has changed since this answer. Ask again."));
  }
  return {
    element: [stale, content],
    expire: () => mark(++edits > 0 && answered),
    async show(asked, draw) {
      const before = edits;
      mark((answered = false));
      fill(content, nothing("No answer yet."));
      const answer = await asked;
      fill(content, draw(answer));
      content.closest("section").scrollIntoView({ block: "nearest" });
      answered = true;
      mark(edits !== before);
      return answer;
    },
  };
}
