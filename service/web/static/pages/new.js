// Starting a job: a table, its options, and the button.

import { go, h } from "../lib/dom.js";
import { checkbox, field, folded, numberInput, select, valuesIn } from "../lib/fields.js";
import { ALGORITHMS, CLASSIFIERS } from "../lib/format.js";
import { action, card, heading } from "../lib/widgets.js";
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

export function newModelPage() {
  const { auto, ...algorithms } = ALGORITHMS;
  const usual = [
    field(
      "Metric",
      select("algorithm", auto, algorithms),
      "Auto tries several, and keeps the best.",
    ),
    field("Share held out", numberInput("holdout", "0.2", SHARE), "These rows score the model."),
  ];
  const further = [
    field("Classifier", select("classifier", "Default", CLASSIFIERS)),
    field("Neighbours (k)", numberInput("k", "Default", { min: 1 })),
    field("Scaling", select("scaling", "Auto", SCALINGS)),
    field("Principal components", numberInput("pca", "All", { min: 1 })),
    field("Folds", numberInput("cv", "None", { min: 2 }), "Scores every row of a small table."),
    field(
      "Train again on all rows",
      select("refit", "Yes", { false: "No" }),
      "With No, the bound is exact.",
    ),
    field("Class weights", select("class_weight", "None", { balanced: "Balanced" })),
    field("Time budget in seconds", numberInput("time_budget", "Default", { min: 0, step: "any" })),
    field("Seed", numberInput("seed", "0", { min: 0 })),
  ];
  return [
    heading(
      "New model",
      "Learn a distance from a labelled table, and answer by nearest neighbours.",
    ),
    jobForm("models", "Train", usual, folded("More options", h("div.fields", further))),
  ];
}

export function newComparisonPage() {
  const boxes = Object.entries(ALGORITHMS).map(([value, name]) =>
    checkbox(name, { value, checked: COMPARED.includes(value) }),
  );
  const methods = h("fieldset", h("legend", "Methods"), h("div.checks", boxes));
  const usual = [
    field("Random splits", numberInput("repeats", "10", { min: 1, max: 100 })),
    field("Share tested", numberInput("test_size", "0.3", SHARE)),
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
  const form = h(
    "form.stack",
    h("div.fields", field("Name", name), usual),
    further,
    slot,
    h("p", h("button.primary", verb)),
  );
  const last = card(`3. ${verb}`, null, form);
  const table = source((file) => {
    name.defaultValue = file.name.replace(/(\.\w+)?(\.gz)?$/, ""); // which gives way to a typed name
    last.hidden = false;
  });

  async function start() {
    const job = await table.send(path, { ...valuesIn(form), ...furtherOptions() });
    go(`#/${path}/${job.id}`);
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
