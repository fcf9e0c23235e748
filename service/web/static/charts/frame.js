// What every chart shares: its size, its axes and its legend.

import { fill, h, svg } from "../lib/dom.js";

export const COLOURS = 10; // the style sheet's series; no more could be told apart
const INSET = { top: 10, right: 30, bottom: 42, left: 54 };

/** Drawn at its real width, and again when that changes, so that text keeps its size. */
export function chart(description, height, draw) {
  const image = svg("svg.chart", { role: "img", "aria-label": description, height });
  const holder = h("div", image);
  let drawn;
  new ResizeObserver(
    ([
      {
        contentRect: { width },
      },
    ]) => {
      if (width && width !== drawn) fill(image, draw((drawn = width), height));
    },
  ).observe(holder);
  return holder;
}

export function scale([low, high], [from, to]) {
  return (value) => from + ((value - low) / (high - low)) * (to - from);
}

/** The range of some values, with room around them. */
export function extent(values, room = 0.04) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const extra = (high - low) * room || Math.abs(high) || 1;
  return [low - extra, high + extra];
}

/** Round values within a range: at most about `most` of them. */
function ticks([low, high], most) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 2.5, 5, 10].map((each) => each * power).find((each) => each >= rough);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step + 1e-9) - first + 1 },
    (_, at) => (first + at) * step,
  );
}

export const plotArea = (width, height) => [
  width - INSET.left - INSET.right,
  height - INSET.top - INSET.bottom,
];

/** Each axis has a `range`, a `title` and a `format`. Gives the two scales, and the marks to draw. */
export function axes(width, height, across, up) {
  const [left, right, top, bottom] = [
    INSET.left,
    width - INSET.right,
    INSET.top,
    height - INSET.bottom,
  ];
  const [x, y] = [scale(across.range, [left, right]), scale(up.range, [bottom, top])];
  const marks = [
    ticks(across.range, width / (across.spacing ?? 80)).map((tick) => [
      svg("line.rule", { x1: x(tick), x2: x(tick), y1: top, y2: bottom }),
      svg("text.middle", { x: x(tick), y: bottom + 17 }, across.format(tick)),
    ]),
    ticks(up.range, 5).map((tick) => [
      svg("line.rule", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text.end", { x: left - 6, y: y(tick) + 4 }, up.format(tick)),
    ]),
    svg("text.middle", { x: (left + right) / 2, y: height - 4 }, across.title),
    svg("text.middle", { transform: `translate(10 ${(top + bottom) / 2}) rotate(-90)` }, up.title),
  ];
  return { x, y, marks };
}

/** `entries` are [mark, text] pairs, with each mark drawn around (0, 0). */
export function legend(entries) {
  const swatch = (mark) =>
    svg("svg", { viewBox: "-9 -7 18 14", width: 18, height: 14, "aria-hidden": "true" }, mark);
  return h(
    "ul.legend",
    entries.map(([mark, text]) => h("li", swatch(mark), h("span", text))),
  );
}
