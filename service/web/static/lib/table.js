// Tables that stay short however many rows they have, and on a narrow screen stack their cells.

import { fill, h } from "./dom.js";
import { count } from "./format.js";

const MORE_AT_ONCE = 200;

export const text = (title, cell) => ({ title, cell, kind: "text" });
export const number = (title, cell) => ({ title, cell, kind: "number" });

/** A column of bars. `share` gives each item's length, from 0 to 1. */
export function bars(title, share, written) {
  const bar = (item) => h("span.bar", h("span", { style: { width: `${100 * share(item)}%` } }));
  return { title, kind: "bars", cell: (item) => h("div.measure", bar(item), written(item)) };
}

/** An element that the keyboard can scroll. */
export const scroller = (name, content) =>
  h("div.scroller", { tabindex: 0, role: "group", "aria-label": name }, content);

/** The first column names each row. Rows past `limit` are built only when they are asked for. */
export function table(name, columns, items, limit = 8) {
  const body = h("tbody");
  const more = h("button.link", { type: "button", onclick: () => extend(MORE_AT_ONCE) });
  const titles = columns.map(({ title, kind }) => h(`th.${kind}`, { scope: "col" }, title));
  const frame = scroller(
    name,
    h("table", { "aria-label": name }, h("thead", h("tr", titles)), body),
  );

  function row(item) {
    const cells = columns.map(({ title, cell, kind }, at) =>
      h(`${at ? "td" : "th"}.${kind}`, at ? { "data-title": title } : { scope: "row" }, cell(item)),
    );
    return h("tr", cells);
  }

  function extend(by) {
    body.append(...items.slice(body.rows.length, body.rows.length + by).map(row));
    const left = items.length - body.rows.length;
    if (!left && document.activeElement === more) frame.focus();
    frame.classList.toggle("long", body.rows.length > limit + 2);
    more.hidden = !left;
    fill(
      more,
      left > MORE_AT_ONCE ? `Show more (${count(left)} left)` : `Show all ${count(items.length)}`,
    );
  }

  extend(items.length <= limit + 2 ? items.length : limit); // a button to show two rows is no saving
  return h(columns.length > 3 ? "div.table.stacking" : "div.table", frame, more);
}
