// The API key. It lasts as long as the tab, and travels only in the Authorization header.

import { ask } from "./dialog.js";
import { go, h } from "./dom.js";
import { field } from "./fields.js";

const ITEM = "nearmargin-key";
const REFUSALS = {
  refused: "That key was not accepted.",
  weak: "Your key is not allowed to do this. Give one that is.",
};
let button, asking;

export const storedKey = () => sessionStorage.getItem(ITEM);

/** Whether a key was given. Requests that are refused together share one dialog. */
export function askForKey(why) {
  asking ??= prompt(why).finally(() => (asking = null));
  return asking;
}

/** Make this the button that forgets the key, after which the service asks for another. */
export function offerKey(element) {
  button = element;
  button.hidden = !storedKey();
  button.addEventListener("click", () => {
    store(null);
    go();
  });
}

async function prompt(why) {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: " *[!-~]+ *",
    autocomplete: "off",
  });
  const given = await ask("This service needs a key", "Continue", [
    why in REFUSALS && h("p.notice.problem", { role: "alert" }, REFUSALS[why]),
    field("API key", input, "It is kept in this tab until you close it."),
  ]);
  if (given || why !== "weak") store(given ? input.value.trim() : null);
  return given;
}

function store(key) {
  if (key) sessionStorage.setItem(ITEM, key);
  else sessionStorage.removeItem(ITEM);
  button.hidden = !key;
}
