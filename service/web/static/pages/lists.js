// The models and the comparisons, newest first.

import { get, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { algorithmName, count, errorStyle, figure, moment, percent } from "../lib/format.js";
import { action, attempt } from "../lib/notices.js";
import { number, table, text } from "../lib/table.js";
import { badge, chip, heading } from "../lib/widgets.js";
import { lowest } from "./comparison.js";
import { briefly, isActive, titleOf } from "./job.js";
import { newLink } from "./new.js";

const PAGE = 25;

export async function modelsPage() {
  const { aliases } = await get("aliases");
  const chips = ({ id }) =>
    aliases.filter(({ model_id }) => model_id === id).map(({ alias }) => chip(alias));
  const shown = ({ task }) => (task === "regression" ? figure : percent);
  return listing("model", "Models", "Each has learned from a labelled table.", chips, [
    number("Error", ({ data, evaluation: own }) => shown(data)(own?.error ?? own?.rmse)),
    number("Error of guessing", ({ data, evaluation: own }) =>
      shown(data)(own?.majority_error ?? own?.baseline_rmse),
    ),
  ]);
}

export function comparisonsPage() {
  return listing(
    "comparison",
    "Comparisons",
    "Each tries several methods on the same splits of one table.",
    () => [],
    [
      number("Lowest error", (job) => errorStyle(job.data)(lowest(job)[0]?.error)),
      text(
        "By",
        (job) =>
          lowest(job)
            .map(({ name }) => algorithmName(name))
            .join(", ") || "–",
      ),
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
    text("Predicts", ({ data }) => ({ pairs: "Pairs", matching: "Entities" })[data.task] ?? data.label),
    ...[text("Status", ({ status }) => badge(status)), ...figures].map(live),
    number("Rows", ({ data }) => count(data.rows)),
    number("Created", ({ created_at }) => moment(created_at)),
  ];
  const focusOn = (at) => holder.querySelectorAll("a")[at]?.focus();

  /** Adds a page, and gives the place of its first row. */
  async function load() {
    const page = await get(path, { limit: PAGE, cursor: cursor ?? undefined, ...briefly(kind) });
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
        const asked = poll(`${path}/${job.id}`, 2 / active.length, { query: briefly(kind) });
        Object.assign(job, await asked.catch(deletedElsewhere));
        for (const redraw of redraws.get(job.id)) redraw();
      }
    }
  }

  await load();
  const create = newLink(kind);
  if (jobs.length) return [heading(title, subtitle, create), slot, h("div.card", holder, more)];
  const advice = "Start from a table with one row per example and a column of labels.";
  return [
    heading(title, subtitle),
    h("div.card.empty", h("h2", `No ${path} yet`), h("p.muted", advice), create),
  ];
}

function deletedElsewhere(error) {
  if (error.code !== "not_found") throw error;
  return { status: "deleted" };
}
