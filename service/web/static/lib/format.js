// Figures and names as people read them. A figure that is null shows as a dash.

const orDash = (format) => (value) => (value === null || value === undefined ? "–" : format(value));
const styled = (style) => orDash(new Intl.NumberFormat("en", style).format);

export const count = styled({});
export const figure = styled({ maximumSignificantDigits: 3, signDisplay: "negative" });
export const fixed = styled({
  minimumFractionDigits: 3,
  maximumFractionDigits: 3,
  signDisplay: "negative",
});
export const percent = styled({ style: "percent", minimumFractionDigits: 1 });
export const wholePercent = styled({ style: "percent" });
export const seconds = orDash((value) =>
  value < 1 ? `${figure(1000 * value)} ms` : `${figure(value)} s`,
);
export const moment = (text) =>
  new Date(text).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
export const counted = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;
export const plural = (kind) => (kind === "batch" ? "batches" : `${kind}s`);
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export const compact = styled({ notation: "compact", maximumSignificantDigits: 3 });
export const amount = styled({
  useGrouping: "min2", // a year has no comma
  maximumSignificantDigits: 6,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
});
/** An error in the label's own unit, which is never known to six digits. */
export const miss = styled({
  maximumSignificantDigits: 4,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
});
export const hasClasses = ({ classes }) => classes.length > 0;
export const hasLabels = ({ task }) => task !== "pairs" && task !== "matching";
/** An error is a share of the rows, or for a number its RMSE. */
export const errorStyle = (task) => (task === "regression" ? miss : percent);

export const sizeOf = (data) =>
  [
    counted(data.rows, "row"),
    counted(data.features.length, "feature"),
    ...(hasClasses(data) ? [counted(data.classes.length, "class", "classes")] : []),
  ].join(" · ");

/** What kind of row a score is for. It completes "It is scored on …". */
export function scoredOn({ time_column: time, group_column: subject }) {
  if (time) return `later rows, by “${time}”, than those that it learns from`;
  if (subject) return `new subjects, by “${subject}”, of which it has seen no row`;
  return "rows that are held out at random, so new rows must be like these";
}

export const ALGORITHMS = {
  auto: "Auto",
  euclidean: "Euclidean",
  simba: "Simba",
  lmnn: "LMNN",
  frobmetric: "FrobMetric",
  nca: "NCA",
  itml: "ITML",
  boostmetric: "BoostMetric",
  rca: "RCA",
  agop: "AGOP",
  mlkr: "MLKR, for a number",
};

export const CLASSIFIERS = {
  auto: "Auto",
  "1nn": "1-NN",
  knn: "k-NN",
  rbwnn: "RBWNN",
  local_ridge: "Local ridge",
};

const named = (names, name) => (Object.hasOwn(names, name) ? names[name] : name);
export const classifierName = (name) => named(CLASSIFIERS, name);
export const algorithmName = (name) =>
  name
    .split("+")
    .map((part) => named(ALGORITHMS, part))
    .join(" + ");
