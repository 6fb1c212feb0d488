"""Figures and sentences that the terminal and the report share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

STOPS = {
    "max_steps": "reached --max-steps",
    "max_seconds": "spent most of --max-seconds in its own calls",
    "command_failed": "ended with a failure of the agent's command",
    "command_timed_out": "had a command that was still running at --max-seconds",
    "context_full": "filled the model's context",
    "tool_error": "ended on a tool's error that the agent did not catch",
    "cut_off": "ended on a reply that a token limit or a filter cut off",
    "empty_reply": "ended on an empty reply",
    "answer_refused": "gave an answer of the wrong type, or past the limits of a call's arguments",
}
_DOUBTS = {
    "tool_crashed": "met a tool that crashed (see stderr)",
    "retried": "ran again after a crash, a hang or another error",
    "prompt_stalled": "had a prompt that stopped growing",
}
PROMPT_STALLED = (
    "The endpoint's prompt_tokens stopped growing, so it seems to drop the oldest messages. "
    "Give it a longer context; on Ollama, set OLLAMA_CONTEXT_LENGTH."
)


def percent(value: float | None) -> str:
    """Never rounded to 0% or 100%, which mean none and all."""
    if value is None:
        return "-"
    return f"{value:.0%}" if value in (0, 1) else f"{min(max(value, 0.001), 0.999):.1%}"


def number(value: float | None, digits: int = 1) -> str:
    return "-" if value is None else f"{value:,.{digits}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tokens(row: Mapping[str, Any]) -> str:
    total = row["input_tokens"] + row["output_tokens"]
    return f"{total:,}" if total else "-"


def tokens_spent(row: Mapping[str, Any]) -> str:
    cached, reasoning = (
        f" ({row[f'{kind}_tokens']:,} {kind})" if row[f"{kind}_tokens"] else ""
        for kind in ("cached", "reasoning")
    )
    return f"{row['input_tokens']:,} in{cached}, {row['output_tokens']:,} out{reasoning}"


def user_spent(summary: Mapping[str, Any]) -> str:
    spent = summary["user_input_tokens"], summary["user_output_tokens"]
    return str(summary["user"]) + ", with {:,} tokens in and {:,} out".format(*spent) * any(spent)


def unscored(row: Mapping[str, Any]) -> str:
    parts = [f"{row['ungradeable']} ungradeable"] * bool(row["ungradeable"])
    return ", ".join(parts + [counted(row["errors"], "error")] * bool(row["errors"]))


def interval(summary: Mapping[str, Any]) -> str:
    if summary["interval"] is None:
        return "nothing was scored"
    return f"95% interval {' to '.join(map(percent, summary['interval']))}"


def figures(summary: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """The headline figures: each one's name, value and note."""
    passed = f"{summary['passed']:,} / {summary['scored']:,}"
    return [
        ("Pass rate", percent(summary["pass_rate"]), interval(summary)),
        ("Passed", passed, unscored(summary) or "scored rollouts"),
        ("Mean score", number(summary["mean_score"], 2), "with partial credit"),
        ("Steps", number(summary["mean_steps"]), "a rollout"),
        ("Tokens", tokens(summary), tokens_spent(summary)),
    ]


def command_never_worked(summary: Mapping[str, Any]) -> str | None:
    """What to say if `--agent-command` failed in every scored rollout before its first call."""
    rows = summary["scenarios"]
    scored = [each for row in rows for each in row["results"] if each["score"] is not None]
    if not scored or not all(each["command_failure"] and not each["steps"] for each in scored):
        return None
    return (
        "the command failed in every rollout before it called a tool, so these scores say nothing "
        "about the agent. Fix --agent-command, and run again with a new --out"
    )


