"""`Call`: what middleware sees, and the types of middleware."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from worldhost.world.tool import Tool

if TYPE_CHECKING:
    from worldhost.instance.context import Ctx

Handler: TypeAlias = Callable[["Ctx[Any]", "Call"], Any]
Middleware: TypeAlias = Callable[["Ctx[Any]", "Call", Handler], Any]


class _LogEntry(Protocol):
    """What a call needs of its `CallRecord`."""

    _number: int | None
    marks: tuple[str, ...]


class Call:
    """A call on its way to a tool, as middleware and `ctx.call` see it.

    `name` is the name that was called, with any prefix. `arguments` have not been validated yet.
    `node` is the path of the world that owns `tool`.
    """

    __slots__ = ("_record", "arguments", "name", "node", "tool")

    def __init__(
        self,
        name: str,
        arguments: dict[str, Any],
        tool: Tool,
        node: str = "main",
        record: _LogEntry | None = None,
    ) -> None:
        self.name = name
        self.arguments = arguments
        self.tool = tool
        self.node = node
        self._record = record

    @property
    def number(self) -> int | None:
        """The number of the instance's call, from 0, not counting a scenario's events.

        It is None in an event, a timer, a hook or `bulk()`.
        """
        return None if self._record is None else self._record._number

    def with_arguments(self, /, **changes: Any) -> Call:
        """A copy of the call with some arguments added or replaced, to pass to `next_`."""
        return Call(self.name, self.arguments | changes, self.tool, self.node, self._record)

    def mark(self, text: str) -> None:
        """Leave a note in the call log, which the agent does not see."""
        if self._record is not None:
            self._record.marks += (text,)

    def __repr__(self) -> str:
        return f"Call({self.name!r}, {self.arguments!r}, node={self.node!r})"
