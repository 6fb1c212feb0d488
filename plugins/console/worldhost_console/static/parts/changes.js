// The rows that a turn changed, with their values before and after.

import { h } from "../lib/dom.js";
import { count, pairs } from "../lib/format.js";
import { cell } from "./values.js";
import { badge, button, row, table } from "./widgets.js";

const AT_A_TIME = 10;
const TONES = { insert: "good", update: "warn", delete: "bad" };

function change({ world, table: name, op, key, before, after }) {
  const sides = [
    ["before", before],
    ["after", after],
  ].filter(([, values]) => values);
  const rows = Object.keys(after ?? before).map((column) => [
    column,
    ...sides.map(([side, values]) => cell(values[column], { class: side })),
  ]);
  const title = row(
    badge(op, TONES[op]),
    h("strong", {}, world === "main" ? name : `${world}.${name}`),
    h("span", { class: "muted" }, pairs(key)),
  );
  return h(
    "div",
    { class: "change" },
    title,
    table(["column", ...sides.map(([side]) => side)], rows),
  );
}

export function changeList(changes) {
  if (!changes.length) return h("p", { class: "muted" }, "No rows changed.");
  const batch = (start) => {
    const rest = changes.length - start - AT_A_TIME;
    const next = () => more.replaceWith(batch(start + AT_A_TIME));
    const more = rest > 0 && button(`… ${count(rest, "more row")}`, next, { class: "link" });
    return h(
      "div",
      { class: "stack tight" },
      changes.slice(start, start + AT_A_TIME).map(change),
      more,
    );
  };
  return batch(0);
}
