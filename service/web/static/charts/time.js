// What was predicted for the held-out rows, beside the truth, over time.

import { svg } from "../lib/dom.js";
import { compact, wholePercent } from "../lib/format.js";
import { axes, chart, extent, legend } from "./frame.js";

const MOST_POINTS = 40;
const DAY = 86_400_000;

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Of a number, its mean. Of classes, the share of the rows that are `positive`. */
export function overTime(rows, { label, time_column: column }, positive) {
  const isDated = rows.some(({ time }) => typeof time === "string");
  const when = ({ time }) =>
    isDated ? Date.parse(`${time}${time.includes("T") ? "Z" : ""}`) : time;
  const measure = (value) => (positive === undefined ? value : Number(value === positive));
  const timed = rows.filter(({ time }) => time !== null);
  const points = periods(timed, when, positive === undefined ? 3 : 15).map((period) => ({
    at: mean(period.map(when)),
    truth: mean(period.map((row) => measure(row.label))),
    prediction: mean(period.map((row) => measure(row.prediction))),
  }));
  const range = extent(points.map(({ at }) => at));
  const across = {
    range,
    title: column,
    format: isDated ? dateStyle(range) : String,
    spacing: 110,
  };
  const up = {
    range: extent(points.flatMap(({ truth, prediction }) => [truth, prediction])),
    title: positive === undefined ? label : `Share of “${positive}”`,
    format: positive === undefined ? compact : wholePercent,
  };

  function draw(width, height) {
    const { x, y, marks } = axes(width, height, across, up);
    const line = (key, style) => [
      svg(`path.curve.${style}`, {
        d: `M${points.map((p) => `${x(p.at)} ${y(p[key])}`).join("L")}`,
      }),
      points.map((p) => svg(`circle.point.${style}`, { cx: x(p.at), cy: y(p[key]), r: 2.5 })),
    ];
    return [marks, line("truth", "series-4"), line("prediction", "series-1")];
  }
  const key = (style, name) => [svg(`path.curve.${style}`, { d: "M-9 0H9" }), name];
  return [
    chart(`The predictions and the truth, by ${column}`, 280, draw),
    legend([key("series-4", "The truth"), key("series-1", "Predicted")]),
  ];
}

/** Runs of about as many rows each, in order. None parts the rows of one moment. */
function periods(rows, when, fewest) {
  const size = Math.max(fewest, rows.length / MOST_POINTS);
  const runs = [];
  for (const row of rows.toSorted((a, b) => when(a) - when(b))) {
    const last = runs.at(-1);
    if (last && (last.length < size || when(last.at(-1)) === when(row))) last.push(row);
    else runs.push([row]);
  }
  if (runs.length > 2 && runs.at(-1).length < size / 2) runs.at(-2).push(...runs.pop());
  return runs;
}

function dateStyle([first, last]) {
  const days = (last - first) / DAY;
  const short =
    days > 3 ? { day: "numeric", year: "2-digit" } : { day: "numeric", hour: "numeric" };
  const parts = days > 300 ? { year: "numeric" } : short;
  return new Intl.DateTimeFormat("en", { month: "short", ...parts, timeZone: "UTC" }).format;
}
