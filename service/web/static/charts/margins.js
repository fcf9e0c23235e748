// Cumulative distributions of margins, as in Zou et al.'s Fig. 1.

import { svg } from "../lib/dom.js";
import { figure, wholePercent } from "../lib/format.js";
import { axes, chart, COLOURS, extent, legend } from "./frame.js";

const DASHES = [null, "7 3", "2 3", "9 3 2 3"];

/** Each curve has a `name` and a `cdf`. One that is a `baseline` is grey. */
export function marginChart(curves) {
  const line = (at, d) => {
    const kind = curves[at].baseline ? "baseline" : `series-${at % COLOURS}`;
    return svg(`path.curve.${kind}`, { d, "stroke-dasharray": DASHES[at % DASHES.length] });
  };

  function draw(width, height) {
    const range = extent([0, ...curves.flatMap(({ cdf }) => cdf.margin)]);
    const { x, y, marks } = axes(
      width,
      height,
      { range, title: "Margin", format: figure },
      { range: [0, 1], title: "Rows at or below it", format: wholePercent },
    );
    const steps = ({ margin, fraction }) =>
      margin.map((value, at) => `H${x(value)}V${y(fraction[at])}`).join("");
    return [
      svg("rect.negative", {
        x: x(range[0]),
        y: y(1),
        width: x(0) - x(range[0]),
        height: y(0) - y(1),
      }),
      marks,
      curves
        .map(({ cdf }, at) => line(at, `M${x(range[0])} ${y(0)}${steps(cdf)}H${x(range[1])}`))
        .reverse(),
    ];
  }

  const names = curves.map(({ name }) => name);
  return [
    chart(`Cumulative distribution of margins: ${names.join(", ")}`, 260, draw),
    legend([
      ...names.map((name, at) => [line(at, "M-9 0H9"), name]),
      [
        svg("rect.negative", { x: -7, y: -7, width: 14, height: 14 }),
        "Nearest row is of another class",
      ],
    ]),
  ];
}
