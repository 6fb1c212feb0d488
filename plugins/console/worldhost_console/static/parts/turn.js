// One entry of a recording: a turn, or a note between turns.

import { h } from "../lib/dom.js";
import { asText, clip, count, duration, moment, pairs } from "../lib/format.js";
import { isObject } from "../lib/json.js";
import { address } from "../lib/route.js";
import { changeList } from "./changes.js";
import { gradeCard, verdict } from "./grade.js";
import { messageList } from "./messages.js";
import { jsonBlock, prose } from "./values.js";
import { badge, button, disclosure, notice, row } from "./widgets.js";

const part = (title, ...content) => h("div", { class: "part" }, h("h3", {}, title), content);

function summary(turn, attributes) {
  const given = isObject(turn.arguments) ? pairs(turn.arguments) : asText(turn.arguments);
  return h(
    "summary",
    { "data-stop": true, ...attributes },
    h("span", { class: "number" }, `#${turn.n}`),
    h("strong", {}, asText(turn.tool)),
    h("span", { class: "preview" }, clip(given, 200)),
    turn.hidden && badge("hidden"),
    turn.marks?.map((mark) => badge(clip(asText(mark), 40), "accent")),
    turn.error && badge(asText(turn.error.code), "bad"),
    turn.changes.length > 0 && badge(count(turn.changes.length, "row"), "warn"),
    turn.grade && verdict(turn.grade),
    h("span", { class: "took", title: moment(turn.at) }, duration(turn.duration_ms)),
  );
}

function answer({ error, result, hasResult }, episode) {
  if (error) {
    const message = h("div", { class: "notice bad" }, prose(asText(error.message)));
    return part("Error", message, error.details !== null && jsonBlock(error.details));
  }
  const lost = h("p", { class: "muted" }, "Results are not kept while recording is off.");
  return part("Result", episode.ephemeral && !hasResult ? lost : jsonBlock(result));
}

function body(turn, { episode, fork, reuse }) {
  const small = { class: "small" };
  const marks =
    turn.marks &&
    part(
      "Marks",
      turn.marks.map((mark) => prose(asText(mark))),
    );
  return h(
    "div",
    { class: "stack body" },
    h(
      "div",
      { class: "sides" },
      h(
        "div",
        { class: "stack tight" },
        part("Arguments", jsonBlock(turn.arguments)),
        answer(turn, episode),
      ),
      h("div", { class: "stack tight" }, part("Rows changed", changeList(turn.changes)), marks),
    ),
    row(
      fork && button("Fork before", () => fork(turn.n), small),
      fork && button("Fork after", () => fork(turn.n + 1), small),
      reuse && !turn.hidden && button("Edit and call again", () => reuse(turn), small),
      h(
        "a",
        { class: "button small", href: address("episodes", episode.episode_id, { turn: turn.n }) },
        "Link",
      ),
    ),
  );
}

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
  grade,
  error,
  net_change: net,
  saved_before_timeout: saved,
  ...rest
}) {
  if (kind === "damaged") return notice("A line of the recording is damaged here.", "bad");
  return [
    messageList(messages),
    error && h("div", { class: "notice bad" }, prose(asText(error))),
    net && netChange(net),
    grade && gradeCard(grade),
    saved && h("div", { class: "card" }, part("Saved before the timeout", changeList(saved))),
    Object.keys(rest).length > 0 && h("div", { class: "card" }, part("Note", jsonBlock(rest))),
  ];
}

/** `context` has the `episode`, `isOpen(turn)`, and perhaps `fork(at)`, `reuse(turn)`, `target`. */
export function entryItem(entry, context) {
  if (entry.kind !== "turn") return h("li", { class: "stack tight" }, note(entry));
  const isTarget = entry.n === context.target;
  const details = disclosure(
    summary(entry, { "data-focus": isTarget }),
    () => body(entry, context),
    {
      class: `turn${entry.error ? " failed" : ""}`,
      open: isTarget || context.isOpen(entry),
    },
  );
  return h("li", { class: "stack tight" }, messageList(entry.messages), details);
}
