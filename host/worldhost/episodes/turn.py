"""`Turn`: one call of an episode, and its line in the recording."""

from __future__ import annotations

import time
from typing import Any

from worldhost.episodes.outcome import TurnOutcome
from worldhost.episodes.world_lines import firing_fields
from worldhost.instance.delivery import Delivery
from worldhost.instance.instance import Instance
from worldhost.instance.supervised import SupervisedCall
from worldhost.jsontext import dump_json, jsonable
from worldhost.scenario.grade import Grade
from worldhost.store.log_space import LogSpace
from worldhost.world.argument_limits import Refused, admit_for_log, find_room

# A turn that made no call, and has one of these errors, can be replayed without its arguments.
_TURNED_AWAY = ("unknown_tool", "invalid_arguments", "episode_over", "timeout")


class Turn(SupervisedCall):
    """One request of an agent, from when it arrives until it is answered.

    Most turns become a call on the instance. A `submit` or an unknown tool does not.
    """

    outcome: TurnOutcome | None = None
    # A replayed `submit` is not graded again. It keeps its recorded grade.
    is_replayed = False
    # Whether the outcome holds the tool's own result or error, for a caller in this process.
    keeps_objects = False
    # Set on a harness's `submit` for an agent that gave no answer, which no `answer_type` refuses.
    gives_up = False
    # The episode's grade, if this turn ended it.
    grade: Grade | None = None
    # The user's part of a `say`: its `text`, its `calls`, and `by` whom it was played.
    heard: dict[str, Any] | None = None

    def __init__(
        self,
        tool: Any,
        arguments: Any,
        hidden: bool,
        messages: Any = None,
        delivery: Delivery | None = None,
    ) -> None:
        self.tool = tool
        self.arguments = arguments
        self.hidden = hidden
        self.messages = messages
        self.delivery = delivery
        self.asked_at = time.time()

    @property
    def actor(self) -> str | None:
        """The actor that was named for this turn, if any."""
        return None if self.delivery is None else self.delivery.actor

    def start_of_line(
        self,
        number: int,
        outcome: TurnOutcome,
        grade: Grade | None,
        instance: Instance,
        unused_arguments: LogSpace,
    ) -> bytes:
        """The turn's line in the recording, up to the value of `changes`, which may be large."""
        record, refused = self.record, self.refused
        if record is not None:
            tool, arguments = record.tool, record._arguments
        else:
            tool = str(jsonable(self.tool, 2))[:128]
            try:
                arguments = admit_for_log(self.arguments, instance._engine.activity.limits)
                code = outcome.error and outcome.error["code"]
                if unused_arguments.limit is not None and code in _TURNED_AWAY:
                    find_room(arguments, unused_arguments)
            except Refused as refusal:
                refused, arguments = refusal.with_traceback(None), refusal.shown
        entry = {
            "n": number,
            "kind": "turn",
            "at": int(self.asked_at * 1000),
            "duration_ms": int((time.time() - self.asked_at) * 1000),
            "i": None if record is None else record.i,
            "clock": instance.clock.ms() if record is None else self.reading,
            "tool": tool,
            "arguments": None if type(arguments) is bytes else arguments,
            "error": outcome.error,
        }
        if self.hidden:
            entry["hidden"] = True
        actor, transport_error, _ = self.delivery or (None, None, None)
        actor = actor or instance._engine.actor
        if actor is not None:
            entry["actor"] = actor
        if transport_error is not None and record is not None and refused is None:
            entry["refused_by_transport"] = True
        if self.expired:
            entry["timed_out"] = True
        if (progress := self.progress) is not None:
            if progress.reached_tool and (self.expired or progress.is_cut_short):
                entry["stopped_after_commits"] = progress.commits
            if progress.stopped_queries:
                entry["stopped_queries"] = progress.stopped_queries
        if refused is not None:
            entry["refused"] = refused.violation
        if record is not None and record.marks:
            entry["marks"] = jsonable(record.marks)
        has_run = record is not None or self.heard is not None
        if has_run and (self.fired_before or self.fired_after):
            entry |= firing_fields(self.fired_before, self.fired_after)
        if self.heard is not None:
            entry["user"] = self.heard
        if self.messages:
            entry["messages"] = jsonable(self.messages)
        if grade is not None:
            entry["grade"] = jsonable(grade.to_dict())
        try:
            text = dump_json(entry)
        except ValueError:
            text = dump_json(jsonable(entry))
        if type(arguments) is bytes:
            text = text.replace(b'"arguments":null', b'"arguments":' + arguments, 1)
        return text[:-1] + b',"changes":'
