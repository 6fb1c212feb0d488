"""The report: one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from contextlib import closing
from html import escape
from importlib.resources import files
from typing import Any

from worldhost.command import printable
from worldhost.recordings import Recordings
from worldhost_evals import wording
from worldhost_evals.folder import Run
from worldhost_evals.markup import Markup, pieces, table, tag
from worldhost_evals.plan import RolloutId
from worldhost_evals.rendering import render_all
from worldhost_evals.summary import worst_first
from worldhost_evals.visible_text import direction_of
from worldhost_evals.wording import counted, number, percent

# Past this many characters of transcripts a browser labours, so the rest are left to `read`.
_BUDGET = 25_000_000
GENERATOR = '<meta name="generator" content="worldhost.eval-report/1">'
_HEAD = f"""<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
{GENERATOR}
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"""
_FILTER = Markup('<input type="checkbox" id="trouble">')
_FULL = tag("p.quiet", "The report is full; this conversation is in the recording.")


def render_report(run: Run, summary: Mapping[str, Any], jobs: int = 1) -> Iterator[str]:
    title = f"{summary['agent']} on {summary['world']}"
    yield _HEAD + tag("title", Markup(escape(printable(title))))
    yield tag("style", Markup(files(__package__).joinpath("report.css").read_text("utf-8")))
    yield "<main>" + tag("h1", title) + tag("p.quiet", _settings(run))
    if summary["user"]:
        yield tag("p.quiet", f"The user was played by {wording.user_spent(summary)}.")
    if summary["judge"]:
        yield tag("p.quiet", f"The judge was {summary['judge']}.")
    yield _figures(summary)
    if caveats := list(wording.caveats(summary)):
        yield tag("ul.caveats", (tag("li", each) for each in caveats))
    if summary["trials"] > 1:
        yield tag("h2", "Consistency") + _consistency(summary)
    if comparison := summary.get("comparison"):
        yield tag("h2", "Comparison")
        yield from (tag("div", line) for line in wording.verdict(comparison))
        if changes := wording.change_table(comparison):
            yield tag("div.scroll", table(changes[0], changes[1:]))
    before = {pair["id"]: pair for pair in comparison["scenarios"]} if comparison else {}
    yield tag("div.bar", tag("h2", "Scenarios"), tag("label", _FILTER, " Hide what passed"))
    headings = ("Scenario", "Pass rate", "Passed", "Score", "Steps", "Tokens")
    yield tag("div.row.headings", (tag("span", each) for each in headings))
    transcripts, declared = _transcripts(run, jobs), run.scenarios
    for row in worst_first(summary["scenarios"]):
        prompt = declared[row["id"]]["prompt"]
        yield from pieces(
            "details.scenario" + ".clean" * (row["passed"] == summary["trials"]),
            [_scenario_line(row, before.get(row["id"]))],
            [tag("p.prompt", prompt, dir=direction_of(prompt))],
            *(_rollout(each, transcripts, len(row["results"]) == 1) for each in row["results"]),
        )
    yield "</main></html>\n"


def _settings(run: Run) -> str:
    settings = run.manifest["settings"]
    parts: list[Any] = [
        f"{settings['world']} {settings['world_version']}",
        f"{counted(len(run.scenarios), 'scenario')}, {counted(run.manifest['trials'], 'trial')}",
        settings["max_steps"] is not None and f"at most {counted(settings['max_steps'], 'step')}",
        settings["seed"] is not None and f"seed {settings['seed']}",
        run.manifest["base_url"],
        settings.get("api") and f"{settings['api']} API",
        *(f"{name} {value}" for name, value in (settings["model_options"] or {}).items()),
        *(f"{name} {value}" for name, value in settings["reset_options"].items()),
    ]
    return " · ".join(filter(None, parts))


def _figures(summary: Mapping[str, Any]) -> Markup:
    return tag(
        "div.figures",
        (
            tag("div", tag("span", name), tag("strong", value), tag("span", note))
            for name, value, note in wording.figures(summary)
        ),
    )


def _consistency(summary: Mapping[str, Any]) -> Markup:
    rows = [
        ["pass@k: any of k trials passes", *map(percent, summary["pass_at_k"].values())],
        ["pass^k: all k pass", *map(percent, summary["pass_all_k"].values())],
    ]
    return tag("div.scroll", table(["", *(f"k = {k}" for k in summary["pass_at_k"])], rows))


def _scenario_line(row: Mapping[str, Any], pair: Mapping[str, Any] | None) -> Markup:
    rate = row["pass_rate"]
    labels = [tag("span.label", each) for each in row["tags"]]
    if row["doing_nothing_passes"]:
        labels.append(tag("span.label", "doing nothing passes"))
    if wording.unscored(row):
        labels.append(tag("span.label.error", wording.unscored(row)))
    if pair and pair["before"] != rate:
        kind = "passed" if rate > pair["before"] else "failed"
        labels.append(tag(f"span.label.{kind}", f"was {percent(pair['before'])}"))
    elif pair and pair["score_difference"]:
        kind = "passed" if pair["score_difference"] > 0 else "failed"
        labels.append(tag(f"span.label.{kind}", f"score was {pair['score_before']:.2f}"))
    fill = tag("i", style=f"width:{rate or 0:.1%}")
    return tag(
        "summary.row",
        tag("span", tag("b", row["id"]), labels),
        tag("span", tag("span.meter" + ".empty" * (rate is None), fill), percent(rate)),
        tag("span", f"{row['passed']} / {row['scored']}"),
        tag("span", number(row["mean_score"], 2)),
        tag("span", number(row["mean_steps"])),
        tag("span", wording.tokens(row)),
    )


def _transcripts(run: Run, jobs: int) -> dict[RolloutId, list[str]]:
    """The HTML of each. Those that did not pass get the space first."""
    data_dir, room = Recordings(run.manifest["data_dir"]).data_dir, _BUDGET
    flag = f"--data-dir {shlex.quote(str(data_dir))}"
    recorded = [each for each in run.results.values() if each.episode is not None]
    recorded.sort(key=lambda each: (each.status == "passed", each.trial))
    rendered = {}
    with closing(render_all(data_dir, recorded, jobs)) as transcripts:
        for result in recorded:
            html = next(transcripts) if room > 0 else _FULL
            room -= len(html)
            command = tag("code", f"worldhost read {result.episode} {flag}")
            rendered[result.rollout] = [html, tag("p", command)]
    return rendered


def _rollout(
    result: Mapping[str, Any], transcripts: Mapping[RolloutId, list[str]], is_open: bool
) -> Iterator[str]:
    facts = [f"Trial {result['trial']}", counted(result["steps"], "step")]
    if result["score"] is not None:
        facts.append(f"score {result['score']:.2f}")
    if result["stopped"]:
        facts.append(wording.STOPS[result["stopped"]])
    status = result["status"]
    reason = tag("span.reason", result["reason"])
    return pieces(
        "details.rollout" + ".clean" * (status == "passed"),
        [tag("summary", tag(f"b.status.{status}", status), " · ".join(facts), reason)],
        [tag("p.problem", result["reason"])] if result["score"] is None else (),
        transcripts.get(RolloutId(result["scenario"], result["trial"]), ()),
        **({"open": ""} if is_open else {}),
    )
