// The service's errors and warnings, in the page's own words where those differ from the API's.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { capital } from "./format.js";

/** What the page calls each option. */
export const CONTROLS = {
  label: "Label to predict",
  task: "Predict it as",
  header: "Header row",
  skip_rows: "Rows to skip",
  delimiter: "Delimiter",
  decimal: "Decimal mark",
  date_format: "Date format",
  missing_values: "Missing values",
  encoding: "Encoding",
  sheet: "Sheet",
  algorithm: "Metric",
  holdout: "Share held out",
  classifier: "Classifier",
  k: "Neighbours (k)",
  scaling: "Scaling",
  pca: "Principal components",
  cv: "Folds",
  refit: "Train again on all rows",
  class_weight: "Class weights",
  trend: "Who decides",
  text_model: "Sentence encoder",
  time_budget: "Time budget in seconds",
  seed: "Seed",
  methods: "Methods",
  repeats: "Random splits",
  test_size: "Share tested",
  positive: "Class of interest",
  where: "Filter",
  ids: "Training row",
  relearn: "Learn the distance again too",
};

/** The uses of a column, by the option that gives it each. */
export const ROLES = {
  numeric: "Number",
  categorical: "Category",
  text: "Free text",
  id_column: "Row id",
  group_column: "Group",
  carry: "Keep, only to show",
  ignore: "Ignore",
};

const VALUES = { regression: "A number", dmy: "Day first", mdy: "Month first" };
const WORDS = { ...CONTROLS, ...ROLES, ...VALUES };
const ADVICE_ON_A_ROUTE = / ?`(GET|POST|PUT|DELETE)\b[^`]*`[^.]*\./g;
const OWN_WORDS = {
  forbidden: "This key is not allowed to do that. Try again, and give one that is.",
  unauthorized: "This service needs a key. Try again, and give one.",
  precondition_failed: "The alias has changed since this page was loaded. Nothing was done.",
};

/** The service's sentences, in which backticks mark the name of an option. */
export const prose = (text) =>
  text
    .replace(ADVICE_ON_A_ROUTE, "")
    .replace(/\bname (it|them|what they share) in `(\w+)`/gi, (all, what, option) =>
      Object.hasOwn(ROLES, option)
        ? `${all[0] === "N" ? "Use" : "use"} ${what} as \`${option}\``
        : all,
    )
    .split(/`([\w /:.,]+)`/)
    .map((part, at) => (at % 2 ? `“${Object.hasOwn(WORDS, part) ? WORDS[part] : part}”` : part))
    .join("");

export const notice = (...content) => h("p.notice", h("strong", "Note. "), content);
export const warnings = (notices = []) =>
  notices.map(({ detail }) => notice(prose(countedFromOne(detail))));

/** The service counts rows from 0, and people from 1. A quoted name stays as it is. */
const countedFromOne = (text) =>
  text.replace(/\B(['"]).*?\1\B|\brow (\d+)/g, (all, _, row) => (row ? `row ${+row + 1}` : all));

export function problem(error) {
  if (!(error instanceof Problem)) console.error(error); // a fault of this page, not a refusal
  return h("p.notice.problem", { role: "alert" }, wordsFor(error), " ", nextStep(error));
}

function wordsFor({ code, message, row, column }) {
  if (Object.hasOwn(OWN_WORDS, code)) return OWN_WORDS[code];
  const place = `Row ${row}, `;
  if (row === undefined || !message.startsWith(place)) return prose(message);
  const rest = prose(message.slice(place.length));
  return controlFor({ column })?.matches("input")
    ? capital(rest)
    : `In data row ${row + 1}, ${rest}`;
}

function nextStep(error) {
  const link = (text, onclick) => h("button.link", { type: "button", onclick }, text);
  if (error.code === "not_found") return h("a", { href: "#/models" }, "See the models");
  if (error.code === "precondition_failed") return link("Reload", () => location.reload());
  const control = controlFor(error);
  if (!control) return null;
  control.ariaInvalid = "true";
  control.closest("details")?.setAttribute("open", "");
  control.addEventListener("input", () => (control.ariaInvalid = null), { once: true });
  return link(`Go to “${control.dataset.column ?? CONTROLS[control.name]}”`, () => control.focus());
}

/** This page's control for the option at fault, or else for the column, or for one that is advised. */
function controlFor({ option, column, message = "" }) {
  const named = (name) =>
    Object.hasOwn(CONTROLS, name) && document.querySelector(`main [name=${name}]`);
  const own = [...document.querySelectorAll("main [data-column]")].find(
    ({ dataset }) => dataset.column === column,
  );
  const advised = [...message.matchAll(/`(\w+)`/g)].map(([, name]) => named(name));
  return named(option) || own || advised.find(Boolean);
}

/** Run `work`, and show in `slot` why it failed if it does. */
export async function attempt(slot, work) {
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") fill(slot, problem(error));
  }
}

/** A handler for a click or a submit. A busy button is not `disabled`, which would drop the focus. */
export function action(slot, work) {
  return async (event) => {
    event.preventDefault();
    const button = event.submitter ?? event.currentTarget;
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    fill(slot);
    await attempt(slot, work);
    button.ariaDisabled = null;
  };
}

/** Content that arrives later, or fails, without holding up the rest of the page. */
export function later(promise, waiting = "Loading…") {
  const slot = h("div.stack", h("p.nothing", waiting));
  attempt(slot, async () => fill(slot, await promise));
  return slot;
}

/** Wraps a request so that only the latest call's outcome is given: an earlier one may come last. */
export function latestOnly(ask) {
  let latest;
  return async (...args) => {
    const own = (latest = ask(...args));
    await own.catch(() => null);
    if (own !== latest) throw new DOMException("A later call took its place.", "AbortError");
    return own;
  };
}
