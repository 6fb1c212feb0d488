"""`ConversationQueue`: a served conversation's turns, which await its user on the event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

from worldhost.episodes.conversation import ConversationEpisode
from worldhost.episodes.outcome import TurnOutcome
from worldhost.episodes.players import Person
from worldhost.episodes.turn import Turn
from worldhost.errors import CallTimeout, NoEpisode
from worldhost.names import SAY
from worldhost.server.call_queue import CallQueue

T = TypeVar("T")


class ConversationQueue:
    """Takes one turn at a time, so a call that follows a `say` waits for the user's reply.

    Only the work before and after that wait is in the episode's queue, where deadlines run.
    """

    def __init__(
        self,
        episode: ConversationEpisode,
        queue: CallQueue,
        gated: Callable[[Callable[[], Any]], Callable[[], Any]],
    ) -> None:
        self.episode = episode
        self.person = episode._player if isinstance(episode._player, Person) else None
        self._queue = queue
        self._gated = gated
        self._one_at_a_time = asyncio.Lock()
        # The loop keeps only weak references to tasks.
        self._tasks: set[asyncio.Task[Any]] = set()
        self._listening: asyncio.Task[None] | None = None
        self._why_closed: str | None = None

    @property
    def is_busy(self) -> bool:
        """Whether a turn is under way."""
        return bool(self._tasks)

    def call(self, turn: Turn) -> asyncio.Future[TurnOutcome]:
        """Take `turn` once the earlier ones have ended. It goes on if its caller leaves."""
        return self._start(self._take(turn))

    def after_user(self, work: Callable[[], T]) -> asyncio.Future[T]:
        """Run blocking `work` once it is not the user's turn."""

        async def wait_and_run() -> T:
            async with self._one_at_a_time:
                await self._listen()
                result: T = await self._queue.add(self._gated(work))
                return result

        return self._start(wait_and_run())

    def close(self, reason: str) -> None:
        """Stop waiting. An unanswered `say` is not recorded, so a resume goes on from before it."""
        self._why_closed = reason
        if self._listening is not None:
            self._listening.cancel()

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return asyncio.shield(task)

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            # Its caller may have left, and then asyncio would log the error as a fault.
            task.exception()

    async def _take(self, turn: Turn) -> TurnOutcome:
        episode, queue = self.episode, self._queue
        async with self._one_at_a_time:
            await self._listen()
            try:
                if turn.tool == SAY and await queue.add(partial(episode._tell, turn)):
                    await self._listen()
            except CallTimeout:
                # An earlier tool has not returned.
                episode._expire(turn)
            if turn.outcome is not None:
                return turn.outcome
            take_turn = self._gated(partial(episode._run, turn))
            outcome: TurnOutcome = await queue.add(take_turn, partial(episode._expire, turn))
            return outcome

    async def _listen(self) -> None:
        if self._why_closed is None and self.episode.awaits_user:
            self._listening = asyncio.ensure_future(self.episode._let_user_speak(self._run))
            await asyncio.wait([self._listening])
            listened, self._listening = self._listening, None
            if not listened.cancelled():
                return listened.result()
        if self._why_closed is not None:
            raise NoEpisode(self._why_closed)

    def _run(self, work: Callable[[], Any]) -> asyncio.Future[Any]:
        return self._queue.add(self._gated(work), no_deadline=True)
