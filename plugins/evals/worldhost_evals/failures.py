"""A run's rollouts that did not pass, grouped by what went wrong."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from worldhost import RecordingError
from worldhost.recordings import Recordings, episode_ending
from worldhost_evals.folder import Run
from worldhost_evals.result import Result


def group_failures(run: Run, recordings: Recordings) -> list[dict[str, Any]]:
    """The largest group first. A rollout is in the group of each expectation that it did not meet.

    One with no score is grouped by its reason.
    """
    groups: dict[tuple[str, str, bool], list[dict[str, Any]]] = {}
    for results in run.by_scenario().values():
        for result in results:
            rollout = {name: getattr(result, name) for name in ("scenario", "trial", "episode")}
            for line in _unmet(result, recordings):
                key = result.status, line["wanted"], bool(line.get("guard"))
                groups.setdefault(key, []).append(rollout | {"found": line.get("found")})
    return [
        {"status": status, "cause": cause, "guard": guard, "rollouts": rollouts}
        for (status, cause, guard), rollouts in sorted(groups.items(), key=lambda g: -len(g[1]))
    ]


def _unmet(result: Result, recordings: Recordings) -> Sequence[Mapping[str, Any]]:
    if result.status == "passed":
        return []
    reason = result.reason or "no reason was recorded"
    if not result.is_scored:
        return [{"wanted": reason}]
    lines = result.grade_lines
    if lines is None and result.episode is not None:
        with contextlib.suppress(RecordingError):
            lines = (episode_ending(recordings.open(result.episode))["grade"] or {}).get("lines")
    # Without the recording, only the first unmet expectation is known.
    wanted, _, found = reason.removeprefix("wanted ").partition("; found ")
    unmet = [line for line in lines or () if not (line["passed"] or line.get("untried"))]
    return unmet or [{"wanted": wanted, "found": found}]
