// A form made from a tool's schema. A field that is left empty is not sent.

import { h } from "../lib/dom.js";
import { asText } from "../lib/format.js";
import { parseTyped } from "../lib/json.js";
import { parameters } from "../lib/schema.js";
import { field, select, textBox } from "./widgets.js";

const LONGEST_LINE = 256;

function control({ schema, values, itemValues }) {
  const fallback = (schema.default ?? "") === "" ? "" : asText(schema.default);
  const choices = values ?? (schema.type === "boolean" ? [true, false] : null);
  if (choices) {
    const options = choices.map((value) => [JSON.stringify(value), asText(value)]);
    return { element: select([["", fallback && `${fallback} (default)`], ...options], "") };
  }
  if (schema.type === "string") {
    const isLine = schema.format || schema.maxLength <= LONGEST_LINE;
    const placeholder = fallback || (schema.format === "date" ? "YYYY-MM-DD" : "");
    const element = isLine ? h("input", { placeholder }) : textBox("", { placeholder, rows: 1 });
    return { element, isText: true };
  }
  if (schema.type === "integer" || schema.type === "number") {
    return { element: h("input", { placeholder: fallback, inputmode: "decimal" }) };
  }
  const example = itemValues ? JSON.stringify(itemValues) : fallback;
  return { element: textBox("", { class: "code", rows: 1, placeholder: `JSON ${example}` }) };
}

export function schemaFields(inputSchema) {
  const fields = parameters(inputSchema).map((each) => ({ ...each, ...control(each) }));
  const shown = fields.map(({ name, element, type, required, schema }) =>
    field(name, element, { note: required ? `${type}, required` : type, hint: schema.description }),
  );
  const none = h("p", { class: "muted" }, "This tool takes no arguments.");

  function read() {
    const given = fields.filter(({ element }) => element.value !== "");
    return Object.fromEntries(
      given.map(({ name, element: { value }, isText }) => [
        name,
        isText ? value : parseTyped(value, name),
      ]),
    );
  }

  /** Returns whether the fields can hold `values` exactly. */
  function write(values) {
    for (const { name, element, isText } of fields) {
      const text = isText ? asText : JSON.stringify;
      element.value = Object.hasOwn(values, name) ? text(values[name]) : "";
    }
    try {
      const held = read();
      return Object.keys(values).every(
        (name) => JSON.stringify(held[name]) === JSON.stringify(values[name]),
      );
    } catch {
      return false;
    }
  }

  return { element: h("div", { class: "stack fields" }, shown.length ? shown : none), read, write };
}
