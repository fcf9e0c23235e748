// The rows in the learned space. Classes differ in shape as well as in colour.

import { fill, h, svg } from "../lib/dom.js";
import { field, options } from "../lib/fields.js";
import { count, counted, figure, wholePercent } from "../lib/format.js";
import { rowName } from "../lib/rows.js";
import { axes, chart, COLOURS, extent, legend, plotArea } from "./frame.js";

const CIRCLE = "M-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0-7.2 0";
const SHAPES = [
  CIRCLE,
  "M0-4.4 4.2 3.2H-4.2Z",
  "M-3.2-3.2H3.2V3.2H-3.2Z",
  "M0-4.6 4.6 0 0 4.6-4.6 0Z",
  "M0 4.4 4.2-3.2H-4.2Z",
];
const FEW = 5;

export function scatter(projection, classes) {
  const labels = classes.map(({ label }) => label);
  if (labels.length <= FEW) return plot(projection, labels, 0);

  const [title, usual] =
    labels.length <= COLOURS
      ? ["Every class", classes]
      : [`The ${FEW} largest classes`, classes.toSorted((a, b) => b.rows - a.rows).slice(0, FEW)];
  const choices = [["", title], ...labels.map((label, at) => [at, String(label)])];
  const picker = h("select", { onchange: show }, options(choices));
  const slot = h("div.stack");
  function show() {
    const marked = picker.value ? [labels[picker.value]] : usual.map(({ label }) => label);
    fill(slot, plot(projection, marked, labels.length - marked.length));
  }
  show();
  return [h("div.inline", field("Highlight", picker)), slot];
}

/** The mark of the class at this place among those marked, or with -1, of any other. */
function mark(place, attributes, ...children) {
  const [kind, d] =
    place < 0 ? ["other", CIRCLE] : [`series-${place}`, SHAPES[place % SHAPES.length]];
  return svg(`path.point.${kind}`, { d, ...attributes }, children);
}

function plot({ points, explained, rows }, marked, others) {
  const placed = points.map((point) => ({ ...point, place: marked.indexOf(point.label) }));
  placed.sort((a, b) => (a.place >= 0) - (b.place >= 0)); // grey goes underneath

  function draw(width, height) {
    const [across, up] = equalUnits(
      [extent(points.map(({ x }) => x)), extent(points.map(({ y }) => y))],
      plotArea(width, height),
    );
    const axis = (range, at) => ({
      range,
      format: figure,
      title: `Axis ${at + 1} (${wholePercent(explained[at])} of the variance)`,
    });
    const { x, y, marks } = axes(width, height, axis(across, 0), axis(up, 1));
    const dots = placed.map((point) => {
      const size = point.place < 0 || (!others && points.length > 600) ? 0.7 : 1;
      const transform = `translate(${x(point.x)} ${y(point.y)}) scale(${size})`;
      return mark(point.place, { transform }, svg("title", `${rowName(point)}: ${point.label}`));
    });
    return [marks, dots];
  }

  const entries = marked.map((label, place) => [mark(place, {}), String(label)]);
  return [
    chart(
      `${counted(points.length, "row")} on the two principal axes of the learned space`,
      300,
      draw,
    ),
    legend(others ? [...entries, [mark(-1, {}), `${count(others)} other classes`]] : entries),
    points.length < rows &&
      h("small", `A random ${count(points.length)} of the ${count(rows)} rows.`),
  ];
}

/** Widen one range until a unit is as long on both axes: distance is what the picture is for. */
function equalUnits(ranges, lengths) {
  const unit = Math.max(...ranges.map(([low, high], at) => (high - low) / lengths[at]));
  return ranges.map(([low, high], at) =>
    [-1, 1].map((side) => (low + high + side * unit * lengths[at]) / 2),
  );
}
