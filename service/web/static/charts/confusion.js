// The confusion matrix: counts where they fit, and otherwise a map with its worst cells listed.

import { h, svg } from "../lib/dom.js";
import { count, percent } from "../lib/format.js";
import { number, scroller, table, text } from "../lib/table.js";
import { nothing } from "../lib/widgets.js";
import { legend } from "./frame.js";

const MOST_WRITTEN = 12;
const MOST_LETTERS = 27; // across the top

export function confusionMatrix({ classes, confusion_cells: counts, per_class: scores }) {
  const names = classes.map(String);
  const cells = counts.map(([truth, guess, rows]) => {
    const kind = truth === guess ? "right" : "wrong";
    return { truth, guess, rows, kind, share: rows / scores[truth].rows };
  });
  if (names.length > MOST_WRITTEN) return [mapped(names, cells), mistakes(names, cells)];
  return written(
    names,
    (i, j) => cells.find(({ truth, guess }) => truth === i && guess === j) ?? {},
  );
}

function written(names, cell) {
  function shaded({ rows, share, kind }) {
    if (!rows) return h("td.none", "0");
    return h(
      `td.${kind}`,
      { style: { backgroundColor: `rgb(var(--${kind}) / ${0.14 + 0.36 * share})` } },
      count(rows),
    );
  }
  // Names too long to head a column are numbered, so that none is ever cut.
  const numbered = names.length * Math.max(...names.map(({ length }) => length)) > MOST_LETTERS;
  const across = (name, at) =>
    h("th", { scope: "col", "aria-label": name }, numbered ? `${at + 1}` : name);
  const down = (name, at) => h("th", { scope: "row" }, name, numbered && h("small", ` ${at + 1}`));
  const matrix = h(
    `table.matrix${names.length > 4 ? ".dense" : ""}`,
    { "aria-label": "Confusion matrix" },
    h(
      "thead",
      h("tr", h("td"), h("th.axis", { colspan: names.length, scope: "colgroup" }, "Predicted as")),
      h("tr", h("th.axis", { scope: "col" }, "True class"), names.map(across)),
    ),
    h(
      "tbody",
      names.map((name, truth) =>
        h(
          "tr",
          down(name, truth),
          names.map((_, guess) => shaded(cell(truth, guess))),
        ),
      ),
    ),
  );
  return scroller("Confusion matrix", matrix);
}

function mapped(names, cells) {
  const side = Math.max(1, names.length / 100); // a cell never shrinks out of sight
  const squares = cells.map(({ truth, guess, rows, share, kind }) =>
    svg(
      `rect.${kind}`,
      { x: guess, y: truth, width: side, height: side, opacity: 0.45 + 0.55 * share },
      svg("title", `${names[truth]} predicted as ${names[guess]}: ${count(rows)}`),
    ),
  );
  const description = `Confusion matrix of ${count(names.length)} classes. Its commonest mistakes follow.`;
  const map = svg(
    "svg.map",
    { viewBox: `0 0 ${names.length} ${names.length}`, role: "img", "aria-label": description },
    squares,
  );
  const key = (kind, name) => [svg(`rect.${kind}`, { x: -5, y: -5, width: 10, height: 10 }), name];
  const guide = h(
    "small",
    `${count(names.length)} classes: the true one runs down, and the predicted one across.`,
  );
  return h(
    "div.mapped",
    map,
    h("div.stack", legend([key("right", "Right"), key("wrong", "Wrong")]), guide),
  );
}

function mistakes(names, cells) {
  const wrong = cells
    .filter(({ kind }) => kind === "wrong")
    .sort((a, b) => b.rows - a.rows || b.share - a.share);
  if (!wrong.length) return nothing("No held-out row was predicted wrongly.");
  const columns = [
    text("True class", ({ truth }) => names[truth]),
    text("Predicted as", ({ guess }) => names[guess]),
    number("Rows", ({ rows }) => count(rows)),
    number("Of class", ({ share }) => percent(share)),
  ];
  return table("Commonest mistakes", columns, wrong, 4);
}
