// What models and comparisons share: progress, cancelling, failure and deletion.

import { poll, Problem, request } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { announce, fill, go, h } from "../lib/dom.js";
import { capital, hasLabels, moment, sizeOf, wholePercent } from "../lib/format.js";
import { action, attempt, problem } from "../lib/notices.js";
import { badge, card, heading } from "../lib/widgets.js";

export const isActive = ({ status }) => status === "queued" || status === "running";
export const briefly = (kind) => (kind === "model" ? { view: "summary" } : {});
export const titleOf = ({ name, id }) => name || id;

/** `kind` is "model" or "comparison", and `tags` go beside its status. */
export function jobHeading(kind, job, tags = []) {
  const slot = h("div");
  async function remove() {
    const question = h(
      "p",
      `“${titleOf(job)}” and its rows will be removed. This cannot be undone.`,
    );
    if (!(await ask(`Delete this ${kind}?`, "Delete", question, { dangerous: true }))) return;
    await request("DELETE", `${kind}s/${job.id}`);
    announce(`The ${kind} was deleted.`);
    go(`#/${kind}s`);
  }
  const about = h(
    "span.about",
    !isActive(job) && badge(job.status),
    tags,
    hasLabels(job.data) && h("span", "Predicts ", h("strong", job.data.label)),
    h("span", sizeOf(job.data)),
    h("small", moment(job.created_at)),
  );
  return [
    heading(titleOf(job), about, h("button.danger", { onclick: action(slot, remove) }, "Delete")),
    slot,
  ];
}

/** What to show of a job that has no results. */
export function unfinished(kind, job) {
  if (isActive(job)) return progress(kind, job);
  const again = h("p", h("a.button", { href: `#/new/${kind}` }, "Back to your choices"));
  if (job.error) return card("The job failed", null, problem(new Problem(job.error)), again);
  return card("The job was cancelled", "It was stopped before it had any results.", again);
}

function progress(kind, job) {
  const path = `${kind}s/${job.id}`;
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
  const title = kind === "model" ? "Training" : "Comparing";
  return card(
    title,
    "You can leave this page. The job goes on.",
    h("div.spread", stage, share),
    bar,
    slot,
    h("p", cancel),
  );
}
