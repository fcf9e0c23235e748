// A model, or an alias with the model that it now serves: its heading, and one question about it.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { hasLabels, sizeOf } from "../lib/format.js";
import { action } from "../lib/notices.js";
import { heading } from "../lib/widgets.js";
import { aliasLink, removeAlias } from "./aliases.js";
import { detailsTab } from "./details.js";
import { entitiesTab } from "./entities.js";
import { jobHeading, titleOf, unfinished } from "./job.js";
import { labelsTab } from "./labels.js";
import { liveTab } from "./live.js";
import { pairsTab } from "./pairs.js";
import { predictTab } from "./predict.js";
import { qualityTab } from "./quality.js";
import { similarTab } from "./similar.js";

const isMatching = ({ task }) => task === "matching";
const TABS = {
  "": { title: "Is it any good?", show: qualityTab },
  predict: { title: "Why this answer?", show: predictTab, suits: hasLabels },
  pairs: { title: "Same or different?", show: pairsTab, suits: isMatching },
  entities: { title: "Entities", show: entitiesTab, suits: isMatching },
  similar: { title: "Similar rows", show: similarTab },
  labels: { title: "Teach it", show: labelsTab, suits: hasLabels },
  live: { title: "Is it still right?", show: liveTab },
  training: { title: "Details", show: detailsTab },
};

export async function modelPage(name, tab = "") {
  const model = await find(name);
  history.replaceState(null, "", `${model.href}${tab && `/${tab}`}`);
  const top = model.alias ? aliasHeading(model) : modelHeading(model);
  if (model.status !== "ready") return [top, unfinished("model", model)];

  const tabs = new Map(Object.entries(TABS).filter(([, { suits }]) => suits?.(model) ?? true));
  const shown = tabs.has(tab) ? tab : "";
  const cameByTab = Boolean(document.activeElement.closest(".tabs"));
  const links = [...tabs].map(([part, { title }]) => {
    const current = part === shown && { "aria-current": "page", "data-focus": cameByTab };
    return h("a", { href: `${model.href}${part && `/${part}`}`, ...current }, title);
  });
  return [top, h("nav.tabs", { "aria-label": "This model" }, links), tabs.get(shown).show(model)];
}

/**
 * The model's record, with how the page reaches it. Feedback replaces an alias's model at any
 * moment, so every request goes by `path`, and whatever is kept goes by `key`.
 */
async function find(name) {
  const [record, { aliases }] = await Promise.all([get(`models/${name}`), get("aliases")]);
  const alias = aliases.find((each) => each.alias === name);
  return {
    ...record,
    alias,
    servedAs: aliases.filter(({ model_id }) => model_id === record.id),
    scores: record.evaluation ?? record.original_evaluation,
    path: `models/${name}`,
    href: `#/${alias ? "aliases" : "models"}/${name}`,
    key: alias ? `${name} ${alias.put_etag}` : name,
  };
}

const subject = ({ data }) => [
  hasLabels(data) && h("span", "Predicts ", h("strong", data.label)),
  h("span", sizeOf(data)),
];

function modelHeading(model) {
  const version = model.made_by && h("span", "A version of ", aliasLink({ alias: model.made_by }));
  const tags = version || model.servedAs.map(aliasLink);
  return jobHeading("model", model, [tags, subject(model)], cardButton(model));
}

function aliasHeading(model) {
  const slot = h("div");
  const about = h("span.about", h("span", `An alias of “${titleOf(model)}”`), subject(model));
  const onclick = action(slot, () => removeAlias(model.alias));
  const remove = h("button.danger", { onclick }, "Remove");
  return [heading(model.alias.alias, about, cardButton(model)(slot), remove), slot];
}

/** The card needs the key, so it is fetched. Its tab opens first, or the browser would block it. */
const cardButton = (model) => (slot) => {
  async function open() {
    const tab = window.open();
    try {
      const { blob } = await get(`${model.path}/card`, {}, { accept: "text/html" });
      (tab ?? window).location.href = URL.createObjectURL(blob);
    } catch (error) {
      tab?.close();
      throw error;
    }
  }
  return model.status === "ready" && h("button", { onclick: action(slot, open) }, "Open its card");
};
