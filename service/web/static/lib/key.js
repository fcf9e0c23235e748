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
let untried; // a typed key replaces the stored one only once the service has taken it

export const storedKey = () => untried ?? sessionStorage.getItem(ITEM);

export function keepKey(accepted) {
  if (!untried || accepted !== untried) return;
  sessionStorage.setItem(ITEM, untried);
  [untried, button.hidden] = [undefined, false];
}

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
    sessionStorage.clear(); // with the rows and the choices that were kept under it
    button.hidden = true;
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
  untried = given ? input.value.trim() : undefined;
  return given;
}
