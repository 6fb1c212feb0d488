"""`Episode`: an instance whose calls are recorded turns, and that `submit` can end."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import Context
from datetime import timedelta
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self, TypeVar

from worldhost.clock import span_ms
from worldhost.episodes.header_fields import Header
from worldhost.episodes.journal import Journal
from worldhost.episodes.outcome import TurnOutcome
from worldhost.episodes.prompting import submit_tool
from worldhost.episodes.recording import Recording
from worldhost.episodes.turn import Turn
from worldhost.episodes.turn_taker import TurnTaker
from worldhost.errors import OptionError
from worldhost.instance.deadlines import deadlines
from worldhost.instance.delivery import Delivery
from worldhost.instance.instance import Instance
from worldhost.names import SAY
from worldhost.plugins.contexts import copy_of

T = TypeVar("T")
# Runs blocking work on an episode, wherever its caller has such work run.
RunAside = Callable[[Callable[[], Any]], Awaitable[Any]]


class _Stopped(BaseException):
    """Unwinds a tool's Python code. Not an `Exception`, so that the tool does not catch it."""


class Episode(TurnTaker):
    """An instance whose calls are recorded as turns. With a scenario, `submit` ends and grades it.

    A `Launcher` makes it. Use it from one thread at a time, and close it. Once `done`, it has the
    submitted `answer` and its `final_grade`. `call_seconds` is how long `call` may take, or None
    for no limit. After a `failure`, which is the host's own, it takes no turn and has no score.

    If the scenario has a user, the tool `say` talks to it. `user_seed` is the seed that its player
    is given, and `user_tokens` counts the `input` and `output` that it spent.
    """

    user_seed: int | None = None
    user_tokens: Mapping[str, int] = MappingProxyType({})

    def __init__(
        self, instance: Instance, header: Header, journal: Journal, context: Context | None = None
    ) -> None:
        super().__init__(instance, header, journal, context)
        self.call_seconds: float | None = None
        # The turn that `call` is running, and its thread.
        self._calling: tuple[Turn, int] | None = None
        instance._recorder = weakref.ref(self)

    @property
    def ephemeral(self) -> bool:
        """True if the episode is not recorded on disk, and so cannot be resumed once closed."""
        return self._journal.path is None

    @property
    def prompt(self) -> str | None:
        """What the agent is told first: the scenario's prompt, or else the user's first message."""
        task = self.header["scenario"]
        if task is None or task["prompt"] or self.header.get("user", {}).get("opens") != "user":
            return task and task["prompt"]
        return next((each.text for each in self.instance.messages() if each.role == "user"), "")

    @property
    def awaits_user(self) -> bool:
        """Whether it is the turn of the scenario's user."""
        conversation = self.instance._conversation
        return conversation is not None and conversation.awaits_user and self.failure is None

    @property
    def give_up_on_user(self) -> Callable[[str], None] | None:
        """While the user's player is being asked, a function that fails that request with a reason.

        Any thread may call it. Each request has its own, so that a harness can time each.
        """
        return None

    def wait_for_user(self) -> None:
        """If it is the user's turn, as it may be after a reset, let the user take it."""

    async def await_user(self) -> None:
        """`wait_for_user`, holding no thread."""

    def cut_off(self, reason: str) -> None:
        """Fail a conversation that has not ended, as when its agent runs out of steps.

        It does nothing to an episode that has no user.
        """

    def tools(self, actor: str | None = None) -> list[dict[str, Any]]:
        """What the agent sees: the world's tools, and `submit` if there is a scenario.

        Another `actor` sees the world's tools that are open to it, and no `submit` or `say`.
        """
        listed = self.instance.world.list_tools_for(actor or self.instance.actor)
        return listed + self._task_tools() if self._holds_task(actor) else listed

    def _task_tools(self) -> list[dict[str, Any]]:
        task = self.header["scenario"]
        return [] if task is None else [submit_tool([task.get("answer_schema")])]

    def state(self, format: str | None = None) -> dict[str, Any]:
        """The instance's state document, in `format` or else its own."""
        return self._aside(lambda _: self.instance.state(format))

    def _aside(self, work: Callable[[Episode], T]) -> T:
        """Run `work`, which takes no turn, in a copy of the episode's context."""
        return copy_of(self._context).run(work, self)

    def recording(self) -> Recording:
        """The turns so far. Those of an ephemeral episode have no results."""
        path = self._journal.path
        return Recording(self.id, self._journal.read, Path(path) if path else None)

    def call(
        self,
        tool: str,
        arguments: Any,
        *,
        hidden: bool = False,
        messages: Sequence[Mapping[str, Any]] | None = None,
        actor: str | None = None,
        refusal: Exception | None = None,
        size: int | None = None,
    ) -> TurnOutcome:
        """Take a turn. A failure is not raised: it is the outcome's `error`.

        `messages` are the chat messages that led to the call, to be recorded with it. The other
        keywords are those of `Instance.invoke`.
        """
        turn = Turn(tool, arguments, hidden, messages, Delivery.of(actor, refusal, size))
        return self._take(turn)

    async def say(
        self,
        message: Any,
        *,
        messages: Sequence[Mapping[str, Any]] | None = None,
        run: RunAside | None = None,
    ) -> TurnOutcome:
        """`call("say", {"message": message})`, holding no thread while the user replies.

        The work before and after that wait runs on this thread, or else as `await run(work)`.
        """
        return await self._take_async(Turn(SAY, {"message": message}, False, messages), run)

    async def _take_async(self, turn: Turn, run: RunAside | None) -> TurnOutcome:
        outcome: TurnOutcome = await run(lambda: self._take(turn)) if run else self._take(turn)
        return outcome

    def _take(self, turn: Turn) -> TurnOutcome:
        turn.keeps_objects, turn.seconds = True, self.call_seconds
        try:
            self._calling = turn, threading.get_ident()
            if turn.seconds is None:
                return self._run(turn)
            with deadlines.watching(turn.seconds, lambda: self._stop(turn)):
                return self._run(turn)
        finally:
            self._calling = None

    def stop_call(self) -> None:
        """Make the running `call`, if there is one, answer `timeout` and commit nothing more.

        From another thread it interrupts the tool's SQL. From a signal handler on the thread of the
        call it also raises an exception, which ends the tool's Python code; let that propagate.
        """
        if (calling := self._calling) is not None and self._stop(calling[0]):
            is_in_tool = self.instance._engine.current_call is not None
            if is_in_tool and calling[1] == threading.get_ident():
                raise _Stopped

    def _stop(self, turn: Turn) -> bool:
        return turn.record is not None and turn.expire(self.instance._engine.stores) is not None

    def advance(self, seconds: float | timedelta) -> dict[str, Any]:
        """Move the clock on, as `Instance.advance` does. It is recorded, but it is not a turn.

        Returns `{now, fired}`: the time afterwards, and a `Firing.to_dict()` for each thing that
        the world did. Raises `OptionError` for a bad span, or if the episode is over, and
        `RecordingError` if it cannot be recorded.
        """
        ms = span_ms(seconds, "seconds")
        if self.done:
            raise OptionError(f"{self._why_done()}, so the clock cannot move; fork it earlier")
        if self.awaits_user:
            raise OptionError("it is the user's turn; move the clock once it has replied")
        logged = len(self.instance.world_log())
        if self.failure is None:
            with self._turns:
                self._context.run(self.instance._advance, ms)
        if self.failure is not None:
            raise self.failure
        fired = [each.to_dict() for each in self.instance.world_log()[logged:]]
        return {"now": self.instance.clock.iso(), "fired": fired}

    def note(self, **fields: Any) -> None:
        """Record something that is not a turn, such as `messages` or a `grade`.

        Raises the episode's `failure`, such as a `RecordingError` if this cannot be written.
        """
        with self._answering:
            self._stop_if_troubled()
            self._append_note(fields)
        if self.failure is not None:
            raise self.failure

    def close(self) -> None:
        """Free the instance. A recorded episode can be resumed afterwards."""
        try:
            self.instance.destroy()
        finally:
            self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
