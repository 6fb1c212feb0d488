// The list of eval runs.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, moment, number } from "../lib/format.js";
import { address } from "../lib/route.js";
import { percent, score } from "../parts/rollouts.js";
import { badge, empty, heading, linkButton, row, table } from "../parts/widgets.js";

const COLUMNS = ["Run", "Pass rate", "Score", "Passed", "Agent", "World", "Updated"];

function runRow(run) {
  const link = h(
    "a",
    { id: `run-${run.id}`, href: address("runs", run.id), title: run.folder, "data-stop": true },
    run.name,
  );
  if (run.problem) {
    const span = { colspan: COLUMNS.length - 1 };
    return [link, h("td", span, badge("unreadable", "bad"), " ", run.problem)];
  }
  return [
    link,
    percent(run.pass_rate),
    score(run.mean_score),
    row(
      h("span", {}, `${number(run.passed)}/${number(run.scored)}`),
      run.errors > 0 && badge(count(run.errors, "error"), "warn"),
      run.ungradeable > 0 && badge(`${number(run.ungradeable)} ungradeable`, "warn"),
      run.pending > 0 && badge(`${number(run.pending)} not run`),
    ),
    run.agent,
    run.world,
    h("span", { class: "muted" }, moment(run.updated_at)),
  ];
}

export async function runsView({ params: { start } }) {
  const { runs, next } = await get("/evals/runs", { start });
  const advice =
    "Make one with worldhost eval, in this server's data folder. For runs from elsewhere, add " +
    "their folder to transports.console.run_folders.";
  return [
    heading("Runs"),
    runs.length
      ? table(COLUMNS, runs.map(runRow), { class: "runs", "aria-label": "Runs" })
      : empty("No runs here", advice),
    (start || next) &&
      row(
        linkButton("Newest", start && address("runs")),
        linkButton("Older", next && address("runs", null, { start: next })),
      ),
  ];
}
