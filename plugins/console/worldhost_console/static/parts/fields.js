// A form made from a schema, with lists, unions and objects. What is left empty is not sent.
// controls.js says what a control is.

import { fill, h } from "../lib/dom.js";
import { isObject, isSame, objectOf } from "../lib/json.js";
import { allowedValues, parameters, simplify, typeName } from "../lib/schema.js";
import { choiceControl, jsonControl, numberControl, textControl } from "./controls.js";
import { button, disclosure, field, row, select } from "./widgets.js";

const DEEPEST = 12;
const ANY = [{ type: "string" }, { type: "number" }, { type: "boolean" }, { type: "JSON" }];

const isGiven = (value) => value !== undefined;

/** Write `value`, and say whether the control gives it back exactly. */
export function holds(control, value) {
  control.write(value);
  try {
    return isSame(control.read(), value);
  } catch {
    return false;
  }
}

function named(control, name) {
  control.element.ariaLabel = name;
  return control;
}

const group = (...children) => h("div", { class: "stack tight group", role: "group" }, children);

/** Tells an empty list or object from one that is not sent. */
function emptyBox(name, written) {
  const box = h("input", { type: "checkbox", "aria-label": `Send ${name} even if empty` });
  return { box, element: h("label", { class: "check" }, box, `Send ${written} if empty`) };
}

/** Rows that can be added and removed. Each is made by `makeItem(label)`. */
function rowsControl(name, written, makeItem) {
  const [list, empty] = [h("div", { class: "stack tight" }), emptyBox(name, written)];
  let [items, made] = [[], 0];

  function add() {
    const label = `${name} ${++made}`;
    const item = named(makeItem(label), label);
    const remove = () => {
      items = items.filter((each) => each !== item);
      line.remove();
      adder.focus();
    };
    const cross = button("✕", remove, { class: "quiet small", "aria-label": `Remove ${label}` });
    const line = h("div", { class: "item" }, item.element, cross);
    items.push(item);
    list.append(line);
    return item;
  }

  function write(values) {
    [items, made, empty.box.checked] = [[], 0, values?.length === 0];
    fill(list);
    for (const value of values?.length ? values : [undefined]) add().write(value);
  }

  function read() {
    const values = items.map((item) => item.read()).filter(isGiven);
    return values.length || empty.box.checked ? values : undefined;
  }

  const addAndFocus = () => (add(), list.lastChild.querySelector("input,select,textarea")?.focus());
  const adder = button("Add", addAndFocus, { class: "small", "aria-label": `Add to ${name}` });
  write();
  return { element: group(list, row(adder, empty.element)), read, write };
}

function listControl(schema, place) {
  const makeItem = (name) => controlFor(schema.items, { ...place, name });
  const rows = rowsControl(place.name, "[]", makeItem);
  return { ...rows, write: (value) => rows.write(Array.isArray(value) ? value : undefined) };
}

/** A fixed number of values, all of which are given or none. */
function tupleControl(schemas, place) {
  const items = schemas.map((schema, at) => {
    const name = `${place.name} ${at + 1}`;
    return named(controlFor(schema, { ...place, name }), name);
  });

  function read() {
    const values = items.map((item) => item.read());
    if (values.every(isGiven)) return values;
    if (values.some(isGiven)) throw new Error(`Fill in all of ${place.name}, or none of it.`);
  }

  const write = (values) => items.forEach((item, at) => item.write(values?.[at]));
  return { element: group(items.map((item) => item.element)), read, write };
}

/** An object whose keys are typed too. */
function mappingControl(schema, place) {
  function makeEntry(name) {
    const key = h("input", { placeholder: "Key", "aria-label": `${name} key` });
    const inner = controlFor(schema.additionalProperties, { ...place, name });
    const value = named(inner, `${name} value`);

    function read() {
      const entry = [key.value, value.read()];
      if (key.value && isGiven(entry[1])) return entry;
      if (key.value || isGiven(entry[1])) throw new Error(`${name} needs a key and a value.`);
    }

    const write = (entry) => ((key.value = entry?.[0] ?? ""), value.write(entry?.[1]));
    return { element: group(key, value.element), read, write };
  }

  function read() {
    const entries = rows.read();
    const object = entries && objectOf(entries);
    if (!entries || Object.keys(object).length === entries.length) return object;
    throw new Error(`${place.name} has the same key twice.`);
  }

  const rows = rowsControl(place.name, "{}", makeEntry);
  const write = (value) => rows.write(isObject(value) ? Object.entries(value) : undefined);
  return { element: rows.element, read, write };
}

