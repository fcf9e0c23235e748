// Predicted against actual numbers.

import { svg } from "../lib/dom.js";
import { amount, compact, counted } from "../lib/format.js";
import { rowName } from "../lib/rows.js";
import { axes, chart, extent } from "./frame.js";

export function predictedAgainstActual(rows, name) {
  function draw(width, height) {
    const range = extent(rows.flatMap(({ label, prediction }) => [label, prediction]));
    const axis = (title) => ({ range, title, format: compact });
    const { x, y, marks } = axes(width, height, axis(`Actual ${name}`), axis("Predicted"));
    const dot = (row) =>
      svg(
        "circle.point.series-0",
        { cx: x(row.label), cy: y(row.prediction), r: rows.length > 300 ? 2.2 : 3.5 },
        svg("title", `${rowName(row)}: ${amount(row.label)}, predicted ${amount(row.prediction)}`),
      );
    const diagonal = `M${range.map((end) => `${x(end)} ${y(end)}`).join("L")}`;
    return [
      marks,
      svg("path.curve.baseline", { d: diagonal, "stroke-dasharray": "4 4" }),
      rows.map(dot),
    ];
  }
  return chart(`Predicted against actual, for ${counted(rows.length, "held-out row")}`, 320, draw);
}
