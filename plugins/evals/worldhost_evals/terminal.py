"""Notices on stderr, and scores on stdout."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Mapping
from typing import Any

from worldhost.command import print_table, printable
from worldhost_evals import estimates, wording
from worldhost_evals.wording import number, percent


def tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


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
    if summary["trials"] > 1:
        figures += _as_fractions(summary)
    figures.append(["Steps", f"{number(summary['mean_steps'])} a rollout"])
    figures.append(["Tokens", wording.tokens_spent(summary)])
    if summary["user"]:
        figures.append(["User", wording.user_spent(summary)])
    if summary["judge"]:
        figures.append(["Judge", summary["judge"]])
    figures.append(["Report", summary["report"]])
    recorded = [r for row in summary["scenarios"] for r in row["results"] if r["episode"]]
    if recorded:
        shown = min(recorded, key=lambda each: each["status"] == "passed")
        flag = f" --data-dir {shlex.quote(summary['data_dir'])}" * data_dir_flag
        figures.append(["Read one", f"worldhost read {shown['episode']}{flag}"])
    print_table(figures)
    if caveats := list(wording.caveats(summary)):
        print("", *map(printable, caveats), sep="\n")


def _as_fractions(summary: Mapping[str, Any]) -> list[list[str]]:
    """pass^k as papers print it, and again without the scenarios that doing nothing passes."""
    scored = [row for row in summary["scenarios"] if row["scored"]]
    active = [row for row in scored if not row["doing_nothing_passes"]]

    def listed(rows: list[dict[str, Any]]) -> str:
        counts = [(row["passed"], row["scored"]) for row in rows]
        ks = map(int, summary["pass_all_k"])
        return ", ".join(f"pass^{k} {number(estimates.pass_all(counts, k), 3)}" for k in ks)

    figures = [["As fractions", listed(scored)]]
    if 0 < len(active) < len(scored):
        figures.append([f"Without {len(scored) - len(active):,} idle", listed(active)])
    return figures


def print_comparison(comparison: Mapping[str, Any]) -> None:
    if changes := wording.change_table(comparison):
        print_table(changes)
        print()
    print(*map(printable, wording.verdict(comparison)), sep="\n")


def print_regraded(regraded: Mapping[str, Any]) -> None:
    changed, lost = regraded["changed"], regraded["not_restored"]
    print(printable(f"{wording.counted(len(changed), 'verdict')} changed since {regraded['run']}."))
    if changed:
        rows = [
            [
                each["scenario"],
                str(each["trial"]),
                _verdict_text(each["before"]),
                _verdict_text(each["after"]),
                printable(each["after"]["reason"] or "", 80),
            ]
            for each in changed
        ]
        print_table([["Scenario", "Trial", "Before", "After", ""], *rows])
    if lost:
        print(f"\n{wording.counted(len(lost), 'rollout')} can no longer be restored:")
        for each in lost:
            print(printable(f"{each['scenario']}, trial {each['trial']}: {each['reason']}"))


def _verdict_text(verdict: Mapping[str, Any]) -> str:
    is_partial = verdict["score"] not in (None, 0, 1)
    return f"{verdict['status']} ({verdict['score']:.2f})" if is_partial else verdict["status"]