/** A field for each property. It reads as `{}` when they are all empty. */
function propertyFields(schema, place) {
  const fields = parameters(schema, place.root).map((each) => {
    const name = place.name ? `${place.name}.${each.name}` : each.name;
    const control = controlFor(each.schema, { ...place, name });
    return { ...each, control: place.name ? named(control, name) : control };
  });
  const shown = fields.map(({ name, control, type, required, schema: { description } }) =>
    field(name, control.element, {
      note: required ? `${type}, required` : type,
      hint: description,
    }),
  );
  // Keys that were written go back in their own order.
  let order = [];

  function read() {
    const rank = ({ name }) => (order.includes(name) ? order.indexOf(name) : order.length);
    const sorted = fields.toSorted((one, other) => rank(one) - rank(other));
    const entries = sorted.map(({ name, control }) => [name, control.read()]);
    return objectOf(entries.filter(([, value]) => isGiven(value)));
  }

  function write(values) {
    order = isObject(values) ? Object.keys(values) : [];
    for (const { name, control } of fields) {
      control.write(order.includes(name) ? values[name] : undefined);
    }
  }

  return { element: h("div", { class: "stack fields" }, shown), read, write };
}

/** Its fields are made when it is opened, since a type may hold itself. */
function objectControl(schema, place) {
  const empty = emptyBox(place.name, "{}");
  let made = null;
  const fields = () => (made ??= propertyFields(schema, place));
  const details = disclosure(
    h("summary", {}, "Fields"),
    () => h("div", { class: "stack tight" }, fields().element, empty.element),
    { open: place.within.length < 4 && !place.within.slice(0, -1).includes(schema.properties) },
  );

  function read() {
    const values = made?.read() ?? {};
    return Object.keys(values).length || empty.box.checked ? values : undefined;
  }

  function write(value) {
    empty.box.checked = isSame(value, {});
    details.open ||= isObject(value);
    (isObject(value) ? fields() : made)?.write(value);
  }

  return { element: group(details), read, write };
}

/** A choice of type, and the control for the chosen one. */
function unionControl(choices, place) {
  const { name, root } = place;
  const [slot, made] = [h("div"), []];
  const chosen = () =>
    (made[picker.value] ??= named(controlFor(choices[picker.value], place), `${name} value`));
  const show = () => fill(slot, chosen().element);
  const types = choices.map((each, at) => [String(at), typeName(simplify(each, root), root)]);
  const picker = select(types, "0", { onchange: show, "aria-label": `Type of ${name}` });

  function write(value) {
    for (const control of made) control?.write(undefined);
    const fits = ([at]) => ((picker.value = at), holds(chosen(), value));
    if (isGiven(value)) types.some(fits);
    show();
  }

  show();
  return { element: group(picker, slot), read: () => chosen().read(), write };
}

/** `place` has the `root` schema, the value's `name`, and the `properties` of what it is `within`. */
function controlFor(given, place) {
  const schema = simplify(given, place.root);
  const { name, within } = place;
  const inside = { ...place, within: [...within, schema.properties] };
  const values = allowedValues(schema) ?? (schema.type === "boolean" ? [true, false] : null);
  if (values) return choiceControl(schema, name, values);
  if (schema.type === "string") return textControl(schema);
  if (schema.type === "integer" || schema.type === "number") return numberControl(schema, name);
  if (within.length > DEEPEST) return jsonControl(schema, name);
  if (schema.properties) return objectControl(schema, inside);
  if (schema.choices) return unionControl(schema.choices, inside);
  if (schema.prefixItems) return tupleControl(schema.prefixItems, inside);
  if (schema.type === "array") return listControl(schema, inside);
  if (schema.type === "object") return mappingControl(schema, inside);
  return schema.type ? jsonControl(schema, name) : unionControl(ANY, inside);
}

/** The control for a whole schema, such as that of an answer. */
export const schemaControl = (root, name) =>
  named(controlFor(root, { root, name, within: [] }), name);

/** The control for a tool's arguments. */
export function schemaFields(root) {
  const fields = propertyFields(root, { root, name: "", within: [] });
  if (!fields.element.hasChildNodes()) {
    fill(fields.element, h("p", { class: "muted" }, "This tool takes no arguments."));
  }
  return fields;
}
