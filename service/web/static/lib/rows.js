// A model's rows as people know them: by their id or their line, and with the values that matter.

import { get } from "./api.js";
import { h } from "./dom.js";
import { amount, hasClasses, hasLabels } from "./format.js";
import { text } from "./table.js";

const MOST_VALUES = 8;
export const WIDEST_MEASURED = 200; // features; each is shuffled and predicted again

export const written = (value) =>
  typeof value === "number" ? amount(value) : value === null ? "–" : String(value);

/** A class that is a number is a name, and is not rounded or grouped. */
export const labelStyle = (data) => (hasClasses(data) ? String : written);

/** Given its model's `data`, a row that came after training says so. */
export function rowName({ row, line, id }, { first_added_row: firstAdded } = {}) {
  const hasId = id !== null && id !== undefined;
  let place = line ? `Line ${line}` : !hasId && `Row ${row + 1}`;
  if (firstAdded && row >= firstAdded) {
    place = hasId ? "Added later" : `Added later, no. ${row - firstAdded + 1}`;
  }
  return [place, hasId && String(id)].filter(Boolean).join(" · ");
}

export const rowColumn = ({ data }) => text("Row", (row) => rowName(row, data));

export const carriedBy = ({ options }) =>
  (options.carry ?? []).filter((name) => typeof name === "string");

export const featuresOf = ({ data }) => data.features.map(({ name }) => name);

/** The columns to show of each row: any carried ones, any text, and those that matter most. */
export async function shownFields(model) {
  const { features } = model.data;
  const isWorthMeasuring = features.length > MOST_VALUES && features.length <= WIDEST_MEASURED;
  const measured = isWorthMeasuring && hasLabels(model) && model.scores;
  const { columns } = measured ? await get(`${model.path}/importance`) : { columns: features };
  const ranked = [...features.filter(({ type }) => type === "text"), ...columns];
  const names = [...new Set(ranked.map(({ name }) => name))];
  return [...carriedBy(model), ...names.slice(0, MOST_VALUES)];
}

export const cells = (fields) =>
  h(
    "span.cells",
    Object.entries(fields ?? {}).map(([name, value]) =>
      h("span", h("small", name), " ", written(value)),
    ),
  );

export const valuesColumn = text("Values", ({ fields }) => cells(fields));
