// The chat messages that a recording holds beside its turns.

import { h } from "../lib/dom.js";
import { asText } from "../lib/format.js";
import { isObject } from "../lib/json.js";
import { prose } from "./values.js";

const partText = (part) => asText(part?.text ?? part);
const callText = (call) => asText((call?.function ?? call)?.name ?? call);

function message(given) {
  const {
    role = "message",
    content,
    tool_calls: calls,
    reasoning_content: reasoning,
  } = isObject(given) ? given : { content: given };
  const text = [content ?? []].flat().map(partText).join("\n");
  const called =
    Array.isArray(calls) && calls.length > 0 && `Calls ${calls.map(callText).join(", ")}`;
  return h(
    "div",
    { class: "message" },
    h("h3", {}, asText(role)),
    h(
      "div",
      {},
      reasoning && h("div", { class: "muted" }, prose(asText(reasoning))),
      text && prose(text),
      called && h("p", { class: "muted" }, called),
      !text && !called && prose(asText(given)),
    ),
  );
}

export const messageList = (messages) => [messages ?? []].flat().map(message);
