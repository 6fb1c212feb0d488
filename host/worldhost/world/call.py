"""`Call`: what middleware sees, and the types of middleware."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from worldhost.world.tool import Tool

if TYPE_CHECKING:
    from worldhost.instance.calllog import CallRecord
    from worldhost.instance.context import Ctx

Handler: TypeAlias = Callable[["Ctx[Any]", "Call"], Any]
Middleware: TypeAlias = Callable[["Ctx[Any]", "Call", Handler], Any]


class Call:
    """`name` is the name that was called, and `node` the path of the world that owns `tool`."""

    __slots__ = ("_record", "arguments", "name", "node", "tool")

    def __init__(
        self,
        name: str,
        arguments: dict[str, Any],
        tool: Tool,
        node: str = "main",
        record: CallRecord | None = None,
    ) -> None:
        self.name = name
        self.arguments = arguments
        self.tool = tool
        self.node = node
        self._record = record

    @property
    def number(self) -> int | None:
        """The number of the instance's call, from 0; None in a hook or in `bulk()`."""
        return None if self._record is None else self._record.i

    def with_arguments(self, /, **changes: Any) -> Call:
        return Call(self.name, self.arguments | changes, self.tool, self.node, self._record)

    def mark(self, text: str) -> None:
        """Leave a note in the call log, which the agent does not see."""
        if self._record is not None:
            self._record.marks += (text,)

    def __repr__(self) -> str:
        return f"Call({self.name!r}, {self.arguments!r}, node={self.node!r})"
