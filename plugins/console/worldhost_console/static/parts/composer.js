// Picks a tool, and takes its arguments as a form or as JSON.

import { fill, h } from "../lib/dom.js";
import { isObject, parseTyped } from "../lib/json.js";
import { purpose } from "../lib/schema.js";
import { schemaFields } from "./fields.js";
import { button, field, form, row, select, submitButton, textBox } from "./widgets.js";

/** One tool's arguments. They are kept while another tool is chosen. */
function editor(tool) {
  const fields = schemaFields(tool.input_schema);
  const raw = textBox("{}", { class: "code tall", rows: 8, "aria-label": "Arguments as JSON" });
  const asForm = button("Form", toForm);
  const asJson = button("JSON", () => raw.hidden && load(fields.read(), true));
  const modes = h(
    "div",
    { class: "segments", role: "group", "aria-label": "Input" },
    asForm,
    asJson,
  );

  function load(values, wantsJson) {
    const isJson = wantsJson || !isObject(values) || !fields.write(values);
    if (isJson) raw.value = JSON.stringify(values, null, 2);
    [raw.hidden, fields.element.hidden] = [!isJson, isJson];
    [asJson.ariaPressed, asForm.ariaPressed] = [String(isJson), String(!isJson)];
    return isJson;
  }

  function text() {
    if (raw.hidden) return JSON.stringify(fields.read());
    const typed = raw.value.trim() || "{}";
    parseTyped(typed, "The text");
    return typed;
  }

  function toForm() {
    if (!raw.hidden && load(parseTyped(text(), "The text"))) {
      throw new Error("The form cannot hold these arguments exactly, so they stay as JSON.");
    }
  }

  load({});
  const element = h(
    "div",
    { class: "stack" },
    h("p", { class: "muted prose" }, purpose(tool)),
    h("div", { class: "row spread" }, h("h3", {}, "Arguments"), modes),
    fields.element,
    raw,
  );
  return { element, text, load };
}

/** `onCall(name, text)` is given the arguments as JSON text, exactly as typed. */
export function composer(tools, chosen, { onCall, onChoose }) {
  const editors = new Map();
  const slot = h("div");
  const onchange = () => (show(), onChoose(picker.value));
  const picker = select(
    tools.map((tool) => tool.name),
    chosen,
    { onchange, class: "code", "data-search": true },
  );

  function show() {
    const tool = tools[picker.selectedIndex];
    if (!editors.has(tool)) editors.set(tool, editor(tool));
    if (!slot.contains(editors.get(tool).element)) fill(slot, editors.get(tool).element);
    return editors.get(tool);
  }

  function reuse(turn) {
    if (!tools.some((tool) => tool.name === turn.tool))
      throw new Error(`There is no tool '${turn.tool}'.`);
    picker.value = turn.tool;
    onchange();
    show().load(turn.arguments);
    picker.focus();
  }

  show();
  const element = form(
    () => onCall(picker.value, show().text()),
    { class: "card stack composer", "aria-label": "Call a tool" },
    field("Tool", picker),
    slot,
    h("div", { class: "foot" }, row(submitButton("Call"), h("kbd", {}, "Ctrl+Enter"))),
  );
  return { element, reuse };
}
