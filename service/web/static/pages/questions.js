// The unlabelled rows that a model would learn most from, to label in place.

import { request, upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, wholePercent } from "../lib/format.js";
import { kept } from "../lib/kept.js";
import { action, scopeOf, warnings } from "../lib/notices.js";
import { fileTaker } from "../lib/reading.js";
import { cells, labelStyle, rowName } from "../lib/rows.js";
import { table, text } from "../lib/table.js";
import { card, nothing } from "../lib/widgets.js";
import { confirmed, destination, labelInput, teach } from "./teach.js";

const AT_ONCE = 10;
const MOST_SHOWN = 30; // of a row's values

export function questionsCard(model) {
  const [store, holder] = [kept("questions", model.key), h("div.stack")];
  const path = `${model.path}/questions`;

  function show({ questions, warnings: notices }) {
    store.set(questions);
    fill(holder, form(model, questions, store));
    return warnings(notices, scopeOf(holder));
  }

  const fromFile = (file, reading, how) =>
    upload(path, file, { ...reading, limit: AT_ONCE }, how).then(show);
  const fromLog = () => request("POST", path, { limit: AT_ONCE }).then(show);
  const logged = h(
    "button",
    { onclick: action(holder, fromLog) },
    "Ask about the rows that it has answered",
  );
  if (store.get()) fill(holder, form(model, store.get(), store));
  return card(
    "What to label next",
    "Drop in rows that have no label. It picks those that would teach it most.",
    model.alias?.log_days > 0 && h("p", logged),
    fileTaker("Choosing…", fromFile),
    holder,
  );
}

/** Each question keeps its own `choice`. */
function form(model, questions, store) {
  if (!questions.length) return nothing("There is no row to ask about.");
  const { data } = model;
  const [slot, button] = [h("div"), h("button.primary")];
  const answered = () => questions.filter(({ choice }) => choice);

  function refresh() {
    store.set(questions);
    button.disabled = !answered().length;
    fill(button, button.disabled ? "Learn" : `Learn from ${counted(answered().length, "label")}`);
  }

  async function send() {
    const rows = answered();
    const body = {
      records: rows.map(({ fields }) => fields),
      y: rows.map(({ choice }) => choice.label),
      ids: rows.map(({ id }) => id),
    };
    if (await confirmed(model, counted(rows.length, "new row")))
      await teach(model, body, store, slot);
  }

  const chooser = (question) =>
    labelInput(data, {
      name: `Label ${rowName(question)}`,
      unset: "Skip",
      choice: question.choice,
      onChoice: (choice) => refresh(Object.assign(question, { choice })),
    });
  const columns = [
    text("Row", (question) => rowName(question)),
    text("Values", ({ fields }) =>
      cells(Object.fromEntries(Object.entries(fields).slice(0, MOST_SHOWN))),
    ),
    text("Its guess", ({ prediction, probability }) => [
      labelStyle(data)(prediction),
      probability !== null && h("small", ` ${wholePercent(probability)}`),
    ]),
    text(data.label, chooser),
  ];
  refresh();
  return h(
    "form.stack",
    { onsubmit: action(slot, send) },
    table("Questions", columns, questions, AT_ONCE),
    slot,
    h("p", button, " ", destination(model)),
  );
}