def caveats(summary: Mapping[str, Any]) -> Iterator[str]:
    """What a reader must know before quoting the pass rate."""
    rows, trials = summary["scenarios"], summary["trials"]
    planned = len(rows) * trials
    if problem := command_never_worked(summary):
        yield f"{problem[0].upper()}{problem[1:]}."
    if summary["pending"]:
        yield f"The run is unfinished: {summary['pending']:,} of {planned:,} rollouts have not run."
    if unscored(summary):
        yield f"Left out of every score: {unscored(summary)}."
    if 0 < summary["scored"] < planned:
        low, high = summary["passed"] / planned, (planned - summary["failed"]) / planned
        yield f"With all scored, the pass rate would be {percent(low)} to {percent(high)}."
    reasons = Counter(
        (each["status"], each["reason"])
        for row in rows
        for each in row["results"]
        if each["score"] is None
    )
    for (status, reason), count in reasons.most_common(3):
        yield f"{status.capitalize()} ({counted(count, 'rollout')}): {reason}"
    effect = "graded with no answer"
    if summary["user"]:
        effect = "a conversation that had not ended fails"
    for stop, count in summary["stopped"].items():
        yield f"{counted(count, 'rollout')} {STOPS[stop]}: {effect}."
    failures = Counter(filter(None, (r["command_failure"] for row in rows for r in row["results"])))
    for failure, count in failures.most_common(3):
        yield f"In {counted(count, 'rollout')} the command {failure}"
    for key, doubt in _DOUBTS.items():
        if scored := summary[key]["scored"]:
            yield f"{counted(scored, 'scored rollout')} {doubt}; {summary[key]['passed']:,} passed."
    if summary["prompt_stalled"]["scored"]:
        yield PROMPT_STALLED
    replaced = summary["replaced"]
    if replaced["attempts"] and tokens(replaced) != "-":
        yield (
            f"The tokens leave out {counted(replaced['attempts'], 'replaced attempt')}: "
            f"{tokens_spent(replaced)}."
        )
    if summary["retried_requests"]:
        yield f"{counted(summary['retried_requests'], 'request')} failed and had to be sent again."
    for name in summary["mixed"]:
        yield f"The {name} changed during the run, and results from before and after are mixed."
    if summary["input_tokens"] and summary["mean_steps"] == 0:
        yield "The model never called a tool. Check that the server's chat template shows it tools."
    idle = sum(row["doing_nothing_passes"] for row in rows if row["scored"])
    if idle and summary["pass_rate_needing_work"] is not None:
        yield (
            f"Doing nothing passes {counted(idle, 'scenario')}. On the rest, the pass rate is "
            f"{percent(summary['pass_rate_needing_work'])}."
        )


def changed(comparison: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The scenarios whose pass rate or score moved, from the largest loss to the largest gain."""

    def movement(pair: Mapping[str, Any]) -> tuple[float, float]:
        return pair["after"] - pair["before"], pair["score_difference"]

    return sorted((pair for pair in comparison["scenarios"] if any(movement(pair))), key=movement)


def change(pair: Mapping[str, Any]) -> str:
    if pair["after"] != pair["before"]:
        return "improved" if pair["after"] > pair["before"] else "regressed"
    return "scored higher" if pair["score_difference"] > 0 else "scored lower"


def change_table(comparison: Mapping[str, Any]) -> list[list[str]]:
    """Headings, and a row for each scenario that changed. Empty if none did."""
    rows = [
        [
            pair["id"],
            percent(pair["before"]),
            percent(pair["after"]),
            change(pair),
            f"{pair['score_before']:.2f} to {pair['score_after']:.2f}",
        ]
        for pair in changed(comparison)
    ]
    return [["Scenario", "Before", "After", "", "Score"], *rows] if rows else []


def verdict(comparison: Mapping[str, Any]) -> Iterator[str]:
    before, after = comparison["before"], comparison["after"]
    if comparison["scenarios"]:
        for label, side in (("Before", before), ("After", after)):
            yield f"{label}: {percent(side['pass_rate'])}, by {side['agent']} in {side['out']}"
        p = comparison["p_value"]
        yield (
            f"{comparison['difference'] * 100:+.1f} points on "
            f"{counted(len(comparison['scenarios']), 'scenario')}: "
            f"{len(comparison['improved'])} improved, {len(comparison['regressed'])} regressed. "
            f"This {'is unlikely to' if p < 0.05 else 'could'} be chance (p = {p:.2g})."
        )
        yield (
            f"The mean score went from {before['mean_score']:.2f} to {after['mean_score']:.2f}: "
            f"{len(comparison['score_improved'])} scored higher, "
            f"{len(comparison['score_regressed'])} lower."
        )
    else:
        yield f"No scenario was scored in both {before['out']} and {after['out']}."
    for side in (before, after):
        if side["unscored"]:
            yield f"{side['out']} lacks the scores of {counted(side['unscored'], 'rollout')}."
    if before["user"] and after["user"] and before["user"] != after["user"]:
        yield f"The user was played by {before['user']} before, and by {after['user']} after."
    if before["judge"] != after["judge"]:
        old, new = (side["judge"] or "nobody" for side in (before, after))
        yield f"The judge was {old} before, and {new} after."
    if changed := comparison["settings_changed"]:
        yield f"The runs also differ in: {', '.join(changed)}."
    for why, count in Counter(comparison["left_out"].values()).items():
        yield f"Not compared: {counted(count, 'scenario')} {why}."
