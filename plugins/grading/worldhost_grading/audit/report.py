"""An audit's progress, and its report as JSON data or as text."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.progress import track

from worldhost_grading.audit.findings import Audited
from worldhost_grading.audit.variation import KINDS
from worldhost_grading.values import first_few
from worldhost_grading.wording import counted, say

FORMAT = "worldhost.audit/1"
_SECONDS_BETWEEN_LINES = 10
_MOST_SHOWN = 20


def with_progress(results: Iterable[Audited], total: int) -> Iterator[Audited]:
    """Yield `results`, showing a bar on a terminal, and in a log a line now and then."""
    if sys.stderr.isatty():
        yield from track(results, "Auditing", total, console=Console(stderr=True), transient=True)
        return
    last_line = time.monotonic()
    for done, result in enumerate(results, 1):
        if done == total or time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            print(f"{done}/{total} scenarios audited", file=sys.stderr, flush=True)
            last_line = time.monotonic()
        yield result


def document(world: str, seed: int, results: Sequence[Audited]) -> dict[str, Any]:
    """The report, in the format `worldhost.audit/1`."""
    attempts = sum((each.attempts for each in results), Counter[str]())
    findings = [asdict(finding) for each in results for finding in each.findings]
    standing = [each for each in findings if each["reason"] is None]
    return {
        "format": FORMAT,
        "world": world,
        "seed": seed,
        "scenarios": len(results),
        "attempts": attempts.total(),
        "attempts_by_kind": {kind: attempts[kind] for kind in KINDS},
        "false_passes": [each for each in standing if not each["should_pass"]],
        "false_fails": [each for each in standing if each["should_pass"]],
        "accepted": [each for each in findings if each["reason"] is not None],
        "guesses": [{"scenario": each.scenario, **each.guess} for each in results if each.guess],
        "not_tried": [{"scenario": e.scenario, **item} for e in results for item in e.not_tried],
        "tools_not_tried": sorted({tool for each in results for tool in each.unused_tools}),
        "unneeded": [
            {"scenario": e.scenario, "name": name} for e in results for name in e.unneeded
        ],
        "errors": [{"scenario": e.scenario, "error": e.error} for e in results if e.error],
    }


def lines_of(report: Mapping[str, Any], read_flags: str) -> Iterator[str]:
    """The report as text. `read_flags` is what `worldhost read` needs to find the recordings."""
    if not report["scenarios"]:
        yield f"World '{report['world']}' has no scenarios; add some, or give --scenario a file."
        return
    findings = [*report["false_passes"], *report["false_fails"]]
    # Generated scenarios share their faults, so a long report shows each name's first few.
    shown = Counter[str]()
    for finding in findings:
        shown[finding["name"]] += 1
        if len(findings) <= _MOST_SHOWN or shown[finding["name"]] <= 3:
            yield from _finding_lines(finding, read_flags)
    for name, count in shown.items():
        if len(findings) > _MOST_SHOWN and count > 3:
            yield f"{name} is found in {counted(count - 3, 'more scenario')}; --json lists them."
    yield from _section("Could not be audited:", report["errors"], "{error}")
    yield from _section("Not tried:", report["not_tried"], "{what}, because {why}")
    if tools := report["tools_not_tried"]:
        yield f"No arguments were found for a stray call to: {', '.join(tools)}"
    yield from _section("Accepted:", report["accepted"], "{name}, because {reason}")
    yield from _section("Accepted, but not found with this seed:", report["unneeded"], "{name}")
    paid = [each | {"answer": say(each["answer"], 60)} for each in report["guesses"]]
    paid = [each for each in paid if each["reward"]]
    with_work = [each for each in paid if each["solution_writes"]]
    yield from _section("A guess with no calls earns:", with_work, "{reward:.2f} for {answer}")
    if questions := len(paid) - len(with_work):
        yield f"The right answer alone is paid in {counted(questions, 'scenario')} with no writes."
    yield (
        f"{counted(report['scenarios'], 'scenario')}, {counted(report['attempts'], 'attempt')}: "
        f"{len(report['false_passes'])} passed wrongly, {len(report['false_fails'])} failed wrongly"
        + (f", {len(report['accepted'])} accepted" if report["accepted"] else "")
        + (f", {counted(len(report['errors']), 'error')}" if report["errors"] else "")
    )


def _section(title: str, items: Sequence[Mapping[str, Any]], template: str) -> Iterator[str]:
    if items:
        yield title
        for item in items[:_MOST_SHOWN]:
            yield f"  {item['scenario']}: {template.format_map(item)}"
        if len(items) > _MOST_SHOWN:
            yield f"  and {len(items) - _MOST_SHOWN} more; --json lists them"


def _finding_lines(finding: Mapping[str, Any], read_flags: str) -> Iterator[str]:
    should, passed = "pass" if finding["should_pass"] else "fail", finding["verdict"] == "passed"
    verdict = "was ungradeable" if finding["verdict"] == "ungradeable" else finding["verdict"]
    yield f"{finding['scenario']}: {finding['name']} should {should}, but {verdict}"
    details = {
        "at": finding["origin"],
        "variation": finding["variation"],
        "rows": first_few(finding["rows"]) or "the same as the solution's",
        "let through by" if passed else "stopped by": finding["expectation"],
        "fix": finding["fix"],
        "or accept": f'accepted_findings: {{"{finding["name"]}": "the reason"}}',
        "see": f"worldhost read {finding['episode']}{read_flags}",
    }
    if finding["kind"] not in KINDS:
        del details["or accept"]
    yield from (f"  {label + ':':16}{text}" for label, text in details.items())
    yield ""
