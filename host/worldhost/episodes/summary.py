"""The facts that tell one episode from another in a listing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from worldhost.episodes.journal import is_marked_stopped
from worldhost.episodes.recording import Recording

_MOST_TURNS_AFTER_THE_END = 100


def episode_summary(header: Mapping[str, Any]) -> dict[str, Any]:
    """The `world`, `fixture`, `seed`, `scenario`, `model`, `label` and `forked_from` of an episode.

    `header` is that of an `Episode` or a `Recording`. A fact that does not apply is None.
    """
    return {
        "world": header["world"]["name"],
        "fixture": header["options"]["fixture"],
        "seed": header["options"]["seed"],
        "scenario": header["scenario"] and header["scenario"]["id"],
        "model": header["metadata"].get("model"),
        "label": header["metadata"].get("label"),
        "forked_from": header["forked_from"],
    }


def episode_ending(recording: Recording) -> dict[str, Any]:
    """How an episode stands: its `outcome`, its `grade`, and the `reason` if it has no score.

    The outcome is `passed`, `failed` or `ungradeable` if it has a grade; `error` if its agent's
    code or endpoint failed; `stopped` if it was interrupted or the host failed;
    `unfinished` if it is a trial that is still running or was killed; else `ungraded`.
    Only the end of the recording is read. Raises `RecordingError` if that is damaged.
    """
    outcome, reason = "ungraded", None
    if "trial" in recording.header["metadata"] and not recording.header["forked_from"]:
        outcome, reason = "unfinished", "its rollout is still running, or its process was killed"
    if is_marked_stopped(recording.path):
        outcome, reason = "stopped", "the host could not record the rest of this episode"
    for entry in _closing_entries(recording):
        grade = entry.get("grade")
        if isinstance(grade, dict):
            reason = grade.get("ungradeable")
            verdict = "passed" if grade.get("passed") else "failed"
            outcome = verdict if reason is None else "ungradeable"
            return {"outcome": outcome, "grade": grade, "reason": reason}
        if entry["kind"] == "note" and entry.get("error"):
            is_stopped = entry.get("host_error") or entry.get("interrupted")
            outcome, reason = "stopped" if is_stopped else "error", str(entry["error"])
            # A grade from before the episode was stopped still stands.
            if not is_stopped:
                break
    return {"outcome": outcome, "grade": None, "reason": reason}


def _closing_entries(recording: Recording) -> Iterator[dict[str, Any]]:
    """Newest first, back to the last turn that was not refused because the episode was over."""
    count = recording.turn_count
    for number in range(count, max(-1, count - _MOST_TURNS_AFTER_THE_END), -1):
        for entry in reversed(list(recording.entries(number, number + 1))):
            yield entry
            if entry["kind"] == "turn" and (entry["error"] or {}).get("code") != "episode_over":
                return
