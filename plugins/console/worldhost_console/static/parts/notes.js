// The entries of a recording that are not turns.

import { h } from "../lib/dom.js";
import { asText, count } from "../lib/format.js";
import { changeList } from "./changes.js";
import { advance } from "./doings.js";
import { gradeCard } from "./grade.js";
import { jsonBlock, prose } from "./values.js";
import { disclosure, notice, part } from "./widgets.js";

const card = (title, content) => h("div", { class: "card" }, part(title, content));

function netChange(net) {
  if (!Array.isArray(net.rows)) return jsonBlock(net);
  const shown =
    net.count > net.rows.length ? `, of which the first ${net.rows.length} were recorded` : "";
  const title = h(
    "summary",
    {},
    `Net change: ${count(net.count ?? net.rows.length, "row")}${shown}`,
  );
  return disclosure(title, () => changeList(net.rows), { class: "card" });
}

function note({
  n,
  kind,
  at,
  messages,
  said,
  grade,
  error,
  net_change: net,
  saved_before_timeout: saved,
  awaiting_reply_to: awaited,
  ...rest
}) {
  return [
    awaited !== undefined && h("p", { class: "aside" }, "The agent's message has no reply."),
    error && h("div", { class: "notice bad" }, prose(asText(error))),
    net && netChange(net),
    saved && card("Saved before the timeout", changeList(saved)),
    Object.keys(rest).length > 0 && card("Note", jsonBlock(rest)),
  ];
}

const KINDS = new Map([
  ["advance", advance],
  ["opening", ({ changes }) => changes.length > 0 && card("By the user", changeList(changes))],
  ["cut_off", ({ reason }) => notice(`The conversation was cut off: ${reason}`, "warn")],
  ["unrecorded", ({ by }) => notice(`Rows may have changed here, unrecorded, by ${by}.`, "warn")],
  ["damaged", () => notice("A line of the recording is damaged here.", "bad")],
]);

/** All of an entry but its messages. */
export const otherEntry = (entry) => [
  (KINDS.get(entry.kind) ?? note)(entry),
  entry.grade && gradeCard(entry.grade),
];
