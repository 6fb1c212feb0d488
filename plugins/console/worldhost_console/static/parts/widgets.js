// Small pieces that every view uses.

import { fill, h } from "../lib/dom.js";
import { refresh } from "../lib/route.js";

const toast = document.getElementById("toast");
let fields = 0;

export const clearToast = () => fill(toast);

export function showError(error) {
  if (error.status === 401) refresh();
  else fill(toast, h("p", {}, error.message), button("Dismiss", clearToast, { class: "quiet" }));
}

/** Tell a screen reader what just happened. */
export const announce = (text) => fill(document.getElementById("spoken"), text);

/** A listener that runs `work` once at a time. It marks the control busy, which keeps its focus. */
function guarded(work, onError) {
  return async (event) => {
    event.preventDefault();
    const control = event.currentTarget;
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    try {
      await work();
    } catch (error) {
      onError(error);
    } finally {
      control.ariaBusy = null;
    }
  };
}

export const button = (label, work, attributes) =>
  h("button", { type: "button", onclick: guarded(work, showError), ...attributes }, label);

export const submitButton = (label, attributes) =>
  h("button", { type: "submit", class: "primary", ...attributes }, label);

/** A form that shows what `work` throws at its foot, and keeps what was typed. */
export function form(work, attributes, ...children) {
  const problem = h("p", { class: "notice bad", role: "alert" });
  const onError = (error) => {
    if (error.status === 401) return refresh();
    fill(problem, error.message).scrollIntoView({ block: "nearest" });
  };
  const onsubmit = guarded(() => (fill(problem), work()), onError);
  return h("form", { onsubmit, autocomplete: "off", ...attributes }, children, problem);
}

/** With no `href`, it is shown but cannot be followed. */
export const linkButton = (label, href, attributes) =>
  h("a", { class: "button", href, "aria-disabled": !href && "true", ...attributes }, label);

export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

export const notice = (text, tone = "") => h("p", { class: `notice ${tone}` }, text);

export const row = (...children) => h("div", { class: "row" }, children);

export const empty = (title, text, ...actions) =>
  h("section", { class: "empty" }, h("h2", {}, title), h("p", {}, text), row(actions));

export const heading = (title, beside, ...actions) =>
  h("div", { class: "heading" }, row(h("h1", {}, title), beside), row(actions));

export function field(label, control, { note, hint } = {}) {
  control.id ||= `field-${++fields}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const name = h("label", { for: control.id }, label);
  return h(
    "div",
    { class: "field" },
    h("div", { class: "name" }, name, note && h("span", {}, note)),
    control,
    hint && h("small", { id: `${control.id}-hint` }, hint),
  );
}

/** `options` are texts, or [value, label] pairs. */
export function select(options, chosen, attributes) {
  const items = options.map((option) => {
    const [value, label] = Array.isArray(option) ? option : [option, option];
    return h("option", { value, selected: value === chosen }, label);
  });
  return h("select", attributes, items);
}

export const textBox = (text, attributes) =>
  h("textarea", { rows: 2, spellcheck: "false", ...attributes }, text);

export function table(columns, rows, attributes) {
  const head = h(
    "tr",
    {},
    columns.map((each) => (each.nodeType ? each : h("th", {}, each))),
  );
  const cells = (values) =>
    values.map((each) => (each?.tagName === "TD" ? each : h("td", {}, each)));
  const body = rows.map((values) => h("tr", {}, cells(values)));
  const element = h("table", attributes, h("thead", {}, head), h("tbody", {}, body));
  return h("div", { class: "scroll" }, element);
}

/** A `details` whose body is built when it is first opened. */
export function disclosure(summary, build, attributes = {}) {
  const details = h("details", attributes, summary);
  const complete = () => details.open && details.children.length === 1 && details.append(build());
  details.addEventListener("toggle", complete);
  complete();
  return details;
}
