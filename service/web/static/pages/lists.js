// The models and the comparisons, newest first.

import { get, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { algorithmName, count, errorStyle, moment } from "../lib/format.js";
import { number, table, text } from "../lib/table.js";
import { action, attempt, badge, chip, heading } from "../lib/widgets.js";
import { isActive, titleOf } from "./job.js";

const PAGE = 25;

export async function modelsPage() {
  const { aliases } = await get("aliases");
  const chips = ({ id }) =>
    aliases.filter(({ model_id }) => model_id === id).map(({ alias }) => chip(alias));
  return listing("model", "Models", "Each has learned a distance from a labelled table.", chips, [
    number("Error", ({ data, evaluation: own }) => errorStyle(data)(own?.error ?? own?.rmse)),
    number("Baseline", ({ data, evaluation: own }) =>
      errorStyle(data)(own?.baseline_error ?? own?.baseline_rmse),
    ),
    text("Metric", ({ algorithm }) => algorithmName(algorithm ?? "auto")),
  ]);
}

export function comparisonsPage() {
  const best = ({ results }) =>
    results.filter(({ failure }) => !failure).sort((a, b) => a.error - b.error)[0];
  return listing(
    "comparison",
    "Comparisons",
    "Each tries several methods on the same splits of one table.",
    () => [],
    [
      number("Lowest error", (job) => errorStyle(job.data)(best(job)?.error)),
      text("By", (job) => algorithmName(best(job)?.name ?? "–")),
    ],
  );
}

async function listing(kind, title, subtitle, tags, figures) {
  const path = `${kind}s`;
  const [jobs, holder, slot] = [[], h("div"), h("div")];
  const more = h(
    "button.link",
    { onclick: action(slot, () => load().then(focusOn)) },
    "Show older ones",
  );
  const redraws = new Map(); // for each job's id, what brings its cells up to date
  let cursor, watching;

  const live = (column) => ({
    ...column,
    cell(job) {
      const span = h("span", column.cell(job));
      redraws.get(job.id).push(() => fill(span, column.cell(job)));
      return span;
    },
  });
  const columns = [
    text("Name", (job) =>
      h("span.about", h("a", { href: `#/${path}/${job.id}` }, titleOf(job)), tags(job)),
    ),
    ...[text("Status", ({ status }) => badge(status)), ...figures].map(live),
    number("Rows", ({ data }) => count(data.rows)),
    number("Classes", ({ data }) => count(data.classes.length)),
    number("Created", ({ created_at }) => moment(created_at)),
  ];
  const focusOn = (at) => holder.querySelectorAll("a")[at]?.focus();

  /** Adds a page, and gives the place of its first row. */
  async function load() {
    const page = await get(`${path}?limit=${PAGE}${cursor ? `&cursor=${cursor}` : ""}`);
    jobs.push(...page[path]);
    more.hidden = !(cursor = page.next);
    for (const { id } of jobs) redraws.set(id, []);
    fill(holder, table(title, columns, jobs, Infinity));
    watching ??= attempt(slot, watch).then(() => (watching = null));
    return jobs.length - page[path].length;
  }

  async function watch() {
    for (let active; (active = jobs.filter(isActive).reverse()).length;) {
      for (const job of active) {
        Object.assign(job, await poll(`${path}/${job.id}`, 2 / active.length));
        for (const redraw of redraws.get(job.id)) redraw();
      }
    }
  }

  await load();
  const create = h("a.button.primary", { href: `#/new/${kind}` }, `New ${kind}`);
  if (jobs.length) return [heading(title, subtitle, create), slot, h("div.card", holder, more)];
  const advice = "Start from a table with one row per example and a column of labels.";
  return [
    heading(title, subtitle),
    h("div.card.empty", h("h2", `No ${path} yet`), h("p.muted", advice), create),
  ];
}
