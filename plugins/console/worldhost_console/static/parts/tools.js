// A world's tools, each with its parameters, its route and its middleware chain.

import { h } from "../lib/dom.js";
import { asText } from "../lib/format.js";
import { parameters, purpose } from "../lib/schema.js";
import { jsonBlock } from "./values.js";
import { badge, disclosure, table } from "./widgets.js";

function parameterRow({ name, type, required, values, itemValues, schema }) {
  const allowed = values ?? itemValues;
  return [
    h("code", {}, name),
    type,
    required ? badge("required", "accent") : h("code", {}, JSON.stringify(schema.default)),
    [
      h("p", {}, schema.description),
      allowed && h("code", { class: "muted" }, allowed.map(asText).join(" | ")),
    ],
  ];
}

function chain(route, outermost) {
  const link = (name, where, kind) =>
    h("li", { class: kind }, h("code", {}, name), h("small", {}, where));
  return h(
    "ol",
    { class: "chain", "aria-label": "Middleware chain" },
    outermost.map((name) => link(name, "config")),
    route.chain.map((layer) => link(layer.middleware, layer.node)),
    link(route.tool, route.route.join(" › "), "end"),
  );
}

function body(tool, route, outermost) {
  const rows = parameters(tool.input_schema).map(parameterRow);
  return h(
    "div",
    { class: "stack body" },
    h("p", { class: "prose" }, purpose(tool)),
    rows.length > 0 && table(["Parameter", "Type", "Default", "Description"], rows),
    h(
      "div",
      { class: "part" },
      h("h3", {}, "Middleware, outermost first"),
      chain(route, outermost),
    ),
    disclosure(h("summary", {}, "As the agent sees it"), () => jsonBlock(tool)),
  );
}

export function toolItem(tool, world, outermost, open) {
  const route = world.plan.tools.find((each) => each.name === tool.name);
  const summary = h(
    "summary",
    { "data-stop": true },
    h("strong", {}, tool.name),
    h("span", { class: "preview plain" }, purpose(tool).split("\n")[0]),
    world.plan.nodes.length > 1 && badge(route.node),
  );
  return h(
    "li",
    {},
    disclosure(summary, () => body(tool, route, outermost), { class: "turn", open }),
  );
}
