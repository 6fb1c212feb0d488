"""The record of one call."""

from __future__ import annotations

import copy
from typing import Any

from worldhost.errors import HostError, ToolError, WorldBug
from worldhost.jsontext import jsonable, parse_json
from worldhost.store.activity import Activity
from worldhost.store.capture import ChangeSet
from worldhost.world.results import check_result

INTERNAL_ERROR = "internal error"


class CallRecord(ChangeSet):
    """One entry of `Instance.call_log()`, whether the call succeeded or failed.

    `i` is the call's number, from 0, `tool` the name that was called, and `records` the rows that
    it changed. `error` is the message of a failure, and `marks` the notes left with `Call.mark`.
    `actor` is who made the call, or None if nobody was named. `event` is None, unless a scenario's
    event made the call: then it is the event's name, or else its tool.
    """

    __slots__ = (
        "_arguments",
        "_number",
        "_tool_error",
        "error",
        "event",
        "marks",
        "reading",
        "tool",
    )

    def __init__(self, i: int, tool: str, arguments: Any, actor: str | None = None) -> None:
        self.i = i
        self._number: int | None = i
        self.event: str | None = None
        self.actor = actor
        self.records = []
        self.tool = tool
        # What the clock read, in milliseconds since 1970.
        self.reading = 0
        # JSON text, if they hold very many values.
        self._arguments = arguments
        self._tool_error: dict[str, Any] | None = None
        # What the agent read, if the call failed.
        self.error: str | None = None
        self.marks: tuple[str, ...] = ()

    @property
    def arguments(self) -> dict[str, Any]:
        """A deep copy of what was sent; abridged, if it was refused for its size or its text."""
        if isinstance(self._arguments, bytes):
            return dict(parse_json(self._arguments))
        return copy.deepcopy(self._arguments) if isinstance(self._arguments, dict) else {}

    @property
    def tool_error(self) -> dict[str, Any] | None:
        """`{code, message, details}`, if the call failed with a `ToolError`."""
        return copy.deepcopy(self._tool_error)

    def to_dict(self) -> dict[str, Any]:
        """`{tool, arguments, error}` as JSON data, with any `actor`, `event` and `marks`."""
        arguments = self.arguments if isinstance(self._arguments, bytes) else self._arguments
        described = {"tool": self.tool, "arguments": arguments, "error": self.error}
        if self.actor is not None:
            described["actor"] = self.actor
        if self.event is not None:
            described["event"] = self.event
        plain: dict[str, Any] = jsonable(described | ({"marks": self.marks} if self.marks else {}))
        return plain

    def _note_failure(self, error: BaseException, activity: Activity) -> BaseException:
        """Record that the call failed, and return the error that its caller should get."""
        activity.note_crash(error)
        if isinstance(error, Exception) and isinstance(activity.veto, HostError):
            # No middleware may restate the host's failure as an error of the agent's.
            error = activity.veto
        elif isinstance(error, SystemExit):
            error = WorldBug(f"tool '{self.tool}' raised SystemExit; raise a ToolError instead")
        elif isinstance(error, Exception) and not isinstance(error, ToolError):
            # A veto is the cause, and whatever the tool raised after it only a symptom.
            error = activity.veto or error
        elif isinstance(error, ToolError) and isinstance(activity.veto, WorldBug):
            # A world must not hide its own bug behind a ToolError.
            error = activity.veto
        if isinstance(error, ToolError):
            try:
                check_result(error.to_dict(), self.tool, activity.limits.result_bytes, "error")
            except (WorldBug, ToolError) as unsendable:
                error = unsendable
        self.error = INTERNAL_ERROR
        if isinstance(error, ToolError):
            self.error, self._tool_error = error.message, jsonable(error.to_dict())
        return error

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CallRecord) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.tool, self.error))

    def __repr__(self) -> str:
        return f"CallRecord({', '.join(f'{k}={v!r}' for k, v in self.to_dict().items())})"
