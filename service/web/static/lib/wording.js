// A warning or an error in the page's words: its finding, its rows as the file counts them,
// and its remedies as controls.

import { h } from "./dom.js";
import { capital } from "./format.js";

/** What the page calls each option. */
export const CONTROLS = {
  label: "Label to predict",
  task: "Predict it as",
  time_column: "Time column",
  group_column: "Subject column",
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
  by: "Column",
  against: "Candidate",
  log_days: "Days to keep its answers",
};

/** The uses of a column, by the option that gives it each. */
export const ROLES = {
  numeric: "Number",
  categorical: "Category",
  text: "Free text",
  id_column: "Row id",
  entity_column: "Known entity",
  source_column: "Source",
  carry: "Keep, only to show",
  ignore: "Ignore",
};

const NAMES = { ...CONTROLS, ...ROLES, threshold: "Threshold" };
const VALUES = new Map([
  ["regression", "A number"],
  ["classification", "A class"],
  ["none", "None"],
  ["dmy", "Day first"],
  ["mdy", "Month first"],
  [true, "Yes"],
  [false, "No"],
]);
const STEPS = { choose_threshold: "give your costs under “Where to draw the line”" };

const FOR_PROGRAMS = /`|\bcurl\b|NEARMARGIN_/;

/** As a `scope`: the page has no controls for training, but links to the page that has. */
export const TRAINING = document.createDocumentFragment();

/**
 * A message of the service's, in which backticks mark an option, with each under its name here.
 * Advice that only a program could follow is left out.
 */
export function prose(text) {
  const named = Object.entries(NAMES).reduce(
    (words, [option, name]) => words.replaceAll(`\`${option}\``, `“${name}”`),
    text,
  );
  const [cause, ...rest] = named.split(/(?<=[.?]) (?=[A-Z“`])/);
  const usable = rest.filter((sentence) => !FOR_PROGRAMS.test(sentence));
  return [cause.replace(/`([^`]*)`/g, "“$1”"), ...usable].join(" ");
}

/**
 * A remedy is a button where `scope` holds its control. `beside` is a column that need not be named.
 * A message with no `finding`, such as one that an earlier release stored, is its `detail` alone.
 */
export function worded(message, scope, beside) {
  const { detail, finding, values = {}, remedies = [] } = message;
  if (!finding) return prose(detail);
  return [located(message, scope), firstRow(values), advice(remedies, scope, beside)];
}

/** A line is what a spreadsheet or an editor shows. Without one, a row is counted from 1. */
const place = (row, line) => (line ? `line ${line}` : `row ${row + 1}`);

function located({ finding, option, row, column, values }, scope) {
  const words = option ? prose(finding) : finding;
  if (row === undefined || column === undefined) return words;
  const wasTyped = columnControl(scope, column)?.matches("input, textarea");
  return wasTyped ? capital(words) : `In ${place(row, values?.line)}, column '${column}': ${words}`;
}

function firstRow({ first_row, first_line, repeated_row, repeated_line }) {
  if (first_row === undefined) return null;
  const first = place(first_row, first_line);
  if (repeated_row === undefined) return ` The first is ${first}.`;
  return ` ${capital(first)} repeats ${place(repeated_row, repeated_line)}.`;
}

function advice(remedies, scope, beside) {
  return [...Map.groupBy(remedies, ({ when }) => when)].map(([when, alternatives]) => {
    const offered = alternatives.map((each) => offer(each, scope, beside)).filter(Boolean);
    const joined = offered.map((each, at) => [at > 0 && ", or ", each]);
    return offered.length > 0 && [` ${when}, `, joined, "."];
  });
}

/** Nothing is offered for a step, or a control, that this page does not lead to. */
function offer({ option, value, step }, scope, beside) {
  if (step) return scope === TRAINING && STEPS[step];
  const isRole = Object.hasOwn(ROLES, option);
  const isThere = isRole
    ? scope?.querySelector("select[data-column]")
    : optionControl(scope, option);
  if (!(isThere || (scope === TRAINING && (isRole || Object.hasOwn(CONTROLS, option)))))
    return null;
  if (isRole) return offerRole(option, [value ?? []].flat(), scope, beside);
  return offerValue(option, value, scope);
}

function offerRole(role, named, scope, beside) {
  const columns = named.includes(beside) ? [beside] : named;
  const which = columns.map((name) => `'${name}'`).join(", ") || "that column";
  const words = `choose “${ROLES[role]}”`;
  const controls = columns.map((name) => columnControl(scope, name));
  if (!controls.length || !controls.every((control) => control && canTake(control, role))) {
    return `${words} for ${which}`;
  }
  const apply = () => controls.forEach((control) => set(control, role));
  if (columns[0] !== beside) return link(`${words} for ${which}`, apply);
  return Object.assign(link(words, apply), { ariaLabel: `${beside}: ${words}` });
}

function offerValue(option, value, scope) {
  if (value?.length === 0) return null; // an empty field asks for the default, not an empty list
  const control = optionControl(scope, option);
  const words = `set “${CONTROLS[option]}”`;
  if (value === null || Array.isArray(value)) {
    return control ? link(words, () => reveal(control).focus()) : words;
  }
  const whole = `${words} to “${VALUES.get(value) ?? value}”`;
  return control && canTake(control, value) ? link(whole, () => set(control, value)) : whole;
}

export const canTake = (control, value) =>
  control.matches("select")
    ? !control.disabled && [...control.options].some((each) => each.value === String(value))
    : Boolean(control.name);

/** As if the user had. The control takes the focus, since the button is about to go. */
function set(control, value) {
  reveal(control).focus();
  control.value = value;
  for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
}

export function reveal(control) {
  control.closest("details")?.setAttribute("open", "");
  return control;
}

export const link = (text, onclick) => h("button.link", { type: "button", onclick }, text);

export const optionControl = (scope, option) =>
  Object.hasOwn(CONTROLS, option) ? scope?.querySelector(`[name=${option}]`) : null;

export const columnControl = (scope, column) =>
  [...(scope?.querySelectorAll("[data-column]") ?? [])].find(
    ({ dataset }) => dataset.column === column,
  );
