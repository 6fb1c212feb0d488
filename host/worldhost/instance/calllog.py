"""The record of one call."""

from __future__ import annotations

import copy
from typing import Any

from worldhost.jsontext import jsonable
from worldhost.store.capture import Step

INTERNAL_ERROR = "internal error"


class CallRecord(Step):
    """`i` is the call's number, and `records` the rows that it changed."""

    __slots__ = ("_arguments", "_tool_error", "error", "marks", "reading", "tool")

    def __init__(self, i: int, tool: str, arguments: Any) -> None:
        self.i = i
        self.records = []
        self.tool = tool
        # What the clock read, in milliseconds since 1970.
        self.reading = 0
        self._arguments = arguments
        self._tool_error: dict[str, Any] | None = None
        # What the agent read, if the call failed.
        self.error: str | None = None
        self.marks: tuple[str, ...] = ()

    @property
    def arguments(self) -> dict[str, Any]:
        """A deep copy of what was sent; abridged, if it was refused for its size or its text."""
        return copy.deepcopy(self._arguments) if isinstance(self._arguments, dict) else {}

    @property
    def tool_error(self) -> dict[str, Any] | None:
        """`{code, message, details}`, if the call failed with a `ToolError`."""
        return copy.deepcopy(self._tool_error)

    def to_dict(self) -> dict[str, Any]:
        described = {"tool": self.tool, "arguments": self._arguments, "error": self.error}
        plain: dict[str, Any] = jsonable(described | ({"marks": self.marks} if self.marks else {}))
        return plain

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CallRecord) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.tool, self.error))

    def __repr__(self) -> str:
        return f"CallRecord({', '.join(f'{k}={v!r}' for k, v in self.to_dict().items())})"
