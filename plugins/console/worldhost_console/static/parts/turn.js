// One entry of a recording: a turn, or what came between turns.

import { h } from "../lib/dom.js";
import { asText, clip, count, duration, instant, moment, pairs } from "../lib/format.js";
import { isObject } from "../lib/json.js";
import { address } from "../lib/route.js";
import { changeList } from "./changes.js";
import { actorBadge, firings } from "./doings.js";
import { verdict } from "./grade.js";
import { messageList, spoken } from "./messages.js";
import { otherEntry } from "./notes.js";
import { errorBlock, jsonBlock, prose } from "./values.js";
import { badge, button, disclosure, part, row } from "./widgets.js";

function summary(turn, attributes) {
  const given = isObject(turn.arguments) ? pairs(turn.arguments) : asText(turn.arguments);
  return h(
    "summary",
    { "data-stop": true, ...attributes },
    h("span", { class: "number" }, `#${turn.n}`),
    h("strong", {}, asText(turn.tool)),
    h("span", { class: "preview" }, !turn.said && clip(given, 200)),
    actorBadge(turn.actor),
    turn.hidden && badge("hidden"),
    turn.marks?.map((mark) => badge(clip(asText(mark), 40), "accent")),
    turn.error && badge(asText(turn.error.code), "bad"),
    turn.changes.length > 0 && badge(count(turn.changes.length, "row"), "warn"),
    turn.grade && verdict(turn.grade),
    h("span", { class: "took", title: moment(turn.at) }, duration(turn.duration_ms)),
  );
}

function answer({ error, result, hasResult }, episode) {
  if (error) return part("Error", errorBlock(error));
  const lost = h("p", { class: "muted" }, "Results are not kept while recording is off.");
  return part("Result", episode.ephemeral && !hasResult ? lost : jsonBlock(result));
}

function body(turn, { episode, fork, reuse }) {
  const small = { class: "small" };
  const given = jsonBlock(turn.arguments);
  // What JSON cannot hold, such as 1e400, is recorded as a stand-in, which must not be sent.
  const isRepeatable = !turn.hidden && !turn.refused;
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
        part(turn.refused ? "Arguments, as far as recorded" : "Arguments", given),
        answer(turn, episode),
      ),
      h("div", { class: "stack tight" }, part("Rows changed", changeList(turn.changes)), marks),
    ),
    row(
      fork && button("Fork before", () => fork(turn.n), small),
      fork && button("Fork after", () => fork(turn.n + 1), small),
      reuse && isRepeatable && button("Edit and call again", () => reuse(turn), small),
      h(
        "a",
        { class: "button small", href: address("episodes", episode.episode_id, { turn: turn.n }) },
        "Link",
      ),
      turn.clock && h("small", {}, `The world's clock read ${instant(turn.clock)}.`),
    ),
  );
}

function turnDetails(turn, context) {
  const isTarget = turn.n === context.target;
  return disclosure(summary(turn, { "data-focus": isTarget }), () => body(turn, context), {
    class: `turn${turn.error ? " failed" : ""}${turn.said ? " say" : ""}`,
    open: isTarget || context.isOpen(turn),
  });
}

/**
 * `context` has the `episode` and `isOpen(turn)`, and perhaps `fork(at)`, `reuse(turn)`, `target`
 * and `hidesMessages`.
 */
export function entryItem(entry, context) {
  const { messages, said = [] } = context.hidesMessages ? {} : entry;
  const by = (role) => said.filter((each) => each.role === role).map(spoken);
  const item = (...rest) =>
    h("li", { class: "stack tight" }, messageList(messages), by("agent"), rest);
  if (entry.kind !== "turn") return item(by("user"), otherEntry(entry));
  const turn = turnDetails(entry, context);
  return item(firings(entry.world_before), turn, firings(entry.world_after), by("user"));
}
