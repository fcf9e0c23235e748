// Choosing a file, and checking how the service reads it.

import { Problem, upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { field, folded, numberInput, select, valuesIn } from "../lib/fields.js";
import { sizeOf } from "../lib/format.js";
import { attempt, card, problem, warnings } from "../lib/widgets.js";
import { columnChooser } from "./columns.js";

const RESHAPING = ["header", "skip_rows", "delimiter", "encoding", "sheet"]; // these change the columns

/** `onFile` hears of each file that is chosen. */
export function source(onFile) {
  const [status, notes, holder] = [
    h("p.summary", { role: "status" }),
    h("div.stack"),
    h("div.stack"),
  ];
  const reading = readingOptions();
  const check = card("2. Check the label and the columns", null, status, notes, holder, reading);
  let file, chooser, latest;

  function tableOptions() {
    const { missing_values: words, ...given } = valuesIn(reading);
    const missing = words && { missing_values: words.split(",").map((word) => word.trim()) };
    return { ...given, ...missing, ...chooser?.options() };
  }

  function read({ afresh }) {
    if (afresh) fill(holder, (chooser = null));
    fill(status, "Reading the file…");
    const asked = (latest = upload("previews", file, tableOptions()));
    attempt(notes, async () => {
      const preview = await asked.catch((error) => error);
      if (asked === latest) show(preview); // an earlier answer may come last
    });
  }

  function show(preview) {
    // Never empty: a line that came and went would move the page under a click.
    fill(status, preview.data ? sizeOf(preview.data) : "This table cannot be used yet.");
    reading.open ||=
      preview.code === "unreadable_body" || (preview.error ?? preview).code === "ambiguous_file";
    if (preview instanceof Error) throw preview;
    fill(notes, preview.error && problem(new Problem(preview.error)), warnings(preview.warnings));
    if (!chooser)
      fill(holder, (chooser = columnChooser(preview, () => read({ afresh: false }))).elements);
    chooser.update(preview.data);
  }

  check.hidden = true;
  reading.addEventListener("change", ({ target }) =>
    read({ afresh: RESHAPING.includes(target.name) }),
  );
  const picker = dropZone((chosen) => {
    onFile((file = chosen));
    check.hidden = false;
    read({ afresh: true });
  });
  return {
    elements: [card("1. Choose a table", null, picker), check],
    send: (path, options) => upload(path, file, { ...tableOptions(), ...options }),
  };
}

function dropZone(onFile) {
  const input = h("input.unseen", {
    type: "file",
    "aria-label": "Choose a file",
    onchange: () => take(input.files),
  });
  const name = h("strong", "Drop a file here, or choose one");
  const hint = h("small", "CSV, Excel, Parquet, Arrow, JSON, npz, ARFF or LIBSVM");
  const zone = h(
    "label.drop",
    { ondragover: hover, ondragleave: hover, ondrop: hover },
    input,
    name,
    hint,
  );

  function hover(event) {
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer.files);
  }

  function take([file]) {
    if (!file) return;
    input.value = ""; // so that the same file, once mended, can be chosen again
    zone.classList.add("chosen");
    fill(name, file.name);
    fill(hint, "Drop or choose another file to replace it");
    onFile(file);
  }
  return zone;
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
    field("Header row", select("header", "Detected", { true: "Yes", false: "No" })),
    field("Rows to skip", numberInput("skip_rows", "Detected", { min: 0 })),
    field("Delimiter", select("delimiter", "Detected", delimiters)),
    field(
      "Decimal mark",
      select("decimal", "Detected", { ".": "Point: 1,234.5", ",": "Comma: 1.234,5" }),
    ),
    field(
      "Date format",
      select("date_format", "Detected", { dmy: "Day first", mdy: "Month first" }),
    ),
    field("Missing values", typed("missing_values"), "Words, separated by commas."),
    field("Encoding", typed("encoding")),
    field("Sheet", typed("sheet")),
  ];
  return folded("How the file is read", h("div.fields", fields));
}
