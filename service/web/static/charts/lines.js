// Predicted against actual numbers, and figures that are drawn as lines.

import { svg } from "../lib/dom.js";
import { amount, compact, counted } from "../lib/format.js";
import { rowName } from "../lib/rows.js";
import { axes, chart, extent, legend } from "./frame.js";

const DASHES = [null, "7 3"];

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

/** Each of `lines` has a `name` and [x, y] `points`. A `marker` is an x to draw a rule at. */
export function lineChart(description, across, up, lines, marker) {
  const path = (at, d) => svg(`path.curve.series-${at}`, { d, "stroke-dasharray": DASHES[at] });
  function draw(width, height) {
    const { x, y, marks } = axes(width, height, across, up);
    const through = (points) => `M${points.map(([a, b]) => `${x(a)} ${y(b)}`).join("L")}`;
    const rule = marker !== undefined && through(up.range.map((end) => [marker, end]));
    return [
      marks,
      lines.map(({ points }, at) => path(at, through(points))),
      rule && svg("path.curve.series-4", { d: rule }),
    ];
  }
  return [
    chart(description, 220, draw),
    lines.length > 1 && legend(lines.map(({ name }, at) => [path(at, "M-9 0H9"), name])),
  ];
}
