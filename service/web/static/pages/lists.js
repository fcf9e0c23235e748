// The models, the comparisons and the batches, newest first.

import { get, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { algorithmName, count, errorStyle, moment, plural } from "../lib/format.js";
import { action, attempt } from "../lib/notices.js";
import { number, table, text } from "../lib/table.js";
import { badge, heading } from "../lib/widgets.js";
import { aliasLink } from "./aliases.js";
import { lowest } from "./comparison.js";
import { briefly, isActive, titleOf } from "./job.js";
import { newLink } from "./new.js";

const PAGE = 25;
const FROM_A_TABLE = "Drop a table here, with one row for each example.";
const OF_A_TABLE = [
  text(
    "Predicts",
    ({ data }) => ({ pairs: "Pairs", matching: "Entities" })[data.task] ?? data.label,
  ),
  number("Rows", ({ data }) => count(data.rows)),
];

export async function modelsPage() {
  const { aliases } = await get("aliases");
  const loss = (ofClasses, ofNumbers) => (job) => {
    const scores = job.evaluation ?? job.original_evaluation;
    return errorStyle(job.data.task)(scores?.[ofClasses] ?? scores?.[ofNumbers]);
  };
  return listing("model", {
    title: "Models",
    subtitle: "Each has learned from a table. Drop one here to train another.",
    advice: FROM_A_TABLE,
    create: newLink("model"),
    above: aliases.length > 0 && h("p.about", "In use as", aliases.slice(0, 20).map(aliasLink)),
    tags: ({ id }) => aliases.filter(({ model_id }) => model_id === id).map(aliasLink),
    figures: [
      ...OF_A_TABLE,
      number("Error", loss("error", "rmse")),
      number("Error of guessing", loss("majority_error", "baseline_rmse")),
    ],
  });
}

export const comparisonsPage = () =>
  listing("comparison", {
    title: "Comparisons",
    subtitle: "Each tries several methods on the same splits of one table.",
    advice: FROM_A_TABLE,
    create: newLink("comparison"),
    figures: [
      ...OF_A_TABLE,
      number("Lowest error", (job) => errorStyle(job.data.task)(lowest(job)[0]?.error)),
      text(
        "By",
        (job) =>
          lowest(job)
            .map(({ name }) => algorithmName(name))
            .join(", ") || "–",
      ),
    ],
  });

export const batchesPage = () =>
  listing("batch", {
    title: "Batches",
    subtitle: "Each is a large file that the workers score.",
    advice: "Open a model, and drop a file under “Why this answer?”.",
    figures: [
      text("Alias", ({ alias }) => alias ?? "–"),
      number("Rows", ({ rows }) => count(rows)),
      number("Skipped", ({ skipped_rows }) => count(skipped_rows)),
    ],
  });

async function listing(kind, { title, subtitle, advice, create, above, tags, figures }) {
  const path = plural(kind);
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
      h("span.about", h("a", { href: `#/${path}/${job.id}` }, titleOf(job)), tags?.(job)),
    ),
    ...[text("Status", ({ status }) => badge(status)), ...figures].map(live),
    number("Created", ({ created_at }) => moment(created_at)),
  ];
  const focusOn = (at) => holder.querySelectorAll("a")[at]?.focus();

  /** Adds a page, and gives the place of its first row. */
  async function load() {
    const page = await get(path, { limit: PAGE, cursor: cursor ?? undefined, ...briefly(kind) });
    const before = jobs.length;
    jobs.push(...page[path].filter(({ made_by }) => !made_by)); // an alias's page has its versions
    more.hidden = !(cursor = page.next);
    for (const { id } of jobs) redraws.set(id, []);
    fill(holder, table(title, columns, jobs, Infinity));
    watching ??= attempt(slot, watch).then(() => (watching = null));
    return cursor && jobs.length === before ? load() : before;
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
  if (jobs.length || above) {
    return [heading(title, subtitle, create), above, slot, h("div.card", holder, more)];
  }
  return [
    heading(title, subtitle),
    h("div.card.empty", h("h2", `No ${path} yet`), h("p.muted", advice), create),
  ];
}

function deletedElsewhere(error) {
  if (error.code !== "not_found") throw error;
  return { status: "deleted" };
}
