// The papers' view of a model: its space, its margins, its bound, and how its metric was learned.

import { plot } from "../charts/plot.js";
import { scatter } from "../charts/scatter.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { folded, foldedAway } from "../lib/fields.js";
import { count, counted, figure, percent, wholePercent } from "../lib/format.js";
import { later } from "../lib/notices.js";
import { card, nothing } from "../lib/widgets.js";
import { prose } from "../lib/wording.js";

export function geometryCards({ path, data, algorithm }) {
  const part = (name, query) => get(`${path}/${name}`, query);
  const space = part("projection").then((projection) => scatter(projection, data.classes));
  const margins = part("margins", { limit: 0 }).then((found) =>
    distribution(path, found, algorithm !== "euclidean"),
  );
  return h(
    "div.cards",
    card(
      "The learned space",
      "Rows that lie close together are alike, to this model.",
      later(space),
    ),
    card(
      "Margins",
      "How much nearer each row is to its own class than to another.",
      later(margins),
    ),
    card("How far to trust it", null, later(part("bound").then(plainBound))),
    card(
      "How the metric was learned",
      "The mean margin and the errors, step by step.",
      steps(path),
    ),
  );
}

/** Drawn only when asked for, since every step is scored afresh. */
function steps(path) {
  const drawn = () => plot(`${path}/history`, "The mean margin and the errors at each step");
  return foldedAway("Show the plot", () => later(drawn()));
}

/** A metric is `compared` with the Euclidean one, unless it is that one. */
function distribution(path, { rows, summary, baseline }, compared) {
  if (!rows) return nothing("No row has a margin: each is alone in its class.");
  const both = (format, key) => [
    h("strong", format(summary[key])),
    compared && ` (Euclidean: ${format(baseline.summary[key])})`,
  ];
  return [
    later(plot(`${path}/margins`, "The cumulative distribution of margins")),
    h(
      "small",
      "The mean is ",
      both(figure, "mean"),
      ", and ",
      both(percent, "negative_fraction"),
      " are below zero, where the nearest row is of another class.",
    ),
  ];
}

function plainBound({ delta, holdout, notes }) {
  const detail = notes.map((note) => h("p.muted", prose(note)));
  if (!holdout)
    return [
      h("p.lead", "This model has no bound, since it was not scored on one set of held-out rows."),
      detail,
    ];
  const { upper, errors, rows, guaranteed } = holdout;
  return [
    h(
      "p.lead",
      `With ${wholePercent(1 - delta)} confidence, this model is wrong on `,
      h("strong", `at most ${percent(upper)}`),
      " of new rows.",
    ),
    h(
      "p",
      `It got ${count(errors)} wrong of ${counted(rows, "row")} that it had not seen. The bound allows for luck in which rows those were, so more rows tighten it.`,
    ),
    h(
      "p",
      "It holds only while new rows are like the training rows. ",
      guaranteed
        ? "It is exact for this model."
        : "It is approximate, since the model was then trained again on all rows.",
    ),
    folded("The fine print", h("div.stack", detail)),
  ];
}
