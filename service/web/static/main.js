// Shows the page that the address names. A page is an async function that gives its elements.

import { leavePage } from "./lib/api.js";
import { closeDialogs } from "./lib/dialog.js";
import { fill, h } from "./lib/dom.js";
import { catchDrops } from "./lib/files.js";
import { offerKey } from "./lib/key.js";
import { clearOnEdit, problem } from "./lib/notices.js";
import { heading } from "./lib/widgets.js";
import { aliasesPage } from "./pages/aliases.js";
import { batchPage } from "./pages/batch.js";
import { comparisonPage } from "./pages/comparison.js";
import { batchesPage, comparisonsPage, modelsPage } from "./pages/lists.js";
import { modelPage } from "./pages/model.js";
import { newPage, startWith } from "./pages/new.js";

const ROUTES = [
  [/^(?:#\/?|#\/models)?$/, modelsPage],
  [/^#\/new\/(model|comparison)(?:\/(\w[\w.-]*))?$/, newPage],
  [/^#\/(?:models|aliases)\/(\w[\w.-]*)(?:\/(\w+))?$/, modelPage],
  [/^#\/aliases$/, aliasesPage],
  [/^#\/batches$/, batchesPage],
  [/^#\/batches\/(\w+)$/, batchPage],
  [/^#\/comparisons$/, comparisonsPage],
  [/^#\/comparisons\/(\w+)$/, comparisonPage],
  [/^/, () => [heading("No such page"), h("a", { href: "#/models" }, "See the models")]],
];

const main = document.querySelector("main");

async function show() {
  leavePage();
  closeDialogs();
  const [pattern, page] = ROUTES.find(([each]) => each.test(location.hash));
  main.ariaBusy = "true";
  try {
    fill(main, await page(...location.hash.match(pattern).slice(1)));
  } catch (error) {
    if (error.name === "AbortError") return;
    const again = h("button", { onclick: show }, "Try again");
    fill(main, heading("This page could not be shown"), problem(error), h("p", again));
  }
  main.ariaBusy = null;
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = link.hash === `#/${section()}` ? "true" : null;
  }
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · nearmargin`;
  scrollTo(0, 0);
  (main.querySelector("[data-focus]") ?? title).focus({ preventScroll: true });
}

function section() {
  const [, first, kind] = location.hash.split("/");
  return first === "new" ? `${kind}s` : first || "models";
}

addEventListener("hashchange", show);
catchDrops((file) => {
  const isList = location.hash.split("/").length < 3;
  if (isList) startWith(section() === "comparisons" ? "comparison" : "model", file);
});
clearOnEdit(main);
offerKey(document.querySelector("#key"));
show();
