// Controls for single values.
//
// Each is `{element, read(), write(value)}`. `read` gives undefined for one that is left empty, and
// throws for text that is not of its type. `write` does its best, and undefined empties it.

import { h } from "../lib/dom.js";
import { asText } from "../lib/format.js";
import { parseTyped } from "../lib/json.js";
import { select, textBox } from "./widgets.js";

const LONGEST_LINE = 256;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

const defaultOf = (schema) => ((schema.default ?? "") === "" ? "" : asText(schema.default));

const control = (element, fromText, toText = JSON.stringify) => ({
  element,
  read: () => (element.value === "" ? undefined : fromText(element.value)),
  write: (value) => (element.value = value === undefined ? "" : toText(value)),
});

export function choiceControl(schema, name, values) {
  const fallback = defaultOf(schema);
  const options = values.map((value) => [JSON.stringify(value), asText(value)]);
  const element = select([["", fallback && `${fallback} (default)`], ...options], "");
  return control(element, (text) => parseTyped(text, name));
}

export function textControl(schema) {
  const isLine = schema.format || schema.maxLength <= LONGEST_LINE;
  const placeholder = defaultOf(schema) || (schema.format === "date" ? "YYYY-MM-DD" : "");
  const element = isLine ? h("input", { placeholder }) : textBox("", { placeholder, rows: 1 });
  return control(element, (text) => text, asText);
}

export function numberControl(schema, name) {
  const element = h("input", { placeholder: defaultOf(schema), inputmode: "decimal" });
  return control(element, (text) => {
    if (NUMBER.test(text.trim())) return parseTyped(text, name);
    const example = schema.type === "integer" ? "12" : "12 or 0.5";
    throw new Error(`${name} takes a number, such as ${example}, and '${text}' is not one.`);
  });
}

export function jsonControl(schema, name) {
  const placeholder = `JSON ${defaultOf(schema)}`;
  const element = textBox("", { class: "code", rows: 1, placeholder });
  return control(element, (text) => parseTyped(text, name));
}
