// Is my table fit to use? Choosing a file, and checking how the service reads it.

import { Problem, upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { field, fillIn, options, valuesIn } from "../lib/fields.js";
import { dropZone, sending } from "../lib/files.js";
import { counted, sizeOf } from "../lib/format.js";
import { attempt, latestOnly, notice, problem, warnings } from "../lib/notices.js";
import { optionsIn, readingOptions, resetReading } from "../lib/reading.js";
import { card } from "../lib/widgets.js";
import { columnControl, link } from "../lib/wording.js";
import { Choices, columnChooser } from "./columns.js";

const RESHAPING = ["header", "skip_rows", "delimiter", "encoding", "sheet"]; // these change the columns
const GOALS = [
  ["", "Predict a column"],
  ["matching", "Find duplicates"],
];

/** `onFile` hears of each file that is chosen, and `onTask` of what it is read for. */
export function source(earlier, { mayMatch, onFile, onTask }) {
  const status = h("p.summary", { role: "status" });
  const [notes, holder, reading] = [h("div.stack"), h("div.stack"), readingOptions()];
  const goal = h("select", options(GOALS));
  const aim = mayMatch && h("div.inline", field("What to do", goal));
  const check = card("2. Is the table fit to use?", null, status, notes, aim, holder, reading);
  let choices = new Choices(earlier.options);
  // `columns` is empty until the file has been read under the present options.
  let file, chooser, columns, shown, pending;

  const tableOptions = () => ({ ...optionsIn(reading), ...choices.optionsFor(columns) });
  const how = { lasting: true, onProgress: sending(status, "Reading the file…") };
  const preview = latestOnly(() => upload("previews", file, tableOptions(), how));

  async function read() {
    fill(status, "Reading the file…");
    shown = null;
    try {
      const blind = JSON.stringify(tableOptions());
      let answer = await preview();
      ({ columns } = answer);
      if (JSON.stringify(tableOptions()) !== blind) answer = await preview();
      show(answer);
    } catch (error) {
      if (error.name === "AbortError") return;
      fill(status, "The file could not be read.");
      reading.open ||= error.code === "unreadable_body";
      throw error;
    }
  }

  function show(answer) {
    // Never empty: a line that came and went would move the page under a click.
    fill(status, (shown = answer.data) ? sizeOf(shown) : "This table cannot be used yet.");
    if (JSON.stringify(chooser?.columns) !== JSON.stringify(columns)) {
      fill(holder, (chooser = columnChooser(answer, choices, refresh)).elements);
    }
    chooser.update(answer);
    if (shown) onTask(shown.task);
    const isOfAColumn = (each) => each.columns.some((name) => columns.includes(name));
    fill(
      notes,
      answer.error && problem(new Problem(answer.error), check),
      summary(answer.warnings.filter(isOfAColumn)),
      warnings(
        answer.warnings.filter((each) => !isOfAColumn(each)),
        check,
      ),
    );
  }

  /** A warning stands beside its column, which may be far down the page. */
  function summary(notices) {
    const names = [...new Set(notices.flatMap((each) => each.columns))];
    const links = names.slice(0, 10).map((name, at) => {
      const row = () => columnControl(check, name)?.closest("tr");
      return [at > 0 && ", ", link(name, () => row()?.querySelector("button, :enabled")?.focus())];
    });
    const leaks = notices.some(({ code }) => code === "leak") && " The scores may be false.";
    return (
      names.length > 0 &&
      notice(`Check ${counted(names.length, "column")} below: `, links, ".", leaks)
    );
  }

  const refresh = () => (pending = attempt(notes, read));

  reading.addEventListener("change", ({ target }) => {
    if (RESHAPING.includes(target.name)) columns = [];
    refresh();
  });
  goal.addEventListener("change", () => {
    [choices.isMatching, chooser] = [Boolean(goal.value), null];
    refresh();
  });
  const picker = dropZone((chosen) => {
    if (file && chosen.name !== file.name) {
      choices = new Choices({ task: goal.value }); // the same name is the same table, mended
      resetReading(reading);
    }
    [file, columns, chooser, check.hidden] = [chosen, [], null, false];
    for (const element of [notes, holder]) fill(element);
    onFile(file);
    refresh();
  }, earlier.file);

  /** What is sent is what the page shows, even where the service only proposed it. */
  async function send(path, more, onProgress) {
    for (let awaited; awaited !== pending;) await (awaited = pending);
    if (!columns.length) await read(); // or the choices would be left out
    const isProposed = !choices.isMatching && columns.includes(shown?.label);
    const proposed = isProposed && { label: shown.label, task: shown.task };
    const all = { ...tableOptions(), ...proposed, ...more };
    const { id } = await upload(path, file, all, { lasting: true, onProgress });
    return { id, file, options: all };
  }

  check.hidden = true;
  goal.value = choices.isMatching ? "matching" : "";
  fillIn(reading, earlier.options);
  reading.open = Object.keys(valuesIn(reading)).length > 0;
  const isRecalled = !earlier.file && Object.keys(earlier.options).length > 0;
  const about = isRecalled ? "Choose it again. What was chosen for it has been kept." : null;
  return { elements: [card("1. Choose a table", about, picker), check], send };
}
