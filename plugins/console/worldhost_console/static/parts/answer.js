// The one box for a task's answer. Grade tries it out, and Submit ends the task with it.

import { draft } from "../lib/drafts.js";
import { h } from "../lib/dom.js";
import { simplify, typeName } from "../lib/schema.js";
import { holds, schemaControl } from "./fields.js";
import { button, form, row, submitButton } from "./widgets.js";

function answerControl(schema) {
  const control = schemaControl(schema ?? { type: "string" }, "Answer");
  control.element.placeholder = schema
    ? `Answer (${typeName(simplify(schema, schema), schema)})`
    : "Answer, if the task asks for one";
  return control;
}

/** `onGrade(reply)` is given an agent's reply, and `onSubmit(text)` the arguments of `submit`. */
export function answerBox(episode, { onGrade, onSubmit, onEdit }) {
  const schema = episode.header.scenario.answer_schema;
  const control = draft(episode.episode_id, "answer", () => answerControl(schema));
  const text = () => JSON.stringify({ answer: control.read() });
  // The server reads a reply to a typed task as JSON, so "7" must stay quoted.
  const reply = () => (schema ? JSON.stringify(control.read()) : control.read());
  const controls = h(
    "fieldset",
    {},
    control.element,
    row(
      submitButton("Grade", { class: null, title: "Takes no turn, and records nothing." }),
      button("Submit", () => onSubmit(text()), {
        class: "primary",
        title: "Ends the task with this answer, and records its grade.",
      }),
    ),
  );
  const attributes = { class: "grading", "aria-label": "Grading", oninput: onEdit };
  return {
    element: form(() => onGrade(reply()), attributes, controls),
    text,
    load(values) {
      if (holds(control, values?.answer)) return;
      control.write(undefined);
      throw new Error("The answer box cannot hold that answer, which is not of the task's type.");
    },
    close: () => (controls.disabled = true),
  };
}
