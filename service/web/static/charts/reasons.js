// How far each column moved one answer, from what is typical.

import { h } from "../lib/dom.js";
import { amount, figure, percent } from "../lib/format.js";
import { written } from "../lib/rows.js";
import { table, text } from "../lib/table.js";

const SHOWN = 6;

/** `typed` has the row's cells as they were sent, where those are known. */
export function reasonsChart({ label, base, effects }, name, typed) {
  const [isNumber, largest] = [label === null, Math.abs(effects[0].effect) || 1];
  const size = (effect) => (isNumber ? figure(effect) : `${(100 * effect).toFixed(1)} points`);
  const total = effects.reduce((sum, { effect }) => sum + effect, base);

  function bar({ effect }) {
    const width = (50 * Math.abs(effect)) / largest;
    const style = { width: `${width}%`, marginLeft: `${effect < 0 ? 50 - width : 50}%` };
    const mark = h("span.bar.centred", h(effect < 0 ? "span.against" : "span", { style }));
    return h("div.measure.signed", mark, `${effect < 0 ? "−" : "+"}${size(Math.abs(effect))}`);
  }

  const columns = [
    text("Column", ({ column, value }) => [
      column,
      " ",
      h("small", (typed.get(column) ?? written(value)).slice(0, 60)),
    ]),
    { title: "Effect", kind: "bars", cell: bar },
  ];
  const lead = isNumber
    ? `A typical row's ${name} is ${amount(base)}. These columns bring it to ${amount(total)}.`
    : `A typical row is “${label}” with a probability of ${percent(base)}. These columns bring it to ${percent(total)}.`;
  return [
    h("header", h("h3", "The columns behind it"), h("p.muted", lead)),
    table("Reasons", columns, effects, SHOWN),
  ];
}
