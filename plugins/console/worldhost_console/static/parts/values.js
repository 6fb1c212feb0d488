// JSON, SQL and cells as coloured text. A long one is cut until the rest is asked for.

import { fill, h } from "../lib/dom.js";
import { asText, count } from "../lib/format.js";
import { directionOf } from "../lib/text.js";
import { button } from "./widgets.js";

const JSON_TOKENS =
  /(?<key>"(?:[^"\\]|\\.)*"(?=:))|(?<string>"(?:[^"\\]|\\.)*"?)|(?<literal>-?\d[\d.eE+-]*|true|false|null)/g;
const SQL_TOKENS = /(?<comment>--.*)|(?<string>'[^']*')|(?<key>\b[A-Z]{2,}\b)/g;
const MOST_COLOURED = 60_000;

function coloured(text, tokens) {
  if (text.length > MOST_COLOURED) return text;
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(tokens)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    parts.push(text.slice(done, match.index), h("span", { class: `token-${kind}` }, match[0]));
    done = match.index + match[0].length;
  }
  return [parts, text.slice(done)];
}

export function shortened(element, text, length, render = (part) => part) {
  if (text.length <= length) return fill(element, render(text));
  const more = count(text.length - length, "more character");
  const showAll = button(`… ${more}`, () => fill(element, render(text)), { class: "link" });
  return fill(element, render(text.slice(0, length)), showAll);
}

export const jsonBlock = (value) =>
  shortened(h("pre"), JSON.stringify(value ?? null, null, 2), 4000, (text) =>
    coloured(text, JSON_TOKENS),
  );

export const sqlBlock = (text) => h("pre", { class: "whole" }, coloured(text, SQL_TOKENS));

export const prose = (text) =>
  shortened(h("p", { class: "prose", dir: directionOf(text) }), text, 1500);

export const errorBlock = ({ message, details = null }) => [
  h("div", { class: "notice bad" }, prose(asText(message))),
  details !== null && jsonBlock(details),
];

export function cell(value, attributes) {
  const td = h("td", attributes);
  if (value === null || value === "") {
    return fill(td, h("span", { class: "absent" }, value === null ? "NULL" : "empty"));
  }
  return shortened(td, asText(value), 160);
}
