// Requests to the service. Paths are relative, so that the dashboard works under any prefix.

import { askForKey, keepKey, storedKey } from "./key.js";

/** A refusal, with the fields of the service's problem document. */
export class Problem extends Error {
  constructor(document) {
    super(document.detail);
    Object.assign(this, document);
  }
}

const UNREACHABLE = {
  code: "unavailable",
  detail: "The service did not answer. Check that it is running, and try again.",
};
const FILE_CHANGED = {
  code: "file_changed",
  detail: "The file has been changed or moved since you chose it. Choose it again.",
};

let page = new AbortController();

/** End the requests of the page that is being left, and with them its polling. */
export function leavePage() {
  page.abort();
  page = new AbortController();
}

/** For a listener that must go when its page does. */
export const pageSignal = () => page.signal;

/** In a query or a form, a list or an object is JSON text. */
const asText = (options) =>
  Object.entries(options)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);

export const get = (path, query = {}, how = {}) =>
  request("GET", `${path}?${new URLSearchParams(asText(query))}`.replace(/\?$/, ""), null, how);

export function upload(path, file, options, how) {
  const form = new FormData();
  for (const [name, value] of asText(options)) form.set(name, value);
  form.set("file", file);
  return request("POST", path, form, how);
}

/**
 * `body` is a FormData, or an object to send as JSON. With `accept`, the answer is its `blob`, its
 * `warnings` and its `header`. A request that is `lasting` goes on when its page is left.
 */
export async function request(method, path, body, { headers, accept, lasting, onProgress } = {}) {
  const { signal } = lasting ? new AbortController() : page;
  const isJson = body && !(body instanceof FormData);
  for (;;) {
    const key = storedKey();
    const all = {
      ...headers,
      ...(accept && { Accept: accept }),
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(isJson && { "Content-Type": "application/json" }),
    };
    const sent = isJson ? JSON.stringify(body) : body;
    const exchange = await send(method, path, sent, all, signal, onProgress);
    const { status, response: blob } = exchange;
    const ok = status >= 200 && status < 300;
    if (status && status !== 401 && status !== 403) keepKey(key);
    const header = (name) => exchange.getResponseHeader(name);
    if (ok && accept) return { blob, header, warnings: warningsIn(header) };
    const answer = await new Response(blob).json().catch(() => null);
    signal.throwIfAborted();
    if (ok && (answer || status === 204)) return answer;
    const why = { 401: key ? "refused" : "missing", 403: "weak" }[status];
    if (why && (await askForKey(why))) continue;
    if (answer?.detail) throw new Problem(answer);
    throw new Problem((await hasChanged(body?.get?.("file"))) ? FILE_CHANGED : UNREACHABLE);
  }
}

/** A file has no place for warnings, so headers hold as many as fit. */
function warningsIn(header) {
  const listed = (name) => JSON.parse(header(name) ?? "[]");
  const notices = listed("Nearmargin-Warning-Data");
  const more = listed("Nearmargin-Warning-Details").length > notices.length;
  return more ? [...notices, { detail: "There are more warnings than can be shown." }] : notices;
}

/** `fetch` cannot tell how far an upload has come. */
function send(method, path, body, headers, signal, onProgress) {
  const exchange = new XMLHttpRequest();
  exchange.open(method, path);
  exchange.responseType = "blob";
  for (const header of Object.entries(headers)) exchange.setRequestHeader(...header);
  exchange.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded / total);
  return new Promise((resolve) => {
    const abort = () => exchange.abort();
    signal.throwIfAborted();
    signal.addEventListener("abort", abort);
    exchange.onloadend = () => {
      signal.removeEventListener("abort", abort);
      resolve(exchange);
    };
    exchange.send(body);
  });
}

/** A browser will not read a file that was saved again, and says only that the request failed. */
const hasChanged = (file) =>
  file
    ?.slice(0, 1)
    .arrayBuffer()
    .then(
      () => false,
      () => true,
    );

/** The job after it ends, or after `seconds`. An outage is waited out, since the job outlives it. */
export async function poll(path, seconds, { query, onOutage } = {}) {
  const { signal } = page;
  for (;;) {
    try {
      return await get(path, { ...query, wait: seconds });
    } catch (error) {
      if (error.code !== "unavailable") throw error;
    }
    onOutage?.();
    await new Promise((resolve) => setTimeout(resolve, 2000));
    signal.throwIfAborted();
  }
}
