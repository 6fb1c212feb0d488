"""`Evidence`: the facts about an episode that the host hands to a grader."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from worldhost.ids import IssuedIds
from worldhost.scenario.judging import Question, Verdict, ask_nobody
from worldhost.scenario.transcript import Message
from worldhost.store.db import Db
from worldhost.store.records import LogRecord
from worldhost.store.schema import Table

if TYPE_CHECKING:
    from worldhost.scenario.answer_type import AnswerType

Player: TypeAlias = Callable[[str, dict[str, Any], int], Sequence[LogRecord]]
"""`player(tool, arguments, reading)` makes a call at that clock reading, and returns its writes."""


class CallMade(Protocol):
    """What a grader may read of a call. `CallRecord` has these members."""

    @property
    def i(self) -> int | None:
        """Its place in the instance's call log."""

    @property
    def tool(self) -> str:
        """The tool's name."""

    @property
    def arguments(self) -> Any:
        """The arguments as they were sent."""

    @property
    def reading(self) -> int:
        """What the clock read, in milliseconds since 1970."""

    @property
    def actor(self) -> str | None:
        """Who made the call, or None if nobody was named."""

    @property
    def event(self) -> str | None:
        """None for an agent's call. For an event's call, the event's name or else its tool."""

    @property
    def error(self) -> str | None:
        """The message that the agent read, if the call failed."""

    @property
    def tool_error(self) -> Mapping[str, Any] | None:
        """`{code, message, details}`, if the call failed with a `ToolError`."""


class Fired(Protocol):
    """What a grader may read of something that the world did. `Firing` has these members."""

    @property
    def kind(self) -> str:
        """One of `timer`, `event` and `on_advance`."""

    @property
    def name(self) -> str:
        """The name of the timer or event."""

    @property
    def scheduled_by_agent(self) -> bool:
        """Whether the agent's call scheduled this timer, or the first of its chain."""

    @property
    def records(self) -> Sequence[LogRecord]:
        """The rows that it changed."""


class Attributing(Protocol):
    """Tells the agent's changes from the world's own."""

    @property
    def firings(self) -> Sequence[Fired]:
        """All that the world did by itself, in order."""

    def agents_writes(
        self, also: Iterable[LogRecord] = ()
    ) -> tuple[list[LogRecord], list[LogRecord]]:
        """The agent's net change and its log, counting the world's writes in `also` as its own.

        In both, `i` counts the agent's calls only, and no event's.
        """

    def caused(
        self, allowed: Callable[[LogRecord], Collection[str]]
    ) -> tuple[Sequence[Fired], Sequence[Fired]]:
        """The firings that followed from work which the agent undid, or which is only allowed.

        `allowed` gives the allowed columns of one row of the agent's net change. Returns the
        firings that happened, and those that are still to come.
        """


class ToolOffered(Protocol):
    """What a grader may read of a tool. `Tool` has this member."""

    @property
    def input_schema(self) -> Mapping[str, Any]:
        """The JSON Schema of its arguments."""


@dataclass(eq=False)
class Evidence:
    """The facts about an episode so far, as the `worldhost_grade` hook receives them.

    Attributes:
        diff: The net change, with one record for each row that ended up different.
        log: Every write in order, including those that were later undone.
        calls: Every call in order, including those that failed.
        answer: The agent's final answer without its `<think>` text, or None. With an `answer_type`
            it is JSON data of that type, and None if the agent gave anything else.
        period: The clock's first and latest readings, in milliseconds since 1970.
        tables: The tracked tables of each store, by the store's path and the table's name.
        tools: The world's tools by name, hidden ones included.
        told: The system prompt, the prompt, and whatever else the user has said.
        open_db: Returns a read-only `Db` on the present state.
        solve: Plays the reference solution from the episode's own start and returns its evidence,
            whose `open_db` raises. The result is reused until an episode starts differently;
            `solve(any_seed=True)` reuses it across seeds too. None if there is no solution.
        issued: What was taken from `ctx.ids`. `text in issued` tests for one of its UUIDs.
        numbered: `(store, table, column)` for each of the worlds' `numbered_columns`.
        experiment: Only on the evidence that `solve` returns. `experiment(key, script)` calls
            `script(player)` on a new instance from the same start, and returns its evidence. A call
            that fails there raises nothing. The result is reused for an equal `key`. With
            `other_ids=True`, `ctx.ids` gives other values.
        answer_type: The scenario's `answer_type` as an `AnswerType`, or None.
        attribution: Tells the agent's changes from those of timers and events. None without any.
        event_names: The name, or else the tool, of each of the scenario's events.
        answer_refusal: Why the agent's answer was not of that type, if it was not.
        messages: What the agent and the scenario's user said, in order. Empty with no user.
        has_user: Whether the scenario has a user.
        ask_judge: Returns the recorded `Verdict` on a `Question`, or else asks the judge for one.
            Raises `NoVerdict`; then give a `Line` that is `untried`.
    """

    diff: Sequence[LogRecord]
    log: Sequence[LogRecord]
    calls: Sequence[CallMade]
    answer: Any
    period: tuple[int, int]
    tables: Mapping[str, Mapping[str, Table]]
    tools: Mapping[str, ToolOffered]
    told: tuple[str, ...]
    open_db: Callable[[], Db]
    solve: Callable[..., Evidence] | None = None
    issued: IssuedIds = field(default_factory=IssuedIds, kw_only=True)
    numbered: Collection[tuple[str, str, str]] = field(default=(), kw_only=True)
    experiment: Callable[..., Evidence] | None = field(default=None, kw_only=True)
    answer_type: AnswerType | None = field(default=None, kw_only=True)
    attribution: Attributing | None = field(default=None, kw_only=True)
    event_names: Sequence[str] = field(default=(), kw_only=True)
    answer_refusal: str | None = field(default=None, kw_only=True)
    messages: Sequence[Message] = field(default=(), kw_only=True)
    has_user: bool = field(default=False, kw_only=True)
    ask_judge: Callable[[Question], Verdict] = field(default=ask_nobody, kw_only=True)
