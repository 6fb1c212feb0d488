// A run's rollouts: as a grid of scenarios by trials, and grouped by what went wrong.

import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { address } from "../lib/route.js";
import { badge, empty, linkButton, row, table } from "./widgets.js";

const PAGE = 100;
const SHOWN_IN_A_GROUP = 8;
const TONES = { passed: "good", failed: "bad", error: "warn", ungradeable: "warn" };
const MARKS = { passed: "✓", failed: "✕", error: "!", ungradeable: "?" };

/** Never rounded to 0% or 100%, which mean none and all. */
export function percent(rate) {
  if (rate === null) return "–";
  if (rate === 0 || rate === 1) return `${rate * 100}%`;
  return `${(Math.min(Math.max(rate, 0.001), 0.999) * 100).toFixed(1)}%`;
}

export const score = (value) => (value === null ? "–" : value.toFixed(2));

export const statusBadge = (result) =>
  badge(result.status + (result.score === null ? "" : ` ${score(result.score)}`), TONES[result.status]);

const timelineOf = (run, { episode }) =>
  episode && !run.recorded_elsewhere ? address("episodes", episode) : null;

function cell(run, scenario, trial, result) {
  const state = result ? statusBadge(result).textContent : "not run";
  const name = `${scenario.id}, trial ${trial}: ${state}`;
  const href = result && timelineOf(run, result);
  const isPartial = result?.status === "failed" && result.score > 0;
  return h(
    href ? "a" : "span",
    {
      id: `cell-${run.id}-${trial}-${scenario.id}`,
      class: `cell ${TONES[result?.status] ?? ""}`,
      href,
      role: !href && "img",
      "aria-label": name,
      title: [name, result?.reason].filter(Boolean).join("\n"),
    },
    isPartial ? score(result.score) : (MARKS[result?.status] ?? "·"),
  );
}

/** A cell for each trial of one scenario. */
export function trialCells(run, scenario) {
  const results = new Map(scenario.results.map((each) => [each.trial, each]));
  const trials = Array.from({ length: run.trials }, (_, at) => at + 1);
  return h(
    "div",
    { class: "cells" },
    trials.map((trial) => cell(run, scenario, trial, results.get(trial))),
  );
}

/** One page of `items`, as `show` renders it, and links to the pages around it. */
export function paged(items, { id, params }, show) {
  const start = /^\d+$/.test(params.start) && params.start < items.length ? Number(params.start) : 0;
  const end = Math.min(start + PAGE, items.length);
  const link = (label, offered, to) =>
    linkButton(label, offered && address("runs", id, { ...params, start: to }));
  const pager = row(
    link("Previous", start > 0, Math.max(0, start - PAGE)),
    link("Next", end < items.length, end),
    h("span", { class: "muted" }, `${number(start + 1)} to ${number(end)} of ${number(items.length)}`),
  );
  return [show(items.slice(start, end)), items.length > PAGE && pager];
}

export function grid(run, route) {
  const line = (each) => [
    each.id,
    trialCells(run, each),
    percent(each.pass_rate),
    score(each.mean_score),
  ];
  const columns = ["Scenario", "Trials", "Pass rate", "Score"];
  const key = "Worst first. ✓ passed, ✕ or a score failed, ! error, ? ungradeable, · not run.";
  return [
    h("p", { class: "muted" }, key),
    paged(run.scenarios, route, (page) =>
      table(columns, page.map(line), { class: "trials", "aria-label": "Scenarios by trials" }),
    ),
  ];
}

function failureGroup(run, group, route) {
  const at = run.failures.indexOf(group);
  const isWhole = route.params.group === String(at);
  const shown = isWhole ? group.rollouts : group.rollouts.slice(0, SHOWN_IN_A_GROUP);
  const item = (each) => {
    const href = timelineOf(run, each);
    const link = { id: `failure-${at}-${each.episode}`, href, "data-stop": true };
    return h(
      "li",
      {},
      h(href ? "a" : "span", link, `${each.scenario}, trial ${each.trial}`),
      each.found && h("p", { class: "muted" }, "Found ", each.found),
    );
  };
  const all = address("runs", run.id, { tab: "failures", group: at });
  const list = (page) => h("ul", { class: "stack tight" }, page.map(item));
  return h(
    "section",
    { class: "card stack tight failure" },
    row(
      badge(group.status, TONES[group.status]),
      group.guard && badge("guard"),
      h("span", { class: "muted" }, count(group.rollouts.length, "rollout")),
    ),
    h("h2", {}, group.status === "failed" && "Wanted ", group.cause),
    isWhole ? paged(shown, route, list) : list(shown),
    shown.length < group.rollouts.length && h("a", { id: `all-${at}`, href: all }, "Show all"),
  );
}

export function failures(run, route) {
  if (!run.failures.length) return empty("No failures", "Every rollout that has run passed.");
  const chosen = /^\d+$/.test(route.params.group) && run.failures[route.params.group];
  if (chosen) return failureGroup(run, chosen, route);
  return paged(run.failures, route, (page) => page.map((each) => failureGroup(run, each, route)));
}
