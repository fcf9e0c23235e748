// One model: its heading, and the part of it that the address names.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { chip } from "../lib/widgets.js";
import { aliasesTab } from "./aliases.js";
import { jobHeading, unfinished } from "./job.js";
import { predictTab } from "./predict.js";
import { resultsTab } from "./results.js";
import { trainingTab } from "./training.js";

const TABS = {
  "": ["Results", resultsTab],
  predict: ["Try a row", predictTab],
  training: ["Training", trainingTab],
  aliases: ["Aliases", aliasesTab],
};

export async function modelPage(name, tab = "") {
  const [model, { aliases }] = await Promise.all([get(`models/${name}`), get("aliases")]);
  const own = aliases.filter(({ model_id }) => model_id === model.id);
  const top = jobHeading(
    "model",
    model,
    own.map(({ alias }) => chip(alias)),
  );
  if (model.status !== "ready") return [top, unfinished("model", model)];

  const cameByTab = Boolean(document.activeElement.closest(".tabs"));
  const links = Object.entries(TABS).map(([part, [title]]) => {
    const current = part === tab && { "aria-current": "page", "data-focus": cameByTab };
    return h("a", { href: `#/models/${model.id}${part && `/${part}`}`, ...current }, title);
  });
  return [top, h("nav.tabs", { "aria-label": "This model" }, links), TABS[tab][1](model, aliases)];
}
