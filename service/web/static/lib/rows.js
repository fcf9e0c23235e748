// Training rows as people know them: by their id or their line, and with their values.

import { h } from "./dom.js";
import { amount, hasClasses } from "./format.js";
import { text } from "./table.js";

const MOST_VALUES = 12;

export const written = (value) =>
  typeof value === "number" ? amount(value) : value === null ? "–" : String(value);

/** A class that is a number is a name, and is not rounded or grouped. */
export const labelStyle = (data) => (hasClasses(data) ? String : written);

/** A line is what a spreadsheet shows. Without one, a row is counted from 1. */
export const rowName = ({ row, line, id }) =>
  [line ? `Line ${line}` : id === null && `Row ${row + 1}`, id]
    .filter((part) => part !== null && part !== false)
    .join(" · ");

/** The columns to show of each row: as many as can be read, with any text first. */
export function shownFields({ data: { features }, options }) {
  const names = features.toSorted((a, b) => (b.type === "text") - (a.type === "text"));
  const carried = (options.carry ?? []).filter((name) => typeof name === "string");
  return [...carried, ...names.map(({ name }) => name)].slice(0, MOST_VALUES);
}

export const valuesColumn = text("Values", ({ fields }) =>
  h(
    "span.cells",
    Object.entries(fields ?? {}).map(([name, value]) =>
      h("span", h("small", name), " ", written(value)),
    ),
  ),
);
