"""Progress on stderr, and scores on stdout."""

from __future__ import annotations

import contextlib
import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from worldhost.command import print_table, printable
from worldhost_evals import wording
from worldhost_evals.result import Result
from worldhost_evals.wording import number, percent

_SECONDS_BETWEEN_LINES = 10


def tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress(total: int, done: int) -> Iterator[Callable[[Result], None]]:
    """A bar on a terminal; in a log, a line now and then."""
    seen = Counter[str]()
    with (_bar if sys.stderr.isatty() else _lines)(total, done) as show:

        def advance(result: Result) -> None:
            seen[result.status] += 1
            if not result.is_scored and seen[result.status] == 1:
                tell(f"{result.scenario}: {result.status}: {result.reason}")
            counts = (
                wording.counted(n, name) if name == "error" else f"{n} {name}"
                for name, n in sorted(seen.items())
            )
            show(done + seen.total(), ", ".join(counts))

        yield advance


@contextlib.contextmanager
def _bar(total: int, done: int) -> Iterator[Callable[[int, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "{task.description}"
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        line = bar.add_task("", total=total, completed=done)
        yield lambda count, text: bar.update(line, completed=count, description=text)


@contextlib.contextmanager
def _lines(total: int, done: int) -> Iterator[Callable[[int, str], None]]:
    last = time.monotonic()

    def show(count: int, text: str) -> None:
        nonlocal last
        if count == total or time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            tell(f"{count}/{total}: {text}")

    yield show


def print_summary(summary: Mapping[str, Any], data_dir_flag: bool) -> None:
    table = [["Scenario", "Passed", "Score", "Steps", "Tokens", ""]]
    for row in summary["scenarios"]:
        failure = next((r["reason"] for r in row["results"] if r["status"] == "failed"), "")
        table.append(
            [
                row["id"],
                f"{row['passed']}/{row['scored']}" if row["scored"] else "-",
                number(row["mean_score"], 2),
                number(row["mean_steps"]),
                wording.tokens(row),
                wording.unscored(row) or printable(failure, 60),
            ]
        )
    print_table(table)
    print()
    figures = [
        [
            "Passed",
            f"{summary['passed']} of {wording.counted(summary['scored'], 'scored rollout')}",
        ],
        ["Pass rate", f"{percent(summary['pass_rate'])} ({wording.interval(summary)})"],
        ["Mean score", number(summary["mean_score"], 2)],
    ]
    for label, key in (("pass@", "pass_at_k"), ("pass^", "pass_all_k")):
        values = (f"{label}{k} {percent(value)}" for k, value in summary[key].items())
        figures.append([f"{label}k", "  ".join(values)])
    figures.append(["Steps", f"{number(summary['mean_steps'])} a rollout"])
    figures.append(["Tokens", f"{summary['input_tokens']:,} in, {summary['output_tokens']:,} out"])
    figures.append(["Report", summary["report"]])
    recorded = [r for row in summary["scenarios"] for r in row["results"] if r["episode"]]
    if recorded:
        shown = min(recorded, key=lambda each: each["status"] == "passed")
        flag = f" --data-dir {shlex.quote(summary['data_dir'])}" * data_dir_flag
        figures.append(["Read one", f"worldhost read {shown['episode']}{flag}"])
    print_table(figures)
    if caveats := list(wording.caveats(summary)):
        print("", *map(printable, caveats), sep="\n")


def print_comparison(comparison: Mapping[str, Any]) -> None:
    changed = [pair for pair in comparison["scenarios"] if pair["before"] != pair["after"]]
    changed.sort(key=lambda pair: pair["after"] - pair["before"])
    if changed:
        rows = [
            [
                pair["id"],
                percent(pair["before"]),
                percent(pair["after"]),
                "improved" if pair["after"] > pair["before"] else "regressed",
            ]
            for pair in changed
        ]
        print_table([["Scenario", "Before", "After", ""], *rows])
        print()
    print(*map(printable, wording.verdict(comparison)), sep="\n")
