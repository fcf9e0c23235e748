// A matching model's entities: the records that are one thing, and the list without its duplicates.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { field } from "../lib/fields.js";
import { download } from "../lib/files.js";
import { count, counted, wholePercent } from "../lib/format.js";
import { action, later } from "../lib/notices.js";
import { carriedBy, cells, featuresOf, rowName } from "../lib/rows.js";
import { number, table, text } from "../lib/table.js";
import { card, nothing } from "../lib/widgets.js";
import { titleOf } from "./job.js";

const MOST_BROWSED = 20_000; // records

export function entitiesTab(model) {
  const { data, entities } = model;
  const [path, slot] = [`${model.path}/entities`, h("div")];
  const fields = [...new Set([...featuresOf(model), ...carriedBy(model)])];
  function saver(selector, words, suffix, query) {
    const save = () => download(path, { fields, ...query }, `${titleOf(model)}-${suffix}.csv`);
    return h(selector, { onclick: action(slot, save) }, words);
  }
  return [
    card(
      "The cleaned list",
      "It has one record of each entity: the one with the fewest blanks.",
      h(
        "p.lead",
        `${counted(data.rows, "record")} are ${counted(entities, "entity", "entities")}.`,
      ),
      slot,
      h(
        "div.inline",
        saver("button.primary", "Download the cleaned list", "cleaned", { distinct: true }),
        saver("button", "Download every record", "entities"),
      ),
    ),
    card(
      "The duplicates",
      "The entities of several records, the least certain first.",
      later(get(path, { min_size: 2, fields, limit: MOST_BROWSED }).then(browser)),
    ),
  ];
}

function browser({ entities: records, next }) {
  if (!records.length) return nothing("It found no duplicates.");
  const groups = [...Map.groupBy(records, ({ entity }) => entity)].map(([entity, members]) => ({
    entity,
    members,
    certainty: Math.min(...members.map(({ probability }) => probability)),
    words: members
      .flatMap(({ id, fields }) => [id, ...Object.values(fields)])
      .join(" ")
      .toLowerCase(),
  }));
  groups.sort((a, b) => a.certainty - b.certainty);
  const member = (record) => h("div.member", h("strong", rowName(record)), cells(record.fields));
  const columns = [
    text("Entity", ({ entity }) => `No. ${entity}`),
    number("Records", ({ members }) => count(members.length)),
    number("Certainty", ({ certainty }) => wholePercent(certainty)),
    text("Values", ({ members }) => members.slice(0, 20).map(member)),
  ];
  const [search, holder] = [h("input", { type: "search", oninput: show }), h("div")];
  function show() {
    const wanted = search.value.toLowerCase().split(/\s+/);
    const found = groups.filter(({ words }) => wanted.every((word) => words.includes(word)));
    fill(
      holder,
      found.length ? table("Entities", columns, found, 10) : nothing("None has those words."),
    );
  }
  show();
  return [
    h("div.inline", field("Find", search)),
    next &&
      h(
        "small",
        `These are of the first ${count(MOST_BROWSED)} such records. The downloads have all.`,
      ),
    holder,
  ];
}
