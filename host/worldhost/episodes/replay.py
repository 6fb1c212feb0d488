"""Running recorded turns again, with their recorded clock readings."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from worldhost.episodes.episode import Episode
from worldhost.episodes.header import ids_of
from worldhost.episodes.outcome import TurnOutcome
from worldhost.episodes.prompting import SUBMIT
from worldhost.episodes.turn import Turn
from worldhost.errors import ToolError, WorldBug
from worldhost.instance.calllog import INTERNAL_ERROR
from worldhost.instance.delivery import Delivery
from worldhost.scenario.grade import Grade
from worldhost.world.argument_limits import Refused


@dataclass(frozen=True, slots=True)
class Difference:
    """The first turn at which a replay differs from its recording.

    `part` is `changes`, `error` or `result`. `recorded` and `replayed` are that part's two values.
    """

    turn: int
    tool: str
    part: str
    recorded: Any
    replayed: Any

    def __str__(self) -> str:
        return f"turn {self.turn} ({self.tool}) differs in its {self.part}"


def _comparable(part: str, value: Any) -> str:
    """`value` as text to compare, without what may rightly differ between two runs."""
    if part == "error" and value and value["code"] in ("internal_error", "unknown_tool"):
        # An error id is new each time, and a suggested name follows the tool list.
        value = value["code"]
    elif part == "error" and value and value["code"] == "ungradeable":
        # This error came from the grader, which a replay does not run.
        value = None
    return json.dumps(value, sort_keys=True)


def _refusal(recorded: dict[str, Any]) -> Exception | None:
    """The error with which the transport refused the turn, if it did."""
    if not recorded.get("refused_by_transport"):
        return None
    error = recorded["error"]
    if error["code"] == "internal_error" and error["message"].startswith(f"{INTERNAL_ERROR} (id "):
        return WorldBug("this request crashed before its call when it was recorded")
    return ToolError(**error)


def _take_again(episode: Episode, recorded: dict[str, Any]) -> TurnOutcome:
    was_refused = (recorded["error"] or {}).get("code") == "invalid_arguments"
    is_refused_answer = was_refused and episode._has_task and recorded["tool"] == SUBMIT
    if is_refused_answer or (recorded.get("timed_out") and recorded["i"] is None):
        # It never reached the instance. A refused answer stays so even if its scenario is gone.
        episode.turn_count += 1
        return TurnOutcome(error=recorded["error"])
    arguments = recorded["arguments"]
    if violation := recorded.get("refused"):
        arguments = Refused(violation["path"], violation["message"], violation["type"], arguments)
    # Arguments that were not refused were within the size limit, however they were measured.
    delivery = Delivery(recorded.get("actor"), _refusal(recorded), size=0)
    turn = Turn(recorded["tool"], arguments, recorded.get("hidden", False), None, delivery)
    turn.reading, turn.skip = recorded["clock"], recorded.get("timed_out", False)
    turn.is_replayed = True
    outcome = episode._run(turn)
    if "grade" in recorded and outcome.done:
        episode.final_grade = Grade.from_dict(recorded["grade"])
    return outcome


def run_again(
    episode: Episode, turns: Iterable[dict[str, Any]], parts: tuple[str, ...]
) -> Difference | None:
    """Take `turns` on `episode`, and stop at the first that differs in one of `parts`."""
    ids = dict(ids_of(episode.header))
    for recorded in turns:
        if recorded["n"] in ids:
            episode.instance._engine.rename(ids[recorded["n"]])
        outcome = _take_again(episode, recorded)
        if recorded.get("timed_out") and recorded["error"]["details"]["committed"]:
            saved = "what it saved before it timed out"
            return Difference(recorded["n"], recorded["tool"], "changes", saved, [])
        for part in parts:
            replayed = getattr(outcome, part)
            if _comparable(part, replayed) != _comparable(part, recorded[part]):
                return Difference(recorded["n"], recorded["tool"], part, recorded[part], replayed)
    episode.instance._engine.rename(episode.id)
    return None
