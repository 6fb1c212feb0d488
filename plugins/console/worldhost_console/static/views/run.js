// One eval run: its scores, its rollouts, its failures, and another run beside it.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { address, go } from "../lib/route.js";
import { failures, grid, paged, percent, score, trialCells } from "../parts/rollouts.js";
import { badge, empty, field, heading, notice, select, table } from "../parts/widgets.js";

const TABS = [
  ["scenarios", "Scenarios"],
  ["failures", "Failures"],
  ["compare", "Compare"],
];
const GAINS = ["improved", "scored higher"];

const getRun = (id, before) => get(`/evals/runs/${encodeURIComponent(id)}`, { before });

function figures(run) {
  const figure = ([name, value, note]) =>
    h("div", { class: "card" }, h("h3", {}, name), h("strong", {}, value), h("small", {}, note));
  return h("div", { class: "figures" }, run.figures.map(figure));
}

function sideBySide(run, route) {
  const sides = [run.before, run];
  const scenarios = sides.map((side) => new Map(side.scenarios.map((each) => [each.id, each])));
  const side = (at, id) => {
    const scenario = scenarios[at].get(id);
    const rates = `${percent(scenario.pass_rate)}, score ${score(scenario.mean_score)}`;
    return [trialCells(sides[at], scenario), h("small", {}, rates)];
  };
  const line = ({ id, change }) => [
    [h("div", {}, id), badge(change, GAINS.includes(change) ? "good" : "bad")],
    side(0, id),
    side(1, id),
  ];
  const columns = ["Scenario", `Before: ${run.before.name}`, `After: ${run.name}`];
  const { verdict, changes } = run.comparison;
  return [
    h("div", { class: "card verdict" }, verdict.map((each) => h("p", {}, each))),
    changes.length
      ? paged(changes, route, (page) =>
          table(columns, page.map(line), { class: "trials", "aria-label": "Changes" }),
        )
      : empty("No change", "No scenario that was compared has another pass rate or score."),
  ];
}

async function otherRuns(run) {
  const others = [];
  for (let start = 0; start !== null; ) {
    const page = await get("/evals/runs", { start, limit: 500 });
    others.push(...page.runs.filter((each) => each.world === run.world && each.id !== run.id));
    start = page.next;
  }
  return others;
}

async function comparison(run, route) {
  const others = await otherRuns(run);
  const before = route.params.before ?? others.find((each) => each.id === run.compared_with)?.id;
  if (!others.length && !before)
    return empty("Nothing to compare with", `There is no other run of ${run.world}.`);
  const label = (each) => `${each.name} (${each.agent}, ${moment(each.updated_at)})`;
  const options = others.map((each) => [each.id, label(each)]);
  const onchange = ({ target }) =>
    go(address("runs", run.id, { tab: "compare", before: target.value }));
  const choice = select([["", "Choose a run"], ...options], before, { id: "before", onchange });
  return [
    field("Compare with", choice),
    before && sideBySide(await getRun(run.id, before), route),
  ];
}

export async function runView(route) {
  const run = await getRun(route.id);
  const tab = TABS.some(([name]) => name === route.params.tab) ? route.params.tab : "scenarios";
  const link = ([name, label]) => {
    const href = address("runs", run.id, { tab: name });
    return h("a", { id: `tab-${name}`, href, "aria-current": name === tab && "page" }, label);
  };
  const elsewhere = run.recorded_elsewhere;
  const caveats = [
    ...run.caveats,
    elsewhere &&
      `This server lacks the run's recordings. To open them, serve with --data-dir ${elsewhere}`,
  ].filter(Boolean);
  return [
    h(
      "header",
      {},
      heading(run.name),
      h("p", { class: "muted" }, run.agent, " on ", run.world, ", in ", run.folder),
    ),
    figures(run),
    h("div", { class: "stack tight" }, caveats.map((each) => notice(each, "warn"))),
    h("nav", { class: "tabs", "aria-label": "Parts of the run" }, TABS.map(link)),
    await { scenarios: grid, failures, compare: comparison }[tab](run, route),
  ];
}
