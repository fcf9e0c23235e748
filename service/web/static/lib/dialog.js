import { h, newId } from "./dom.js";

/** A question must not outlive the page that asked it. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** A modal question. Gives true if it was answered with `verb`, and false if it was dismissed. */
export function ask(title, verb, content, { dangerous = false } = {}) {
  const id = newId();
  const dialog = h("dialog", { "aria-labelledby": id });
  const buttons = h(
    "div.actions",
    h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
    h(dangerous ? "button.destructive" : "button.primary", { value: "yes" }, verb),
  );
  dialog.append(h("form.stack", { method: "dialog" }, h("h2", { id }, title), content, buttons));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}
