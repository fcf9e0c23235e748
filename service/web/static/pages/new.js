// Starting a job: a table, its options, and the button.

import { fill, go, h } from "../lib/dom.js";
import { checkbox, control, field, folded, numberInput, select, valuesIn } from "../lib/fields.js";
import { sending, stem } from "../lib/files.js";
import { ALGORITHMS, CLASSIFIERS } from "../lib/format.js";
import { action, problem } from "../lib/notices.js";
import { card, heading } from "../lib/widgets.js";
import { source } from "./source.js";

const SCALINGS = {
  range: "Range",
  standard: "Standard",
  uniform: "Uniform",
  rank: "Rank",
  none: "None",
};
const COMPARED = ["euclidean", "simba", "lmnn", "frobmetric"];
const SHARE = { min: 0, max: 0.99, step: "any" };

const drafts = new Map(); // each kind's page as it was left, so that Back or a failure loses nothing

export function newPage(kind) {
  if (!drafts.has(kind)) drafts.set(kind, kind === "model" ? newModel() : newComparison());
  return drafts.get(kind);
}

/** A link to a page with nothing chosen yet. */
export const newLink = (kind) =>
  h(
    "a.button.primary",
    { href: `#/new/${kind}`, onclick: () => drafts.delete(kind) },
    `New ${kind}`,
  );

function newModel() {
  const { auto, ...algorithms } = ALGORITHMS;
  const usual = [control(numberInput("holdout", "0.2", SHARE), "These rows score the model.")];
  const further = [
    control(select("algorithm", auto, algorithms), "Auto tries several, and keeps the best."),
    control(select("trend", "Near rows and a trend", { none: "Near rows alone" })),
    control(select("text_model", "Default", { none: "None: words and letters alone" })),
    control(select("classifier", "Default", CLASSIFIERS)),
    control(numberInput("k", "Default", { min: 1 })),
    control(select("scaling", "Auto", SCALINGS)),
    control(numberInput("pca", "All", { min: 1 })),
    control(numberInput("cv", "None", { min: 2 }), "Scores every row of a small table."),
    control(select("refit", "Yes", { false: "No" }), "With No, the bound is exact."),
    control(select("class_weight", "None", { balanced: "Balanced" })),
    control(numberInput("time_budget", "Default", { min: 0, step: "any" })),
    control(numberInput("seed", "0", { min: 0 })),
  ];
  return [
    heading(
      "New model",
      "Learn from a table with one row for each example, and a column to predict.",
    ),
    jobForm("models", "Train", usual, folded("More options", h("div.fields", further))),
  ];
}

function newComparison() {
  const boxes = Object.entries(ALGORITHMS).map(([value, name]) =>
    checkbox(name, { value, checked: COMPARED.includes(value) }),
  );
  const methods = h("fieldset", h("legend", "Methods"), h("div.checks", boxes));
  const usual = [
    control(numberInput("repeats", "10", { min: 1, max: 100 })),
    control(numberInput("test_size", "0.3", SHARE)),
  ];
  const ticked = () => ({
    methods: [...methods.querySelectorAll(":checked")].map(({ value }) => value),
  });
  return [
    heading(
      "New comparison",
      "Try several methods on the same splits, and see which differences are real.",
    ),
    jobForm("comparisons", "Compare", usual, methods, ticked),
  ];
}

function jobForm(path, verb, usual, further, furtherOptions = () => ({})) {
  const [name, slot] = [h("input", { name: "name", maxlength: 1000 }), h("div")];
  const button = h("p", h("button.primary", verb));
  const form = h("form.stack", h("div.fields", field("Name", name), usual), further, slot, button);
  const last = card(`3. ${verb}`, null, form);
  const table = source((file) => {
    name.defaultValue = stem(file.name); // which gives way to a typed name
    fill(slot);
    last.hidden = false;
  });

  /** The upload goes on under other pages, where a banner says how it stands. */
  async function start() {
    const banner = document.querySelector("#banner");
    const warn = (event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    try {
      const options = { ...valuesIn(form), ...furtherOptions() };
      const { id } = await table.send(path, options, sending(banner, "Checking the file…"));
      const href = `#/${path}/${id}`;
      fill(
        banner,
        !form.isConnected && h("a", { href, onclick: () => fill(banner) }, "Your job has started."),
      );
      if (form.isConnected) go(href);
    } catch (error) {
      fill(banner, !form.isConnected && problem(error));
      throw error;
    } finally {
      removeEventListener("beforeunload", warn);
    }
  }

  last.hidden = true;
  form.addEventListener("submit", action(slot, start));
  form.addEventListener(
    "invalid",
    ({ target }) => target.closest("details")?.setAttribute("open", ""),
    true,
  );
  return [table.elements, last];
}
