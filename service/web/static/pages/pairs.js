// Same or different? The pairs of records that a matching model is least sure of, one at a time.

import { pageSignal, request } from "../lib/api.js";
import { differences } from "../lib/differences.js";
import { announce, fill, h } from "../lib/dom.js";
import { counted, wholePercent } from "../lib/format.js";
import { kept } from "../lib/kept.js";
import { action, later } from "../lib/notices.js";
import { card, nothing } from "../lib/widgets.js";
import { confirmed, destination, teach } from "./teach.js";

const AT_ONCE = 20;
const ANSWERS = [
  { key: "s", title: "Same", same: true },
  { key: "d", title: "Different", same: false },
  { key: "k", title: "Skip", same: null },
];

export function pairsTab(model) {
  const store = kept("pairs", model.key);
  async function begin() {
    const asked = () => request("POST", `${model.path}/questions`, { limit: AT_ONCE });
    return review(
      model,
      store.get() ?? { questions: (await asked()).questions, answers: [] },
      store,
    );
  }
  const about = "Your answers hold from now on, and the model learns from them what else to link.";
  return card("Are these the same?", about, later(begin()));
}

function review(model, { questions, answers }, store) {
  if (!questions.length) return nothing("It has no doubtful pair left to ask about.");
  const [shown, slot, learn] = [h("div.stack"), h("div"), h("button.primary")];
  const pairs = () =>
    answers.flatMap((same, at) =>
      same === null ? [] : [{ a: questions[at].a, b: questions[at].b, same }],
    );

  function refresh() {
    store.set({ questions, answers });
    const question = questions[answers.length];
    const progress = question
      ? `Pair ${answers.length + 1} of ${questions.length}`
      : "That was the last pair of this round.";
    const guess =
      question && h("span.muted", `It thinks ${wholePercent(question.probability)} the same`);
    fill(shown, h("div.spread", h("p.summary", progress), guess), question && sideBySide(question));
    announce(progress);
    learn.disabled = !pairs().length;
    fill(learn, learn.disabled ? "Learn" : `Learn from ${counted(pairs().length, "answer")}`);
    if (!question && !learn.disabled) learn.focus();
  }

  function answer(same) {
    if (answers.length < questions.length) refresh(answers.push(same));
  }

  const keys = [
    ...ANSWERS.map(({ same, ...rest }) => ({ ...rest, onclick: () => answer(same) })),
    { key: "u", title: "Undo", onclick: () => refresh(answers.pop()) },
  ];
  function onKey({ key, ctrlKey, metaKey, altKey, repeat }) {
    if (ctrlKey || metaKey || altKey || repeat || document.querySelector("dialog")) return;
    keys.find((each) => each.key === key.toLowerCase())?.onclick();
  }
  addEventListener("keydown", onKey, { signal: pageSignal() });
  const buttons = keys.map(({ key, title, onclick }) =>
    h(
      "button",
      { type: "button", onclick, "aria-keyshortcuts": key },
      title,
      h("kbd", { "aria-hidden": "true" }, key.toUpperCase()),
    ),
  );

  async function send() {
    const what = counted(pairs().length, "answer");
    if (await confirmed(model, what)) await teach(model, { pairs: pairs() }, store, slot);
  }

  refresh();
  return h(
    "form.stack",
    { onsubmit: action(slot, send) },
    h("div.inline.keys", buttons),
    shown,
    slot,
    h("p", learn, " ", destination(model)),
  );
}

function sideBySide({ a, b, fields }) {
  function line(name) {
    const texts = [fields.a[name], fields.b[name]].map((value) => String(value ?? ""));
    const sides = texts.every(Boolean) ? differences(...texts) : texts.map((text) => text || "–");
    return h(
      "tr",
      h("th", { scope: "row" }, name),
      sides.map((side) => h("td", side)),
    );
  }
  const heads = [a, b].map((name) => h("th", { scope: "col" }, String(name)));
  return h(
    "div.table",
    h(
      "table.pair",
      { "aria-label": "The two records" },
      h("thead", h("tr", h("td"), heads)),
      h("tbody", Object.keys(fields.a).map(line)),
    ),
  );
}
