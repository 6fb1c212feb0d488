// Small pieces that every view uses.

import { connection } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { refresh } from "../lib/route.js";

const DOUBLE_CLICK_MS = 500;
const toast = document.getElementById("toast");
let fields = 0;
// The control that last sent a request, and when. Typing anything makes a repeat deliberate.
let lastUse = null;

addEventListener("input", () => (lastUse = null));
connection.addEventListener("answered", () => {
  for (const message of document.querySelectorAll("[data-outage]")) {
    message.removeAttribute("data-outage");
    fill(message);
  }
});

export const clearToast = () => fill(toast);

/** Show `content` about `error` in `place`, unless the whole page is out of date. */
function report(error, place, ...content) {
  if (error.status === 401 || error.code === "unknown_episode") return refresh();
  place.toggleAttribute("data-outage", Boolean(error.isOutage));
  fill(place, content).scrollIntoView({ block: "nearest" });
}

export function showError(error) {
  const dismiss = button("Dismiss", clearToast, { class: "quiet" });
  report(error, toast, h("p", {}, error.message), dismiss);
}

/** Tell a screen reader what just happened. */
export const announce = (text) => fill(document.getElementById("spoken"), text);

/**
 * A listener that runs `work` once at a time, and once for a double click if it sends a request.
 * It marks the control busy, which keeps its focus.
 */
function guarded(work, onError) {
  return async (event) => {
    event.preventDefault();
    const control = event.currentTarget;
    const isRepeat = control === lastUse?.control && event.timeStamp - lastUse.at < DOUBLE_CLICK_MS;
    // The page may have moved, so that a double click's second half lands on another button.
    const isStray = event.detail > 1 && lastUse !== null;
    if (control.ariaBusy || isRepeat || isStray) return;
    control.ariaBusy = "true";
    try {
      const result = work();
      lastUse = result instanceof Promise ? { control, at: event.timeStamp } : null;
      await result;
    } catch (error) {
      onError(error);
    } finally {
      control.ariaBusy = null;
    }
  };
}

export const button = (label, work, attributes) =>
  h("button", { type: "button", onclick: guarded(work, showError), ...attributes }, label);

// The system's own double click may be slower than ours.
const ignoreSecond = (event) => event.detail > 1 && event.preventDefault();

export const submitButton = (label, attributes) =>
  h("button", { type: "submit", class: "primary", onclick: ignoreSecond, ...attributes }, label);

/** A form that shows what `work` throws at its foot, and keeps what was typed. */
export function form(work, attributes, ...children) {
  const problem = h("p", { class: "notice bad", role: "alert" });
  const onError = (error) => report(error, problem, error.message);
  const onsubmit = guarded(() => (fill(problem), work()), onError);
  return h("form", { onsubmit, autocomplete: "off", ...attributes }, children, problem);
}

/** With no `href`, it is shown but cannot be followed. */
export const linkButton = (label, href, attributes) =>
  h("a", { class: "button", href, "aria-disabled": !href && "true", ...attributes }, label);

export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

export const notice = (text, tone = "") => h("p", { class: `notice ${tone}` }, text);

export const row = (...children) => h("div", { class: "row" }, children);

export const part = (title, ...content) => h("div", { class: "part" }, h("h3", {}, title), content);

export const empty = (title, text, ...actions) =>
  h("section", { class: "empty" }, h("h2", {}, title), h("p", {}, text), row(actions));

export const heading = (title, beside, ...actions) =>
  h("div", { class: "heading" }, row(h("h1", {}, title), beside), row(actions));

export function field(label, control, { note, hint } = {}) {
  control.id ||= `field-${++fields}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  // A label cannot point at a group of controls, and a nested control has its full name already.
  if (!control.labels) control.ariaLabel ??= label;
  const isNamed = Boolean(control.ariaLabel);
  const onclick = () => isNamed && control.focus();
  const name = h("label", { for: !isNamed && control.id, onclick }, label);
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
