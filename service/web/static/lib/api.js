// Requests to the service. Paths are relative, so that the dashboard works under any prefix.

import { askForKey, storedKey } from "./key.js";

/** A refusal, with the service's own `code` and `detail`. */
export class Problem extends Error {
  constructor({ code, detail }) {
    super(detail);
    this.code = code;
  }
}

const UNREACHABLE = {
  code: "unavailable",
  detail: "The service did not answer. Check that it is running, and try again.",
};

let page = new AbortController();

/** End the requests of the page that is being left, and with them its polling. */
export function leavePage() {
  page.abort();
  page = new AbortController();
}

export const get = (path) => request("GET", path);

/** `body` is a FormData, or an object to send as JSON. */
export async function request(method, path, body) {
  const { signal } = page;
  const isJson = body && !(body instanceof FormData);
  for (;;) {
    const key = storedKey();
    const headers = {
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(isJson && { "Content-Type": "application/json" }),
    };
    const options = { method, headers, signal, body: isJson ? JSON.stringify(body) : body };
    const response = await fetch(path, options).catch(() => null);
    const answer = await response?.json().catch(() => null);
    signal.throwIfAborted();
    if (response?.ok && (answer || response.status === 204)) return answer;
    if (response?.status === 401 && (await askForKey({ refused: Boolean(key) }))) continue;
    throw new Problem(answer?.detail ? answer : UNREACHABLE);
  }
}

/** The job after it ends, or after `seconds`. An outage is waited out, since the job outlives it. */
export async function poll(path, seconds, onOutage = () => {}) {
  const { signal } = page;
  for (;;) {
    try {
      return await get(`${path}?wait=${seconds}`);
    } catch (error) {
      if (error.code !== "unavailable") throw error;
    }
    onOutage();
    await new Promise((resolve) => setTimeout(resolve, 2000));
    signal.throwIfAborted();
  }
}

/** A file and its options as a form, in which a list is JSON text. */
export function upload(path, file, options) {
  const form = new FormData();
  for (const [name, value] of Object.entries(options)) {
    form.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  form.set("file", file);
  return request("POST", path, form);
}
