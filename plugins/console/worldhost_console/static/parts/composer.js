// Picks a tool, and takes its arguments as a form or as JSON.

import { fill, h } from "../lib/dom.js";
import { draft } from "../lib/drafts.js";
import { parseTyped } from "../lib/json.js";
import { purpose } from "../lib/schema.js";
import { holds, schemaFields } from "./fields.js";
import { button, field, form, row, select, submitButton, textBox } from "./widgets.js";

/** One tool's arguments. They are kept while another tool or page is shown. */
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
    const isJson = wantsJson || !holds(fields, values);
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

/** `submit` has no fields of its own, so that there is one place for the answer. */
function submitEditor({ text, load }) {
  const about = "Ends the task with the answer in the box above, as Submit does.";
  return { element: h("p", { class: "muted prose" }, about), text, load };
}

/** `onCall(name, text)` is given the arguments as JSON text, exactly as typed. */
export function composer(id, tools, { chosen, answer, onCall, onChoose, label = "Tool" }) {
  const slot = h("div");
  const last = draft(id, label, () => ({ name: null }));
  const onchange = () => (show(), onChoose?.(picker.value));
  const picker = select(
    tools.map((tool) => tool.name),
    chosen ?? last.name,
    { onchange, class: "code", "data-search": true },
  );

  function show() {
    const tool = tools[picker.selectedIndex];
    // After a restart of the server, a tool of the same name may take other arguments.
    const shown =
      answer && tool.name === "submit"
        ? submitEditor(answer)
        : draft(id, label + JSON.stringify(tool), () => editor(tool));
    if (!slot.contains(shown.element)) fill(slot, shown.element);
    last.name = tool.name;
    return shown;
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
    field(label, picker),
    slot,
    h("div", { class: "foot" }, row(submitButton("Call"), h("kbd", {}, "Ctrl+Enter"))),
  );
  return { element, reuse };
}
