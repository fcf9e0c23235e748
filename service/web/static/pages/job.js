// What models, comparisons and batches share: progress, cancelling, failure and deletion.

import { poll, Problem, request } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { announce, fill, go, h } from "../lib/dom.js";
import { capital, moment, plural, wholePercent } from "../lib/format.js";
import { action, attempt, problem } from "../lib/notices.js";
import { badge, card, heading } from "../lib/widgets.js";
import { TRAINING } from "../lib/wording.js";

export const isActive = ({ status }) => status === "queued" || status === "running";
export const briefly = (kind) => (kind === "model" ? { view: "summary" } : {});
export const titleOf = ({ name, id }) => name || id;

const WORK = { model: "Training", comparison: "Comparing", batch: "Scoring" };

/** `facts` go beside its status. `more` makes another button, given the slot for its errors. */
export function jobHeading(kind, job, facts, more = () => null) {
  const slot = h("div");
  async function remove() {
    const question = h(
      "p",
      `“${titleOf(job)}” and its rows will be removed. This cannot be undone.`,
    );
    if (!(await ask(`Delete this ${kind}?`, "Delete", question, { dangerous: true }))) return;
    await request("DELETE", `${plural(kind)}/${job.id}`);
    announce(`The ${kind} was deleted.`);
    go(`#/${plural(kind)}`);
  }
  const status = !isActive(job) && badge(job.status);
  const about = h("span.about", status, facts, h("small", moment(job.created_at)));
  const remover = h("button.danger", { onclick: action(slot, remove) }, "Delete");
  return [heading(titleOf(job), about, more(slot), remover), slot];
}

/** What to show of a job that has no results. `back` is the address at which it was asked for. */
export function unfinished(kind, job, back = `#/new/${kind}/${job.id}`) {
  if (isActive(job)) return progress(kind, job);
  const again = h("p", h("a.button", { href: back }, "Back to your choices"));
  const why = job.error && problem(new Problem(job.error), TRAINING);
  if (why) return card("The job failed", null, why, again);
  return card("The job was cancelled", "It was stopped before it had any results.", again);
}

function progress(kind, job) {
  const path = `${plural(kind)}/${job.id}`;
  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const [stage, share, slot] = [h("span", { role: "status" }), h("span.muted"), h("div")];
  const say = (words) => stage.textContent === words || fill(stage, words); // a screen reader repeats each change

  attempt(slot, async () => {
    const onOutage = () => say("Waiting for the service to answer");
    for (
      let now = job;
      isActive(now);
      now = await poll(path, 0.5, { query: briefly(kind), onOutage })
    ) {
      say(now.status === "queued" ? "Waiting for a worker" : capital(now.progress.stage));
      fill(share, wholePercent((bar.value = now.progress.fraction)));
    }
    announce(`The ${kind}'s job has ended.`);
    go();
  });

  const cancel = h(
    "button",
    { onclick: action(slot, () => request("POST", `${path}/cancel`)) },
    "Cancel the job",
  );
  return card(
    WORK[kind],
    "You can leave this page. The job goes on.",
    h("div.spread", stage, share),
    bar,
    slot,
    h("p", cancel),
  );
}
