// Scores for each value of one column, since a good total can hide a part that fails.

import { fill, h } from "../lib/dom.js";
import { control, named } from "../lib/fields.js";
import { count, hasClasses, miss, percent } from "../lib/format.js";
import { attempt, latestOnly } from "../lib/notices.js";
import { carriedBy } from "../lib/rows.js";
import { bars, number, table, text } from "../lib/table.js";
import { card, nothing } from "../lib/widgets.js";

/** `ask` gives, for a column, a report with its `segments`. */
export function segmentsCard(model, about, ask) {
  const { data, scores } = model;
  const features = data.features.filter(({ type }) => type !== "text").map(({ name }) => name);
  const unset = h("option", { value: "" }, "Choose a column");
  const by = h(
    "select",
    { name: "by" },
    unset,
    named([...features, ...carriedBy(model), data.label]),
  );
  const [slot, latest] = [h("div.stack"), latestOnly(ask)];
  by.addEventListener("change", () => {
    fill(slot, by.value && nothing("Loading…"));
    const show = async () => fill(slot, listed((await latest(by.value)).segments));
    if (by.value) attempt(slot, show);
  });

  function listed(segments) {
    if (!segments.length) return nothing("No scored row is kept.");
    const [loss, title, style] = hasClasses(data)
      ? ["error", "Wrong", percent]
      : ["rmse", "RMSE", miss];
    const worst = Math.max(...segments.map((each) => each[loss])) || 1;
    const positive = scores?.positive ?? "the class of interest";
    const further = {
      recall: number(`Found of ${positive}`, ({ recall }) => percent(recall)),
      bias: number("Too high by", ({ bias }) => miss(bias)),
    };
    const columns = [
      text(by.value, ({ value }) => (value === null ? "(blank)" : String(value))),
      number("Rows", ({ rows }) => count(rows)),
      bars(
        title,
        (each) => each[loss] / worst,
        (each) => style(each[loss]),
      ),
      ...Object.keys(further)
        .filter((key) => key in segments[0])
        .map((key) => further[key]),
    ];
    return table("Segments", columns, segments, 12);
  }
  return card("Where it does worse", about, h("div.inline", control(by)), slot);
}
