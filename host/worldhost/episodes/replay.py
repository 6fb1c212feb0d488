"""Running recorded turns again, with their recorded clock readings."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

from worldhost.episodes.episode import Episode
from worldhost.episodes.header import ids_of
from worldhost.episodes.outcome import TurnOutcome
from worldhost.episodes.prompting import SUBMIT
from worldhost.episodes.turn import Turn
from worldhost.episodes.world_lines import ADVANCE, CUT_OFF, OPENING, UNRECORDED, firings_of
from worldhost.errors import RecordingError, ToolError, WorldBug
from worldhost.instance.calllog import INTERNAL_ERROR
from worldhost.instance.delivery import Delivery
from worldhost.instance.firing import STOPPED
from worldhost.scenario.grade import Grade
from worldhost.store.log_space import LOG_FULL
from worldhost.store.progress import Progress
from worldhost.world.argument_limits import Refused

if TYPE_CHECKING:
    from worldhost.episodes.conversation import ConversationEpisode


@dataclass(frozen=True, slots=True)
class Difference:
    """The first turn at which a replay differs from its recording.

    `part` is `changes`, `error`, `result`, or `firings` for what the world did by itself.
    `recorded` and `replayed` are that part's two values. If an advance differs, `tool` is empty
    and `turn` is the number of turns before it.
    """

    turn: int
    tool: str
    part: str
    recorded: Any
    replayed: Any

    @property
    def last_good_turn(self) -> int:
        """The most turns that a fork can keep without reaching the difference."""
        return self.turn if self.tool else max(self.turn - 1, 0)

    def __str__(self) -> str:
        if not self.tool:
            return f"the advance before turn {self.turn} differs in its {self.part}"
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


def _progress(recorded: dict[str, Any]) -> Progress:
    """Where the machine stopped the recorded call or its statements, if it did."""
    progress = Progress()
    progress.is_replayed = True
    progress.stopped_queries = recorded.get("stopped_queries")
    progress.recorded_commits = recorded.get("stopped_after_commits")
    progress.recorded_error = recorded["error"] is not None
    progress.recorded_changes = bool(recorded["changes"])
    return progress


def _talking(episode: Episode) -> ConversationEpisode:
    if "user" not in episode.header:
        raise RecordingError(f"the recording of {episode.id} is damaged; restore it from a copy")
    return cast("ConversationEpisode", episode)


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
    turn.reading, turn.is_replayed, turn.progress = recorded["clock"], True, _progress(recorded)
    if "stopped_after_commits" in recorded:
        # Its middleware runs again, since that may count calls.
        turn.recorded_stop = ToolError(**recorded["error"])
    else:
        turn.skip = recorded.get("timed_out", False)
    if "user" in recorded:
        outcome = _talking(episode)._hear_again(turn, recorded["user"])
    else:
        outcome = episode._run(turn)
    if episode.failure is not None:
        raise episode.failure
    if was_refused and recorded["i"] is None and violation and violation["type"] == LOG_FULL:
        # The arguments were not kept, so they have been refused again in other words.
        outcome.error = recorded["error"]
    if recorded.get("timed_out") and not recorded["changes"]:
        # The turn was answered while its tool ran on. Any rows are in a later note.
        outcome.changes = []
    if "grade" in recorded and outcome.done:
        episode.final_grade = Grade.from_dict(recorded["grade"])
    return outcome


def _advance_again(episode: Episode, recorded: dict[str, Any]) -> Difference | None:
    """Repeat an advance, and say if it fails where it did not, or the other way round."""
    instance, failed = episode.instance, False
    try:
        if recorded.get("ms") is None:
            with instance._exclusive():
                catch_up = instance._engine.need_schedule().catch_up
                episode._context.run(catch_up, instance._engine, recorded["clock"])
                instance.clock._set(recorded["clock"])
        else:
            episode._context.run(instance._advance, recorded["ms"], recorded["clock"])
    except Exception:
        failed = True
    if episode.failure is not None:
        raise episode.failure
    if failed != recorded.get("failed", False):
        return Difference(recorded["n"], "", "error", not failed, failed)
    return None


def _firings_differ(
    recorded: dict[str, Any], replayed: list[dict[str, Any]], parts: tuple[str, ...]
) -> Difference | None:
    """Compare what the world did. Unless errors are among `parts`, only the rows matter."""

    def comparable(firings: list[dict[str, Any]]) -> list[str]:
        if "error" not in parts:
            return [_comparable("changes", each["changes"]) for each in firings if each["changes"]]
        return [
            _comparable("firings", each | {"error": _comparable("error", each["error"])})
            for each in firings
        ]

    before, after = firings_of(recorded)
    if comparable(before + after) == comparable(replayed):
        return None
    return Difference(recorded["n"], recorded.get("tool", ""), "firings", before + after, replayed)


def _cannot_pass(episode: Episode, recorded: dict[str, Any]) -> RecordingError:
    turns = recorded["n"]
    way_out = f"Fork it with at={turns - 1}, or make" if turns else "Make"
    return RecordingError(
        f"episode {episode.id} cannot be restored: {recorded.get('by')} changed it before turn "
        f"{turns}, which a recording cannot hold. {way_out} such changes with setup_sql or with "
        "episode.call, which also reaches hidden tools"
    )


def run_again(
    episode: Episode, turns: Iterable[dict[str, Any]], parts: tuple[str, ...]
) -> Difference | None:
    """Take `turns` and advances on `episode`, and stop at the first that differs in `parts`."""
    ids, engine = dict(ids_of(episode.header)), episode.instance._engine
    current_id = engine.info.id
    for recorded in turns:
        if recorded["kind"] == UNRECORDED:
            raise _cannot_pass(episode, recorded)
        current_id = ids.get(recorded["n"], current_id)
        # An advance names its own id, because a fork may have inherited it or made it.
        if engine.info.id != recorded.get("id", current_id):
            engine.rename(recorded.get("id", current_id))
        logged = len(engine.schedule.log) if engine.schedule else 0
        if engine.schedule is not None:
            firings = enumerate(chain(*firings_of(recorded)), logged)
            engine.schedule.recorded_stops = {at: f[STOPPED] for at, f in firings if STOPPED in f}
        outcome = difference = None
        if recorded["kind"] == ADVANCE:
            difference = _advance_again(episode, recorded)
        elif recorded["kind"] in (OPENING, CUT_OFF):
            changes, before = (
                _talking(episode)._step_again(recorded).changes,
                recorded.get("changes"),
            )
            if _comparable("changes", changes) != _comparable("changes", before or []):
                difference = Difference(recorded["n"], "", "changes", before, changes)
        else:
            outcome = _take_again(episode, recorded)
        fired = [each.to_dict() for each in engine.schedule.log[logged:]] if engine.schedule else []
        difference = difference or _firings_differ(recorded, fired, parts)
        if difference is not None:
            return difference
        if outcome is None:
            continue
        was_skipped = recorded.get("timed_out") and "stopped_after_commits" not in recorded
        if was_skipped and recorded["error"]["details"]["committed"]:
            saved = "what it saved before it timed out"
            return Difference(recorded["n"], recorded["tool"], "changes", saved, [])
        for part in parts:
            replayed = getattr(outcome, part)
            if _comparable(part, replayed) != _comparable(part, recorded[part]):
                return Difference(recorded["n"], recorded["tool"], part, recorded[part], replayed)
    if engine.schedule is not None:
        engine.schedule.recorded_stops = None
    engine.rename(episode.id)
    return None
