"""`Event`: something that a scenario has happen while the agent works."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import timedelta
from typing import Any, Protocol, runtime_checkable

from worldhost.clock import span_ms
from worldhost.errors import WorldBug
from worldhost.jsontext import is_utf8
from worldhost.scenario.evidence import CallMade, Evidence
from worldhost.scenario.expectation import Expectation
from worldhost.scenario.solution import Result, _fill


@runtime_checkable
class Trigger(Protocol):
    """A pattern of calls that an event can wait for. `expect.called` makes one."""

    tool: str

    def is_set_off_by(self, call: CallMade, evidence: Evidence) -> bool:
        """Whether `call`, which the agent has just made to `tool`, fits the pattern."""


@dataclass(frozen=True)
class Event:
    """A tool call that happens once while the agent works. It is usually written `expect.event`.

    Raises `WorldBug` if a field is of the wrong kind.

    Attributes:
        tool: The tool's name. It may be a hidden tool.
        arguments: Its arguments. With `on`, a value may be taken from the agent's call:
            `expect.result("call.result.id")` or `expect.result("call.arguments.channel")`.
        actor: Who makes the call. By default, "world".
        after: A `timedelta` or seconds, from the start of the episode or else from `on`.
        on: Wait for the agent's first successful call to this tool, or its first call that fits
            an `expect.called(...)`.
        name: A name by which `called(before=, after=)` can refer to the event.
    """

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    actor: str | None = None
    after: float | timedelta = 0
    on: str | Expectation | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.tool, str) or not isinstance(self.arguments, Mapping):
            raise WorldBug("an event takes a tool's name and a mapping of its arguments")
        what = f"event {self.tool}"
        if self.actor is not None and not (
            isinstance(self.actor, str) and self.actor and is_utf8(self.actor)
        ):
            raise WorldBug(f"the actor of {what} must be a name, as text")
        if self.name is not None and not (isinstance(self.name, str) and self.name.isidentifier()):
            raise WorldBug(f"the name of {what} must be one word, such as 'reply'")
        if not isinstance(self.on, str | Trigger | None):
            raise WorldBug(f"`on` of {what} must be a tool's name or expect.called(...)")
        # As a number, it is the same in an eval's fingerprint however it was written.
        object.__setattr__(self, "after", span_ms(self.after, f"`after` of {what}") / 1000)
        _fill(self.arguments, self._check_reference)

    def _check_reference(self, result: Result) -> None:
        start = result.path.split(".")[:2]
        if self.on is None or start not in (["call", "result"], ["call", "arguments"]):
            raise WorldBug(
                f"event {self.tool} cannot read '{result.path}'; give it `on`, and a path that "
                "starts with call.result or call.arguments"
            )

    @property
    def _awaited_tool(self) -> str | None:
        on: Any = self.on
        return on if isinstance(on, str | None) else str(on.tool)


def check_event_names(events: Sequence[Event]) -> None:
    """Raise `WorldBug` if two events share a name."""
    names = [event.name for event in events if event.name is not None]
    for name in names:
        if names.count(name) > 1:
            raise WorldBug(f"two events have the name '{name}'; rename one")
