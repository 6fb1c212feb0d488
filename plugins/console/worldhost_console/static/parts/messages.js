// Chat messages: those that an agent recorded beside its turns, and those of a conversation.

import { h } from "../lib/dom.js";
import { asText, clip } from "../lib/format.js";
import { isObject } from "../lib/json.js";
import { errorBlock, jsonBlock, prose } from "./values.js";
import { badge, disclosure, part } from "./widgets.js";

const SIDES = new Map([
  ["user", "user"],
  ["agent", "agent"],
  ["assistant", "agent"],
]);

const isThought = (piece) => piece?.type === "thinking" || piece?.type === "reasoning";
const pieceText = (piece) => asText(piece?.text ?? piece?.thinking ?? piece?.reasoning ?? piece);
const joined = (pieces) => [pieces ?? []].flat().map(pieceText).join("\n");
const callText = (call) => asText((call?.function ?? call)?.name ?? call);

function message(given) {
  const fields = isObject(given) ? given : { content: given };
  const { role = "message", tool_calls: calls } = fields;
  const pieces = [fields.content ?? []].flat();
  const text = joined(pieces.filter((piece) => !isThought(piece)));
  const thought = joined(fields.reasoning_content || fields.reasoning || pieces.filter(isThought));
  const called =
    Array.isArray(calls) && calls.length > 0 && `Calls ${calls.map(callText).join(", ")}`;
  const isBare = Object.keys(fields).every((key) => key === "role" || key === "content");
  if (!text && !called && !thought && isBare) return null;
  return h(
    "div",
    { class: `message ${SIDES.get(role) ?? ""}` },
    h("h3", {}, SIDES.get(role) ?? asText(role)),
    h(
      "div",
      {},
      thought && h("div", { class: "thought" }, h("small", {}, "Reasoning"), prose(thought)),
      text && prose(text),
      called && h("p", { class: "muted" }, called),
      !text && !called && !thought && prose(asText(given)),
    ),
  );
}

export const messageList = (messages) => [messages ?? []].flat().map(message);

/** A call that the user made with one of its own tools. */
export function userCall({ tool, arguments: given, result, error }) {
  const summary = h(
    "summary",
    { "data-stop": true },
    h("strong", {}, asText(tool)),
    h("span", { class: "preview" }, clip(asText(given), 200)),
    badge("by the user", "accent"),
    error && badge(asText(error.code), "bad"),
  );
  const answer = () =>
    error ? part("Error", errorBlock(error)) : part("Result", jsonBlock(result));
  const body = () =>
    h("div", { class: "sides body" }, part("Arguments", jsonBlock(given)), answer());
  return disclosure(summary, body, { class: `turn world${error ? " failed" : ""}` });
}

/** A message of a conversation, after the calls that the user made before it spoke. */
export const spoken = ({ role, text, calls = [] }) => [
  calls.map(userCall),
  message({ role, content: text }),
];
