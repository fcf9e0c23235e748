// The probability from which to flag a class, given what each kind of mistake costs.

import { plot } from "../charts/plot.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { checkbox, control, field, numberInput, select } from "../lib/fields.js";
import { amount, percent, wholePercent } from "../lib/format.js";
import { kept } from "../lib/kept.js";
import { attempt, latestOnly } from "../lib/notices.js";
import { card } from "../lib/widgets.js";

/** The options with which this model's predictions are to be asked for, if any. */
export const chosenThreshold = ({ key }) => kept("threshold", key).get()?.rule;

export function thresholdCard({ key, path, data }) {
  const store = kept("threshold", key); // its costs, and any rule in use
  const before = store.get() ?? { alarm: 1, miss: 1, place: "" };
  const labels = data.classes.map(({ label }) => label);
  const classes = select("positive", "Default", { ...labels.map(String) });
  const [alarm, miss] = [before.alarm, before.miss].map((value) =>
    numberInput(null, null, { value, min: 0, step: "any", required: true }),
  );
  const use = checkbox("Predict with this threshold, in this tab", {
    checked: Boolean(before.rule),
  });
  const [result, picture] = [h("div.stack"), h("div")];
  const ask = latestOnly((query) => get(`${path}/curve`, query));
  const draw = latestOnly((query) =>
    plot(`${path}/curve`, "Precision and recall at each threshold", query),
  );

  async function show() {
    if (!form.checkValidity()) return;
    const positive = classes.value ? String(labels[classes.value]) : undefined;
    const own = { alarm: alarm.value, miss: miss.value, place: classes.value };
    const query = { positive, cost_fp: alarm.value, cost_fn: miss.value };
    const curve = await ask(query);
    const rule = { positive: curve.positive, threshold: curve.best.threshold };
    store.set({ ...own, rule: use.control.checked ? rule : undefined });
    classes.value = labels.indexOf(curve.positive);
    fill(result, advice(curve));
    attempt(picture, async () => fill(picture, await draw(query)));
  }

  const update = () => attempt(result, show);
  const form = h(
    "form.stack",
    { oninput: update, onsubmit: (event) => event.preventDefault() },
    h(
      "div.fields.small",
      control(classes),
      field("Cost of a false alarm", alarm),
      field("Cost of a miss", miss),
    ),
    result,
    use,
  );
  classes.value = before.place;
  update();
  const about = "Say what each mistake costs you, in any unit.";
  return card("Where to draw the line", about, h("div.cards", form, picture));
}

function advice({
  positive,
  best: { threshold, flagged, recall, precision, cost, baseline_cost },
}) {
  if (!flagged)
    return h("p.lead", `At these costs it is cheapest to flag no row as “${positive}”.`);
  return [
    h(
      "p.lead",
      `Flag a row as “${positive}” from a probability of `,
      h("strong", percent(threshold)),
      ".",
    ),
    h(
      "p",
      `That flags ${wholePercent(flagged)} of the held-out rows and finds ${wholePercent(recall)} of the real ones. `,
      `Of the flags, ${wholePercent(precision)} are right. The cost is ${amount(Math.round(1000 * cost))} for each `,
      `1,000 rows, against ${amount(Math.round(1000 * baseline_cost))} with no model. `,
      "The line was fitted to these rows, so expect a little worse on new ones.",
    ),
  ];
}
