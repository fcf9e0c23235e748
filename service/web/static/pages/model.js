// One model: its heading, and the question about it that the address names.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { hasLabels } from "../lib/format.js";
import { chip } from "../lib/widgets.js";
import { detailsTab } from "./details.js";
import { jobHeading, unfinished } from "./job.js";
import { labelsTab } from "./labels.js";
import { liveTab } from "./live.js";
import { predictTab } from "./predict.js";
import { qualityTab } from "./quality.js";
import { similarTab } from "./similar.js";

const TABS = {
  "": { title: "Is it any good?", show: qualityTab },
  predict: { title: "Why this answer?", show: predictTab, needsLabels: true },
  similar: { title: "Similar rows", show: similarTab },
  labels: { title: "Which labels are wrong?", show: labelsTab, needsLabels: true },
  aliases: { title: "Is it still right?", show: liveTab },
  training: { title: "Details", show: detailsTab },
};

export async function modelPage(name, tab = "") {
  const asked = [get(`models/${name}`), get("aliases")];
  const [model, { aliases }] = await Promise.all(asked);
  const tags = aliases
    .filter(({ model_id }) => model_id === model.id)
    .map(({ alias }) => chip(alias));
  const top = jobHeading("model", model, tags);
  if (model.status !== "ready") return [top, unfinished("model", model)];

  const tabs = new Map(
    Object.entries(TABS).filter(([, { needsLabels }]) => !needsLabels || hasLabels(model)),
  );
  const [shown, cameByTab] = [
    tabs.has(tab) ? tab : "",
    Boolean(document.activeElement.closest(".tabs")),
  ];
  const links = [...tabs].map(([part, { title }]) => {
    const current = part === shown && { "aria-current": "page", "data-focus": cameByTab };
    return h("a", { href: `#/models/${model.id}${part && `/${part}`}`, ...current }, title);
  });
  const content = tabs.get(shown).show(model, aliases);
  return [top, h("nav.tabs", { "aria-label": "This model" }, links), content];
}
