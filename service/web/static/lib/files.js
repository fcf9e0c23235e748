// Taking files from people, and giving files to them.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { wholePercent } from "./format.js";

/** A page has at most one. A file that is dropped anywhere on the page goes to it. */
export function dropZone(onFile, first) {
  const onchange = () => take(input.files);
  const input = h("input.unseen", { type: "file", "aria-label": "Choose a file", onchange });
  const name = h("strong", "Drop a file here, or choose one");
  const hint = h("small", "CSV, Excel, Parquet, Arrow, JSON, npz, ARFF or LIBSVM");
  const zone = h("label.drop", { onfiles: ({ detail }) => take(detail) }, input, name, hint);

  function take([file]) {
    if (!file) return;
    input.value = ""; // so that the same file, once mended, can be chosen again
    zone.classList.add("chosen");
    fill(name, file.name);
    fill(hint, "Drop or choose another file to replace it");
    onFile(file);
  }
  if (first) queueMicrotask(() => take([first]));
  return zone;
}

/** Left to itself, a browser would leave the dashboard. `onStray` gets what no zone takes. */
export function catchDrops(onStray) {
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      const [zone, detail] = [document.querySelector(".drop"), event.dataTransfer.files];
      zone?.classList.toggle("over", type === "dragover");
      if (type !== "drop") return;
      if (zone) zone.dispatchEvent(new CustomEvent("files", { detail }));
      else onStray(detail[0]);
    });
  }
}

/** An `onProgress` that says how much has been sent, and then what the service is doing. */
export const sending = (element, afterwards) => (share) =>
  fill(element, share < 1 ? `Sending the file: ${wholePercent(share)}` : afterwards);

/** Save what the service gives at `path`, as CSV unless `accept` says otherwise. */
export async function download(path, query, name, accept = "text/csv") {
  save((await get(path, query, { accept })).blob, name);
}

export function save(blob, name) {
  const link = h("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export const stem = (name) => name.replace(/(\.\w+)?(\.gz)?$/, "");
