// A file, and the controls for how the service reads it.

import { fill, h } from "./dom.js";
import { control, folded, numberInput, select, valuesIn } from "./fields.js";
import { dropZone, sending } from "./files.js";
import { attempt, latestOnly } from "./notices.js";

const DELIMITERS = {
  comma: "Comma",
  semicolon: "Semicolon",
  tab: "Tab",
  "|": "Pipe",
  space: "Spaces",
};

export function readingOptions() {
  const typed = (name) => h("input", { name, placeholder: "Detected" });
  const fields = [
    control(select("header", "Detected", { true: "Yes", false: "No" })),
    control(numberInput("skip_rows", "Detected", { min: 0 })),
    control(select("delimiter", "Detected", DELIMITERS)),
    control(select("decimal", "Detected", { ".": "Point: 1,234.5", ",": "Comma: 1.234,5" })),
    control(select("date_format", "Detected", { dmy: "Day first", mdy: "Month first" })),
    control(typed("missing_values"), "Words, separated by commas."),
    control(typed("encoding")),
    control(typed("sheet")),
  ];
  return folded("How the file is read", h("div.fields", fields));
}

export function optionsIn(reading) {
  const { missing_values: words, ...given } = valuesIn(reading);
  return { ...given, missing_values: words?.split(",").map((word) => word.trim()) };
}

export function resetReading(reading) {
  for (const input of reading.querySelectorAll("[name]")) input.value = "";
}

/**
 * A drop zone whose file goes to `send(file, options, how)`, and again whenever its reading is
 * changed. What that gives is shown.
 */
export function fileTaker(waiting, send) {
  const [reading, slot] = [readingOptions(), h("div.stack", { role: "status" })];
  const how = { onProgress: sending(slot, waiting) };
  const ask = latestOnly(() => send(file, optionsIn(reading), how));
  let file;

  function run() {
    fill(slot, waiting);
    attempt(slot, async () => fill(slot, await ask()));
  }

  const zone = dropZone((chosen) => {
    if (chosen.name !== file?.name) resetReading(reading);
    [file, reading.hidden] = [chosen, false];
    run();
  });
  reading.hidden = true;
  reading.addEventListener("change", run);
  return [zone, slot, reading];
}
