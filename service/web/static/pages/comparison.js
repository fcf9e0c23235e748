// One comparison: each method's error, and which differences are more than luck.

import { plot } from "../charts/plot.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { algorithmName, counted, errorStyle, fixed, seconds, sizeOf } from "../lib/format.js";
import { later, warnings } from "../lib/notices.js";
import { bars, number, table, text } from "../lib/table.js";
import { card, nothing } from "../lib/widgets.js";
import { TRAINING } from "../lib/wording.js";
import { jobHeading, unfinished } from "./job.js";

const SIGNIFICANT = 0.05;
const TESTS = {
  corrected_t: "Nadeau and Bengio's corrected t-test",
  mcnemar: "McNemar's test",
  paired_t: "the paired t-test",
};

export async function comparisonPage(id) {
  const job = await get(`comparisons/${id}`);
  const top = jobHeading("comparison", job, h("span", sizeOf(job.data)));
  if (job.status !== "ready") return [top, unfinished("comparison", job)];

  const shown = errorStyle(job.data.task);
  const ranked = job.results.filter(({ failure }) => !failure).sort((a, b) => a.error - b.error);
  const failures = job.results.filter(({ failure }) => failure);
  const hasMargins = ranked.some(({ cdf }) => cdf?.margin.length);
  return [
    top,
    warnings(job.warnings, TRAINING),
    job.warnings.length > 0 && h("a", { href: `#/new/comparison/${id}` }, "Back to your choices"),
    warnings(
      failures.map(({ name, failure }) => ({
        detail: `${algorithmName(name)} failed: ${failure}`,
      })),
    ),
    ranked.length > 0 && errors(job, ranked, shown),
    h(
      "div.cards",
      card(
        "Is the difference real?",
        `By ${TESTS[job.test]}, adjusted for the number of pairs.`,
        differences(job.pairs, shown),
      ),
      card(
        "Splits and margins",
        "The error on each split, and how much nearer each row is to its own class than to another.",
        hasMargins
          ? later(
              plot(`comparisons/${id}`, "Each method's errors, and its distribution of margins"),
            )
          : nothing("No row has a margin."),
      ),
    ),
  ];
}

/** The methods with the lowest error: several, where they read the same. */
export function lowest({ results, data }) {
  const ranked = results.filter(({ failure }) => !failure).sort((a, b) => a.error - b.error);
  return ranked.filter(
    ({ error }) => errorStyle(data.task)(error) === errorStyle(data.task)(ranked[0].error),
  );
}

function errors(job, ranked, shown) {
  const [{ pairs, data }, leaders] = [job, lowest(job).map(({ name }) => algorithmName(name))];
  const [best, worst] = [ranked[0], ranked.at(-1)];
  const beaten = pairs.filter(
    ({ a, b, p_value }) => [a, b].includes(best.name) && p_value < SIGNIFICANT,
  ).length;
  const lead = beaten
    ? ` It is clearly better than ${counted(beaten, "other method")}.`
    : " No difference from another method is large enough to rule out luck.";
  const columns = [
    text("Method", ({ name }) => algorithmName(name)),
    bars(
      "Mean error",
      ({ error }) => error / (worst.error || 1),
      ({ error }) => shown(error),
    ),
    number("Deviation", ({ error_std }) => `± ${shown(error_std)}`),
    number("Mean margin", ({ mean_margin }) => fixed(mean_margin)),
    number("Time to train", ({ train_seconds }) => seconds(train_seconds)),
  ];
  return card(
    "Errors",
    `In predicting ${data.label}, over ${counted(best.errors.length, "split")} that are the same for every method.`,
    h(
      "p.lead",
      h("strong", new Intl.ListFormat("en").format(leaders)),
      ` ${leaders.length > 1 ? "tie for" : "has"} the lowest error, ${shown(best.error)}.`,
      pairs.length > 0 && leaders.length === 1 && lead,
    ),
    table("Errors", columns, ranked, 20),
  );
}

function differences(pairs, shown) {
  if (!pairs.length) return nothing("A difference needs two methods.");
  const ties = ({ difference }) => shown(Math.abs(difference)) === shown(0);
  function outcome(pair) {
    const [lower, higher] = (pair.difference > 0 ? [pair.b, pair.a] : [pair.a, pair.b]).map(
      algorithmName,
    );
    return `${lower} ${ties(pair) ? "ties with" : "is ahead of"} ${higher}`;
  }
  const columns = [
    text("Pair", outcome),
    number("By", (pair) => (ties(pair) ? "–" : shown(Math.abs(pair.difference)))),
    number("p", ({ p_value }) => (p_value < 0.001 ? "< 0.001" : fixed(p_value))),
    text("Verdict", (pair) =>
      ties(pair)
        ? "A tie"
        : pair.p_value < SIGNIFICANT
          ? h("strong", "Likely real")
          : "May be luck",
    ),
  ];
  return table(
    "Differences",
    columns,
    pairs.toSorted((a, b) => a.p_value - b.p_value),
  );
}
