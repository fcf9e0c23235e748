// Starting a job: a table, its options, and the button.

import { get } from "../lib/api.js";
import { fill, go, h } from "../lib/dom.js";
import {
  checkbox,
  control,
  field,
  fillIn,
  folded,
  numberInput,
  select,
  valuesIn,
} from "../lib/fields.js";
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
const COMPARED = {
  classification: ["euclidean", "simba", "lmnn", "frobmetric"],
  regression: ["euclidean", "agop", "mlkr", "auto"],
};
const SHARE = { min: 0, max: 0.99, step: "any" };

const drafts = new Map(); // by address: each page as it was left, until its job starts
const started = new Map(); // by a job's id: its file and its options
const FORMS = { model: newModel, comparison: newComparison };

/** With a job's id, it opens on that job's choices. A reload keeps them, but not its file. */
export async function newPage(kind, id) {
  const address = location.hash;
  if (!drafts.has(address)) {
    const recall = async () => {
      const { name, options } = await get(`${kind}s/${id}`);
      return { options: { ...options, name } };
    };
    drafts.set(address, FORMS[kind](id ? (started.get(id) ?? (await recall())) : { options: {} }));
  }
  return drafts.get(address);
}

export function startWith(kind, file) {
  drafts.set(`#/new/${kind}`, FORMS[kind]({ file, options: {} }));
  go(`#/new/${kind}`);
}

/** A link to a page with nothing chosen yet. */
export function newLink(kind) {
  const href = `#/new/${kind}`;
  return h("a.button.primary", { href, onclick: () => drafts.delete(href) }, `New ${kind}`);
}

function newModel(earlier) {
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
  const settings = h(
    "div.stack",
    h("div.fields", usual),
    folded("More options", h("div.fields", further)),
  );
  return [
    heading("New model", "Learn to predict a column of a table, or to find its duplicates."),
    jobForm("model", earlier, {
      verb: "Train",
      mayMatch: true,
      settings,
      options: () => (settings.hidden ? {} : valuesIn(settings)),
      onTask: (task) => (settings.hidden = task === "matching"),
    }),
  ];
}

function newComparison(earlier) {
  const boxes = Object.entries(ALGORITHMS).map(([value, name]) => checkbox(name, { value }));
  const methods = h("fieldset", h("legend", "Methods"), h("div.checks", boxes));
  const splits = h(
    "div.fields",
    control(numberInput("repeats", "10", { min: 1, max: 100 })),
    control(numberInput("test_size", "0.3", SHARE)),
  );
  const ticked = () => [...methods.querySelectorAll(":checked")].map(({ value }) => value);
  let tickedFor;

  function onTask(task) {
    if (task === tickedFor) return;
    const before = !tickedFor && earlier.options.methods?.map((each) => each.algorithm ?? each);
    for (const { control } of boxes)
      control.checked = (before || COMPARED[task]).includes(control.value);
    tickedFor = task;
  }
  onTask(earlier.options.task === "regression" ? "regression" : "classification");
  return [
    heading(
      "New comparison",
      "Try several methods on the same splits, and see which differences are real.",
    ),
    jobForm("comparison", earlier, {
      verb: "Compare",
      settings: [splits, methods],
      options: () => ({ ...valuesIn(splits), methods: ticked() }),
      onTask,
    }),
  ];
}

/** `earlier` has the `options` to open with, and may have the `file`. */
function jobForm(kind, earlier, { verb, mayMatch, settings, options, onTask }) {
  const [name, slot] = [h("input", { name: "name", maxlength: 1000 }), h("div")];
  const button = h("p", h("button.primary", verb));
  const form = h("form.stack", h("div.fields", field("Name", name)), settings, slot, button);
  const last = card(`3. ${verb}`, null, form);
  function onFile(file) {
    name.defaultValue = stem(file.name); // which gives way to a typed name
    fill(slot);
    last.hidden = false;
  }
  const table = source(earlier, { mayMatch, onFile, onTask });
  fillIn(form, earlier.options);

  /** The upload goes on under other pages, where a banner says how it stands. */
  async function start() {
    const banner = document.querySelector("#banner");
    const warn = (event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    try {
      const [address, named] = [location.hash, { ...options(), name: name.value || undefined }];
      const { id, ...sent } = await table.send(
        `${kind}s`,
        named,
        sending(banner, "Checking the file…"),
      );
      const href = `#/${kind}s/${id}`;
      started.set(id, sent);
      drafts.delete(address);
      const link = h("a", { href, onclick: () => fill(banner) }, "Your job has started.");
      fill(banner, !form.isConnected && link);
      if (!form.isConnected) return;
      history.replaceState(null, "", `#/new/${kind}/${id}`); // so that Back has this job's choices
      go(href);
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
  return h("div.page", { "data-scope": true }, table.elements, last);
}
