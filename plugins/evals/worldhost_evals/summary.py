"""A run's scores, and the comparison of two runs, as JSON data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from worldhost import WorldBug
from worldhost_evals import estimates
from worldhost_evals.folder import REPORT, Run, same_fixture
from worldhost_evals.result import Result


def summarize(run: Run) -> dict[str, Any]:
    grouped, declared = run.by_scenario(), run.scenarios
    rows = [_scenario(declared[name], results) for name, results in grouped.items()]
    results = [each for group in grouped.values() for each in group]
    counts, trials = _counts(rows), run.manifest["trials"]
    settings = run.manifest["settings"]
    ks = [k for k in range(1, trials + 1) if k <= 10 or k == trials or k.bit_count() == 1]
    return {
        "format": "worldhost.eval-summary/1",
        "world": settings["world"],
        "agent": settings["agent"],
        "user": settings.get("user"),
        "judge": settings.get("judge"),
        "trials": trials,
        **_tally(results),
        "pending": len(rows) * trials - len(results),
        "pass_rate": estimates.pass_rate(counts),
        "interval": estimates.interval(counts),
        "pass_rate_needing_work": estimates.pass_rate(
            _counts([row for row in rows if not row["doing_nothing_passes"]])
        ),
        "mean_score": _mean([row["mean_score"] for row in rows]),
        "pass_at_k": {str(k): estimates.pass_at(counts, k) for k in ks},
        "pass_all_k": {str(k): estimates.pass_all(counts, k) for k in ks},
        "stopped": dict(sorted(Counter(filter(None, (r.stopped for r in results))).items())),
        "tool_crashed": _among([each for each in results if each.tool_crashes]),
        "retried": _among([each for each in results if each.earlier_attempts]),
        "replaced": {
            "attempts": sum(each.earlier_attempts for each in results),
            **_tokens(run.replaced),
        },
        "prompt_stalled": _among([each for each in results if each.prompt_stalled]),
        "mixed": run.manifest.get("mixed", []),
        "out": str(run.folder),
        "report": str(run.folder / REPORT),
        "data_dir": run.manifest["data_dir"],
        "scenarios": rows,
    }


def _mean(values: Sequence[float | None]) -> float | None:
    known = [each for each in values if each is not None]
    return fmean(known) if known else None


def _counts(rows: Sequence[dict[str, Any]]) -> list[tuple[int, int]]:
    return [(row["passed"], row["scored"]) for row in rows if row["scored"]]


def _among(results: Sequence[Result]) -> dict[str, int]:
    tally = _tally(results)
    return {name: tally[name] for name in ("scored", "passed")}


def _tally(results: Sequence[Result]) -> dict[str, Any]:
    statuses = Counter(each.status for each in results)
    return {
        "rollouts": len(results),
        "scored": statuses["passed"] + statuses["failed"],
        "passed": statuses["passed"],
        "failed": statuses["failed"],
        "ungradeable": statuses["ungradeable"],
        "errors": statuses["error"],
        "mean_steps": _mean([each.steps for each in results if each.is_scored]),
        **_tokens(results),
        "retried_requests": sum(each.retried_requests for each in results),
    }


def _tokens(results: Sequence[Result]) -> dict[str, int]:
    names: tuple[str, ...] = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens")
    names += ("user_input_tokens", "user_output_tokens")
    return {name: sum(getattr(each, name) for each in results) for name in names}


def _scenario(declared: dict[str, Any], results: Sequence[Result]) -> dict[str, Any]:
    row = {name: declared[name] for name in ("id", "tags", "doing_nothing_passes")}
    row |= _tally(results)
    return row | {
        "pass_rate": estimates.pass_rate(_counts([row])),
        "mean_score": _mean([each.score for each in results]),
        "results": [vars(each) for each in results],
    }


def worst_first(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """By pass rate, then by score. A scenario with no score at all needs attention first."""
    return sorted(rows, key=lambda row: (bool(row["scored"]), row["pass_rate"], row["mean_score"]))


def _pair(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": new["id"],
        "before": old["pass_rate"],
        "after": new["pass_rate"],
        "score_before": old["mean_score"],
        "score_after": new["mean_score"],
        # Rounded, since means of equal scores can differ in their last digit.
        "score_difference": round(new["mean_score"] - old["mean_score"], 9),
    }


def check_comparable(before: Run, world: str) -> None:
    if (theirs := before.manifest["settings"]["world"]) != world:
        raise WorldBug(f"{before.folder} is a run of '{theirs}', not of '{world}'; name another")


def compare(before: Run, after: Run) -> dict[str, Any]:
    """Paired by scenario, over those that are the same task and were scored in both runs."""
    check_comparable(before, after.manifest["settings"]["world"])
    old, new = ({row["id"]: row for row in summarize(run)["scenarios"]} for run in (before, after))
    old_tasks, new_tasks = before.scenarios, after.scenarios
    pairs, left_out = [], {}
    for name in new | old:
        if name not in old or name not in new:
            left_out[name] = "in one run only"
        elif old_tasks[name]["fingerprint"] != new_tasks[name]["fingerprint"]:
            left_out[name] = "changed between the runs"
        elif not (old[name]["scored"] and new[name]["scored"]):
            left_out[name] = "not scored in both"
        else:
            pairs.append(_pair(old[name], new[name]))
    improved = [pair["id"] for pair in pairs if pair["after"] > pair["before"]]
    regressed = [pair["id"] for pair in pairs if pair["after"] < pair["before"]]
    differences = [pair["after"] - pair["before"] for pair in pairs]
    old_settings, new_settings = before.manifest["settings"], after.manifest["settings"]
    changed = [
        name
        for name in old_settings | new_settings
        if name != "agent" and old_settings.get(name) != new_settings.get(name)
    ]
    if not all(same_fixture(old_tasks[pair["id"]], new_tasks[pair["id"]]) for pair in pairs):
        changed.append("fixture_sha256")
    sides = {
        side: {
            "out": str(run.folder),
            "agent": run.manifest["settings"]["agent"],
            "user": run.manifest["settings"].get("user"),
            "judge": run.manifest["settings"].get("judge"),
            "pass_rate": _mean([pair[side] for pair in pairs]),
            "mean_score": _mean([pair[f"score_{side}"] for pair in pairs]),
            "unscored": len(run.unscored()),
        }
        for side, run in (("before", before), ("after", after))
    }
    return {
        "format": "worldhost.eval-comparison/1",
        **sides,
        "difference": _mean(differences),
        "improved": improved,
        "regressed": regressed,
        "score_difference": _mean([pair["score_difference"] for pair in pairs]),
        "score_improved": [pair["id"] for pair in pairs if pair["score_difference"] > 0],
        "score_regressed": [pair["id"] for pair in pairs if pair["score_difference"] < 0],
        "p_value": estimates.paired_p_value(differences),
        "left_out": left_out,
        "settings_changed": changed,
        "scenarios": pairs,
    }
