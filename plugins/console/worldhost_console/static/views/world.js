// World: its tools, its schema and its composition.

import { findWorld } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { address, go, remember } from "../lib/route.js";
import { diagram } from "../parts/diagram.js";
import { toolItem } from "../parts/tools.js";
import { sqlBlock } from "../parts/values.js";
import { badge, disclosure, empty, heading, linkButton, select, table } from "../parts/widgets.js";

function tools(world, server, params) {
  const list = h("ul", { class: "stack tight" });
  const search = h("input", {
    type: "search",
    value: params.search,
    placeholder: `Search ${count(world.tools.length, "tool")}`,
    "aria-label": "Search tools",
    "data-search": true,
    oninput: () => (show(), remember(address("world", world.name, { search: search.value }))),
  });

  function show() {
    const wanted = search.value.trim().toLowerCase();
    const found = world.tools.filter((tool) =>
      `${tool.name} ${tool.description}`.toLowerCase().includes(wanted),
    );
    const isOpen = (tool) => found.length === 1 || tool.name.toLowerCase() === wanted;
    const items = found.map((tool) => toolItem(tool, world, server.middleware, isOpen(tool)));
    const why = wanted
      ? "No name or description has that text."
      : "This world offers none to agents.";
    fill(list, items.length ? items : h("li", {}, empty("No tools", why)));
  }

  show();
  return [search, list];
}

const schema = (world) =>
  world.plan.nodes.map((node, at) => {
    const summary = h(
      "summary",
      { "data-stop": true },
      h("strong", {}, node.path),
      h("span", { class: "preview plain" }, node.world),
    );
    const build = () =>
      h(
        "div",
        { class: "body" },
        sqlBlock(world.schemas[node.path].trim() || "-- This store has no tables."),
      );
    return disclosure(summary, build, { class: "turn", open: at === 0 });
  });

function composition({ plan }) {
  const rows = plan.startup_order.map((path, at) => {
    const node = plan.nodes.find((each) => each.path === path);
    const adds = Object.entries(node.adds).map(([name, to]) =>
      name === to ? to : `${to} as ${name}`,
    );
    return [
      String(at + 1),
      h("code", {}, path),
      `${node.world} ${node.world_version}`,
      node.scope,
      adds.join(", "),
      node.aliases.join(", "),
    ];
  });
  return [
    diagram(plan),
    h("h2", {}, "Startup order"),
    table(["Order", "Store", "World", "Scope", "Adds", "Also reached as"], rows),
  ];
}

const TABS = new Map([
  ["tools", ["Tools", tools]],
  ["schema", ["Schema", schema]],
  ["composition", ["Composition", composition]],
]);

export function worldView({ id, params, server }) {
  const world = findWorld(server, id);
  const tab = TABS.has(params.tab) ? params.tab : "tools";
  const onchange = () => go(address("world", picker.value, { tab }));
  const picker = select(
    server.worlds.map((each) => each.name),
    world.name,
    { id: "world", "aria-label": "World", onchange },
  );
  const tabs = [...TABS].map(([name, [label]]) =>
    h(
      "a",
      {
        id: `tab-${name}`,
        href: address("world", world.name, { tab: name }),
        "aria-current": name === tab && "page",
      },
      label,
    ),
  );
  const start = linkButton("Play this world", address("play", null, { world: world.name }));
  return [
    h(
      "header",
      {},
      heading(world.name, badge(world.version), server.worlds.length > 1 && picker, start),
      h("p", { class: "muted prose" }, world.description),
    ),
    h("nav", { class: "tabs", "aria-label": "Parts of the world" }, tabs),
    TABS.get(tab)[1](world, server, params),
  ];
}
