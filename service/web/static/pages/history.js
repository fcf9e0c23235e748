// The models that an alias has served and can still go back to.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { action, later, notice } from "../lib/notices.js";
import { table, text } from "../lib/table.js";
import { card } from "../lib/widgets.js";
import { prose } from "../lib/wording.js";
import { moveAlias } from "./aliases.js";
import { titleOf } from "./job.js";

const MOVES = {
  put: "Pointed at",
  feedback: "Took feedback.",
  fold: "Tidied its files.",
  relearn: "Learned again.",
  erase: "Erased rows.",
};

/** `models` will give the known ones, by their ids. */
export function historyCard({ alias }, models) {
  const asked = get(`aliases/${alias.alias}/history`, { kept: true, limit: 1000 });
  const about = `Of the versions that feedback makes, it keeps the last ${alias.keep}.`;
  const both = Promise.all([asked, models]);
  return card(
    "History",
    about,
    later(both.then(([{ moves }, known]) => versions(alias, moves, known))),
  );
}

function versions(alias, entries, known) {
  const slot = h("div");
  const moves = entries.filter(({ cause }) => Object.hasOwn(MOVES, cause));
  const failures = entries.filter((each) => !moves.includes(each)).slice(0, 3);

  function change({ cause, detail, model_id: id }) {
    const title = known.has(id) ? `“${titleOf(known.get(id))}”` : "a model";
    return [MOVES[cause], " ", cause === "put" ? title : detail && h("small", prose(detail))];
  }

  function rollback({ model_id: id, at }) {
    if (id === moves[0].model_id) return "Served now";
    const undone = "Feedback that came since is undone.";
    const onclick = action(slot, () =>
      moveAlias(alias, id, `its version of ${moment(at)}`, undone),
    );
    return h("button.link", { onclick, "aria-label": `Roll back to ${moment(at)}` }, "Roll back");
  }

  const columns = [
    text("When", ({ at, model_id }) => h("a", { href: `#/models/${model_id}` }, moment(at))),
    text("What", change),
    text("By", ({ created_by }) => created_by),
    text("Version", rollback),
  ];
  return [
    failures.map(({ at, detail }) => notice(`${moment(at)}: ${prose(detail)}`)),
    slot,
    table("History", columns, moves, 10),
  ];
}
