// A world's composition as a picture: each node to the right of all that add it.

import { h, svg } from "../lib/dom.js";
import { clip, count } from "../lib/format.js";

const [WIDTH, HEIGHT, GAP_X, GAP_Y, MARGIN] = [220, 68, 130, 22, 8];

function depths(nodes) {
  const depth = new Map(nodes.map((node) => [node.path, 0]));
  for (let changed = true, rounds = 0; changed && rounds < nodes.length; rounds++) {
    changed = false;
    for (const node of nodes) {
      for (const child of Object.values(node.adds)) {
        changed ||= depth.get(child) <= depth.get(node.path);
        depth.set(child, Math.max(depth.get(child), depth.get(node.path) + 1));
      }
    }
  }
  return depth;
}

/** A leaf takes a row of its own, and its host sits level with the middle of its children. */
function layOut(nodes) {
  const depth = depths(nodes);
  const byPath = new Map(nodes.map((node) => [node.path, node]));
  const rows = new Map();
  const reached = new Set();
  let free = 0;
  const place = (node) => {
    // Its own children are claimed first, so that a shared one gets a row that no box blocks.
    const own = [...new Set(Object.values(node.adds))].filter((path) => !reached.has(path));
    own.forEach((path) => reached.add(path));
    const below = own.map((path) => place(byPath.get(path)));
    rows.set(node.path, below.length ? (below[0] + below.at(-1)) / 2 : free++);
    return rows.get(node.path);
  };
  place(nodes[0]);
  const corner = (path) => ({
    x: MARGIN + depth.get(path) * (WIDTH + GAP_X),
    y: MARGIN + rows.get(path) * (HEIGHT + GAP_Y),
  });
  return new Map(nodes.map(({ path }) => [path, corner(path)]));
}

function edge(from, to, name) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
  const bend = GAP_X / 2;
  const line = `M${x1} ${y1}C${x1 + bend} ${y1} ${x1 + bend} ${y2} ${x1 + GAP_X} ${y2}H${x2}`;
  return svg(
    "path",
    { class: "edge", d: `${line}m-7 -4l7 4l-7 4` },
    svg("title", {}, `added as ${name}`),
  );
}

function box(node, { x, y }, plan) {
  const tools = plan.tools.filter((tool) => tool.node === node.path).length;
  const detail = [count(tools, "tool"), node.scope && `scope ${node.scope}`]
    .filter(Boolean)
    .join(" · ");
  return svg(
    "g",
    { class: node === plan.nodes[0] ? "node root" : "node", transform: `translate(${x} ${y})` },
    svg("title", {}, `${node.path}: ${node.world} ${node.world_version}`),
    svg("rect", { width: WIDTH, height: HEIGHT, rx: 8 }),
    svg("text", { x: 14, y: 22, class: "path" }, clip(node.path, 20)),
    svg("text", { x: 14, y: 40 }, clip(`${node.world} ${node.world_version}`, 28)),
    svg("text", { x: 14, y: 56 }, clip(detail, 28)),
    svg("circle", { cx: WIDTH - 20, cy: 19, r: 10 }),
    svg(
      "text",
      { x: WIDTH - 20, y: 23, class: "order" },
      String(plan.startup_order.indexOf(node.path) + 1),
    ),
  );
}

export function diagram(plan) {
  const corners = layOut(plan.nodes);
  const width = Math.max(...[...corners.values()].map(({ x }) => x)) + WIDTH + MARGIN;
  const height = Math.max(...[...corners.values()].map(({ y }) => y)) + HEIGHT + MARGIN;
  const edges = plan.nodes.map((node) =>
    Object.entries(node.adds).map(([name, path]) =>
      edge(corners.get(node.path), corners.get(path), name),
    ),
  );
  const boxes = plan.nodes.map((node) => box(node, corners.get(node.path), plan));
  const picture = svg(
    "svg",
    { width, height, role: "img", "aria-label": "Which world adds which" },
    edges,
    boxes,
  );
  return h("div", { class: "card diagram" }, picture);
}
