// Why this answer? One typed row, with the columns and the rows behind its prediction.

import { reasonsChart } from "../charts/reasons.js";
import { announce, h } from "../lib/dom.js";
import { amount, count, counted, fixed, hasClasses, percent, wholePercent } from "../lib/format.js";
import { action, later, notice, warnings } from "../lib/notices.js";
import { labelStyle, rowColumn, shownFields, valuesColumn } from "../lib/rows.js";
import { bars, number, table, text } from "../lib/table.js";
import { answerSlot, card } from "../lib/widgets.js";
import { rowEntry } from "./entry.js";
import { scoringCard } from "./scoring.js";
import { chosenThreshold } from "./threshold.js";

const NOVEL = 0.95;
const NEIGHBOURS = 5;

export function predictTab(model) {
  const rule = chosenThreshold(model);
  const about = "A value that you leave empty is filled from the training rows.";
  const [answer, slot] = [answerSlot("Fill in a row, and its prediction appears here."), h("div")];
  const include = [
    "reasons",
    "neighbors",
    ...certainty(model),
    ...(model.scores ? ["novelty"] : []),
  ];
  const fields = shownFields(model);

  function form({ elements, send, typed }) {
    async function predict() {
      const asked = { include, max_neighbors: NEIGHBOURS, fields: await fields, ...rule };
      const sent = typed();
      const said = await answer.show(send("predict", asked), (each) => evidence(each, model, sent));
      announce(`The prediction is ${labelStyle(model.data)(said.predictions[0])}.`);
    }
    const handlers = { onsubmit: action(slot, predict), oninput: answer.expire };
    return h("form.stack", handlers, elements, slot, h("p", h("button.primary", "Predict")));
  }

  fields.catch(() => null); // it is reported when a prediction waits for it
  return [
    rule && notice(`Your threshold applies: ${rule.positive} from ${percent(rule.threshold)} up.`),
    h(
      "div.cards.loose",
      card("Your row", about, later(rowEntry(model).then(form))),
      card("Prediction", null, answer.element),
    ),
    scoringCard(model, { include: certainty(model), ...rule }),
  ];
}

const certainty = ({ data, scores }) =>
  hasClasses(data) ? ["probabilities"] : scores ? ["intervals"] : [];

function evidence(said, { data }, typed) {
  const { predictions, classes, probabilities: [chances] = [], intervals: [range] = [] } = said;
  const [predicted] = predictions;
  const likeliest = chances?.map((value, at) => [classes[at], value]).sort(([, a], [, b]) => b - a);
  const chance = bars(
    "Probability",
    ([, value]) => value,
    ([, value]) => percent(value),
  );
  return [
    h(
      "p.verdict",
      h("output", labelStyle(data)(predicted)),
      chances && h("span.muted", `${percent(chances[classes.indexOf(predicted)])} probable`),
      range && h("span.muted", `between ${range.map(amount).join(" and ")}, nine times in ten`),
    ),
    said.novelty?.[0] > NOVEL &&
      notice("This row is unlike the training rows, so its prediction may not be reliable."),
    warnings(said.warnings),
    classes?.length > 2 &&
      table("Probabilities", [text("Class", ([label]) => String(label)), chance], likeliest, 3),
    reasonsChart(towards(predicted, said.reasons[0]), data.label, typed),
    decidingRows(said, data),
  ];
}

/** Of two classes the service explains the rarer, and the page the one that was predicted. */
function towards(predicted, { label, base, effects }) {
  if (label === null || label === predicted) return { label, base, effects };
  const opposite = effects.map((each) => ({ ...each, effect: -each.effect }));
  return { label: predicted, base: 1 - base, effects: opposite };
}

function decidingRows({ neighbors: [rows], other_neighbors: [others] }, data) {
  const ofTrend = 1 - others.weight - rows.reduce((sum, { weight }) => sum + weight, 0);
  const remarks = [
    others.rows > 0 && `${count(others.rows)} more rows had a smaller say.`,
    rows.some(({ weight }) => weight < 0) &&
      "A negative weight is that of a row behind a nearer one, whose pull it corrects.",
    ofTrend > 0.005 && `The trend of the whole table gave ${wholePercent(ofTrend)} of the answer.`,
  ];
  const columns = [
    rowColumn({ data }),
    text(data.label, ({ label }) => labelStyle(data)(label)),
    number("Weight", ({ weight }) => fixed(weight)),
    valuesColumn,
  ];
  const lead = `The ${counted(rows.length, "training row")} with the most say, nearest first.`;
  return [
    h("header", h("h3", "The rows behind it"), h("p.muted", lead)),
    table("Neighbours", columns, rows, NEIGHBOURS),
    h("small", remarks.filter(Boolean).join(" ")),
  ];
}
