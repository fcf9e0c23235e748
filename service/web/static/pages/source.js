// Is my table fit to use? Choosing a file, and checking how the service reads it.

import { Problem, upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { control, folded, numberInput, select, valuesIn } from "../lib/fields.js";
import { dropZone, sending } from "../lib/files.js";
import { sizeOf } from "../lib/format.js";
import { attempt, latestOnly, problem, warnings } from "../lib/notices.js";
import { card } from "../lib/widgets.js";
import { Choices, columnChooser } from "./columns.js";

const RESHAPING = ["header", "skip_rows", "delimiter", "encoding", "sheet"]; // these change the columns

/** `onFile` hears of each file that is chosen. */
export function source(onFile) {
  const [status, notes, holder] = [
    h("p.summary", { role: "status" }),
    h("div.stack"),
    h("div.stack"),
  ];
  const reading = readingOptions();
  const check = card("2. Is the table fit to use?", null, status, notes, holder, reading);
  // `columns` is empty until the file has been read under the present options.
  let file, choices, chooser, columns, shown, pending;

  function tableOptions() {
    const { missing_values: words, ...given } = valuesIn(reading);
    const missing = words && { missing_values: words.split(",").map((word) => word.trim()) };
    return { ...given, ...missing, ...choices.optionsFor(columns) };
  }

  const how = { lasting: true, onProgress: sending(status, "Reading the file…") };
  const preview = latestOnly(() => upload("previews", file, tableOptions(), how));

  async function read() {
    fill(status, "Reading the file…");
    shown = null;
    try {
      const wasBlind = !columns.length;
      let answer = await preview();
      ({ columns } = answer);
      if (wasBlind && Object.keys(choices.optionsFor(columns)).length) answer = await preview();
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
    const general = answer.warnings.filter(
      (each) => !each.columns.some((name) => columns.includes(name)),
    );
    fill(notes, answer.error && problem(new Problem(answer.error)), warnings(general, check));
  }

  const refresh = () => (pending = attempt(notes, read));

  reading.addEventListener("change", ({ target }) => {
    if (RESHAPING.includes(target.name)) columns = [];
    refresh();
  });
  const picker = dropZone((chosen) => {
    if (chosen.name !== file?.name) {
      choices = new Choices(); // the same name is the same table, mended
      for (const input of reading.querySelectorAll("[name]")) input.value = "";
    }
    [file, columns, chooser, check.hidden] = [chosen, [], null, false];
    for (const element of [notes, holder]) fill(element);
    onFile(file);
    refresh();
  });

  /** What is sent is what the page shows, even where the service only proposed it. */
  async function send(path, options, onProgress) {
    for (let awaited; awaited !== pending;) await (awaited = pending);
    if (!columns.length) await read(); // or the choices would be left out
    const proposed = shown &&
      columns.includes(shown.label) && { label: shown.label, task: shown.task };
    const all = { ...tableOptions(), ...proposed, ...options };
    return upload(path, file, all, { lasting: true, onProgress });
  }

  check.hidden = true;
  return { elements: [card("1. Choose a table", null, picker), check], send };
}

function readingOptions() {
  const typed = (name) => h("input", { name, placeholder: "Detected" });
  const delimiters = {
    comma: "Comma",
    semicolon: "Semicolon",
    tab: "Tab",
    "|": "Pipe",
    space: "Spaces",
  };
  const fields = [
    control(select("header", "Detected", { true: "Yes", false: "No" })),
    control(numberInput("skip_rows", "Detected", { min: 0 })),
    control(select("delimiter", "Detected", delimiters)),
    control(select("decimal", "Detected", { ".": "Point: 1,234.5", ",": "Comma: 1.234,5" })),
    control(select("date_format", "Detected", { dmy: "Day first", mdy: "Month first" })),
    control(typed("missing_values"), "Words, separated by commas."),
    control(typed("encoding")),
    control(typed("sheet")),
  ];
  return folded("How the file is read", h("div.fields", fields));
}
