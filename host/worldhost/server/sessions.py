"""`Sessions`: what the sessions of one server share. Use it only on the event loop."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from worldhost.episodes.episode import Episode
from worldhost.episodes.outcome import log
from worldhost.errors import RecordingError
from worldhost.instance.gate import Gate, run_behind
from worldhost.server.call_queue import CallQueue
from worldhost.server.jobs import Job
from worldhost.server.peers import Peers
from worldhost.server.resets import ResetJob
from worldhost.server.scheduler import Scheduler
from worldhost.server.stuck import StuckJobs
from worldhost.store.spare_logs import Demand

if TYPE_CHECKING:
    from worldhost.server.session import Session

T = TypeVar("T")
# How long a resume waits for the episode to be freed. A client may reconnect before the server
# has noticed that its old socket closed.
_HANDOVER_SECONDS = 1.0
_SHUTDOWN_SECONDS = 2
# A trainer ends all its episodes, and soon starts as many. Spare files are kept this long for them.
_LULL_SECONDS = 30


class Sessions:
    """All the sessions of a server. `live` has those with an episode, by its id."""

    def __init__(
        self,
        limit: int,
        idle_timeout: float,
        call_seconds: float,
        concurrency: int = 0,
        reset_seconds: float = 600,
    ) -> None:
        self.limit = limit
        self.idle_timeout = idle_timeout
        self.call_seconds = call_seconds
        self.reset_seconds = reset_seconds
        self.open: set[Session] = set()
        self.live: dict[str, Session] = {}
        # The episodes that wait for their last jobs before they close, by id.
        self.closing: dict[str, asyncio.Future[None]] = {}
        self._demand_for_logs: Demand | None = None
        self._lull: asyncio.TimerHandle | None = None
        self.scheduler = Scheduler()
        self.peers = Peers()
        self.tally = self.peers.tallies[0]
        self._gate = Gate(concurrency) if concurrency else None

    @cached_property
    def stuck(self) -> StuckJobs:
        # Made late, because a worker replaces `tally` as it starts.
        return StuckJobs(self.tally, self._gate)

    def start(self, start: Callable[[], Episode]) -> asyncio.Future[Episode]:
        """Start an episode outside any queue, within `reset_seconds`."""
        job = ResetJob(self.gated(start), self.reset_seconds, self.stuck, self._discard)
        self.scheduler.submit(job)
        return job.future

    def _discard(self, episode: Episode) -> None:
        self.retire(episode, self.new_queue())

    def gated(self, work: Callable[[], T]) -> Callable[[], T]:
        """`work`, with its tool calls held to this server's `concurrency`, if it has one."""
        return work if self._gate is None else partial(run_behind, self._gate, work)

    async def run(self, work: Callable[[], T]) -> T:
        """Run blocking work that belongs to no session."""
        self.scheduler.submit(job := Job(self.gated(work)))
        result: T = await job.future
        return result

    def new_queue(self) -> CallQueue:
        return CallQueue(self.scheduler, self.call_seconds, self.tally, self.stuck)

    def add_live(self, episode: Episode, session: Session) -> None:
        self.live[episode.id] = session
        self._demand_for_logs = episode.instance._engine.activity.folder.spare_logs.demand()
        self.tally.started_episodes += 1
        self.tally.live_episodes = len(self.live)
        self.peers.note_held(episode.id)

    def retire(self, episode: Episode, queue: CallQueue) -> None:
        """Close `episode` after the jobs in its queue, however long they take."""

        def on_closed(closed: asyncio.Future[None]) -> None:
            self.closing.pop(episode.id, None)
            if episode.id not in self.live:
                self.peers.note_closed(episode.id)
            if not self.live and not self.closing:
                self._begin_lull(closed.get_loop())
            if not closed.cancelled() and (error := closed.exception()):
                log.error("episode %s did not close cleanly", episode.id, exc_info=error)

        self.tally.live_episodes = len(self.live)
        self.closing[episode.id] = queue.add(episode.close, no_deadline=True)
        self.closing[episode.id].add_done_callback(on_closed)

    def _begin_lull(self, loop: asyncio.AbstractEventLoop) -> None:
        if self._lull is not None:
            self._lull.cancel()
        self._lull = loop.call_later(_LULL_SECONDS, self._free_spare_logs)

    def _free_spare_logs(self) -> None:
        if not self.live:
            self._demand_for_logs = None

    def abandon(self, starting: asyncio.Future[Episode]) -> None:
        """Close an episode that has started, and that nobody wants any more."""
        if starting.exception() is None:
            self._discard(starting.result())

    async def await_handover(self, episode_id: str) -> None:
        """Wait for an episode whose client has left, and for the call that it left running."""
        await self.peers.await_handover(episode_id)
        deadline = time.monotonic() + _HANDOVER_SECONDS
        while episode_id in self.live and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        if closing := self.closing.get(episode_id):
            await asyncio.wait([closing], timeout=self.call_seconds + _HANDOVER_SECONDS)
            if not closing.done():
                raise RecordingError(
                    f"episode {episode_id} is held by a tool that has not returned; try again "
                    "later, or fork it"
                )

    async def close_all(self, reason: str) -> None:
        """Close every session, and wait briefly for their episodes to close."""
        for session in list(self.open):
            session.close(reason)
        if self.closing:
            await asyncio.wait(list(self.closing.values()), timeout=_SHUTDOWN_SECONDS)
        self._free_spare_logs()
