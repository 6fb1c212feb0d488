"""Sessions: each holds one of the server's slots, and runs one episode at a time.

Everything here runs on the event loop. World code runs in jobs, one at a time for each session.
"""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, Literal, TypeVar

from worldhost.episodes.episode import Episode, Turn, submit_tool
from worldhost.episodes.launcher import Launcher, continuation
from worldhost.episodes.outcome import Outcome
from worldhost.episodes.scheduler import Job, Scheduler
from worldhost.errors import CallTimeout, CapacityError, NoEpisode

T = TypeVar("T")
_NOT_RESET = "there is no episode yet; send a reset first"
# A client that reconnects can be quicker than the news that its old socket closed.
_HANDOVER_SECONDS = 1.0


class Sessions:
    """All the sessions of a server. `live` has those with an episode, by its id."""

    def __init__(self, limit: int, idle_timeout: float, call_seconds: float) -> None:
        self.limit = limit
        self.idle_timeout = idle_timeout
        self.call_seconds = call_seconds
        self.open: set[Session] = set()
        self.live: dict[str, Session] = {}
        self.closing: dict[str, asyncio.Future[None]] = {}
        self.scheduler = Scheduler()

    async def run(self, work: Callable[[], T]) -> T:
        """Run blocking work that belongs to no session."""
        self.scheduler.submit(job := Job(work))
        result: T = await job.future
        return result


class Session:
    """Made by `Site.open_session`. `attached` says whether a client holds a connection to it."""

    def __init__(
        self,
        sessions: Sessions,
        launcher: Launcher,
        *,
        attached: bool,
        ttl: float | None,
        on_close: Callable[[str], object] | None,
    ) -> None:
        if len(sessions.open) >= sessions.limit:
            raise CapacityError(len(sessions.open), sessions.limit)
        sessions.open.add(self)
        self.launcher = launcher
        self.attached = attached
        self.on_close = on_close
        self.episode: Episode | None = None
        self.closed = False
        # A session that no client can reset again has no use once its episode is unloaded.
        self.ends_with_episode = False
        self._sessions = sessions
        self._absence = _NOT_RESET
        self._jobs: deque[Job] = deque()
        self._ttl = sessions.idle_timeout if ttl is None else ttl
        self._used_at = time.monotonic()
        self._reaper: asyncio.TimerHandle | None = None
        if self._ttl:
            self._reaper = asyncio.get_running_loop().call_later(self._ttl, self._close_if_idle)

    @property
    def status(self) -> Literal["idle", "active", "systemError"]:
        """Active while a call runs, and while unloading would lose an attached client's rollout."""
        episode = self.episode
        is_calling = any(job.kind is not None for job in self._jobs)
        if is_calling or (episode is not None and episode.ephemeral and self.attached):
            return "active"
        if episode is not None and (episode.failure or episode.last_error_code == "internal_error"):
            return "systemError"
        return "idle"

    def touch(self) -> None:
        """Count as activity, for the idle timeout."""
        self._used_at = time.monotonic()

    def tools(self) -> list[dict[str, Any]]:
        """What the agent sees. It works before a reset too."""
        if self.episode is not None:
            return self.episode.tools()
        with_task = self.launcher.scenarios or self.launcher.config.reset.get("scenario")
        return self.launcher.world.list_tools() + ([submit_tool()] if with_task else [])

    async def reset(
        self, options: Mapping[str, Any], metadata: Mapping[str, Any] | None = None
    ) -> Episode:
        """Start an episode in place of this one. If that fails, this one goes on."""
        fork, resume, at = continuation(options)
        live = self._sessions.live
        if resume is not None:
            if self.episode is not None and self.episode.id == resume:
                if self.episode.failure is None:
                    return self.episode
                self.unload(_NOT_RESET)
            await self._await_handover(resume)
        started: list[Episode] = []

        def start(parent: Episode | None = None) -> None:
            launcher = self.launcher
            started.append(
                launcher.fork(parent, at) if parent else launcher.start(options, metadata)
            )

        if fork in live:
            job = live[fork]._queue(partial(start, live[fork].episode))
        else:
            # Not behind this session's jobs: a stuck tool must not block a fresh start.
            self._sessions.scheduler.submit(job := Job(start, (self.launcher.source, None)))
        try:
            await asyncio.shield(job.future)
        except asyncio.CancelledError:
            job.future.add_done_callback(lambda _: started.pop().close() if started else None)
            raise
        if self.closed:
            await self._sessions.run(started[0].close)
            raise NoEpisode(self._absence)
        self._drop_episode()
        self.episode, live[started[0].id] = started[0], self
        self.touch()
        return started[0]

    async def _await_handover(self, episode_id: str) -> None:
        sessions, deadline = self._sessions, time.monotonic() + _HANDOVER_SECONDS
        while episode_id in sessions.live or episode_id in sessions.closing:
            if time.monotonic() > deadline:
                return
            await asyncio.sleep(0.01)

    def call(self, tool: Any, arguments: Any, *, hidden: bool = False) -> asyncio.Future[Outcome]:
        """Take a turn, within the deadline. Only `NoEpisode` raises; the outcome has the rest."""
        episode, turn = self._current(), Turn(tool, arguments, hidden)

        def expire(job: Job) -> None:
            if not job.future.done() and (outcome := episode._expire(turn)):
                job.future.set_result(outcome)

        kind = self.launcher.source, tool if type(tool) is str else ""
        return self._queue(partial(episode._run, turn), kind, expire).future

    def run(self, work: Callable[[Episode], T]) -> asyncio.Future[T]:
        """Run `work(episode)` off the loop, between calls."""
        return self._queue(partial(work, self._current())).future

    def state(self, format: str | None = None) -> asyncio.Future[dict[str, Any]]:
        return self.run(lambda episode: episode.state(format))

    def _current(self) -> Episode:
        if self.episode is None:
            raise NoEpisode(self._absence)
        return self.episode

    def _queue(
        self,
        work: Callable[[], Any],
        kind: Hashable = None,
        expire: Callable[[Job], None] | None = None,
    ) -> Job:
        job, jobs = Job(work, kind), self._jobs
        job.on_end = partial(self._start_next, jobs)
        jobs.append(job)
        if len(jobs) > 1:
            self._set_deadline(expire or partial(_give_up_waiting, jobs), job)
            return job
        if expire is not None:
            job.on_slow = partial(self._set_deadline, expire)
        self._sessions.scheduler.submit(job)
        return job

    def _set_deadline(self, expire: Callable[[Job], None], job: Job) -> None:
        if job.timer is None:
            job.timer = job.future.get_loop().call_later(self._sessions.call_seconds, expire, job)

    def _start_next(self, jobs: deque[Job]) -> None:
        jobs.popleft()
        self._used_at = time.monotonic()
        if jobs:
            self._sessions.scheduler.submit(jobs[0])

    def _drop_episode(self) -> None:
        episode, self.episode = self.episode, None
        if episode is not None:
            closing = self._sessions.closing
            del self._sessions.live[episode.id]
            # It waits for a running tool, however long that takes.
            closing[episode.id] = self._queue(episode.close, None, lambda _: None).future
            closing[episode.id].add_done_callback(lambda _: closing.pop(episode.id, None))
            self._jobs = deque()

    def unload(self, reason: str) -> None:
        """Free the episode. The client's next call is told `reason`, and how to resume."""
        if self.ends_with_episode:
            self.close(reason)
        else:
            self._absence = self._with_way_back(reason)
            self._drop_episode()

    def _with_way_back(self, reason: str) -> str:
        if self.episode is None or self.episode.ephemeral:
            return reason
        return f'{reason}; continue it with reset(resume="{self.episode.id}")'

    def close(self, reason: str | None = None) -> None:
        """Free the episode and the slot. With a `reason`, `on_close` is told it."""
        if not self.closed:
            self.closed = True
            self._absence = self._with_way_back(reason or "the session was closed")
            self._drop_episode()
            self._sessions.open.discard(self)
            if self._reaper is not None:
                self._reaper.cancel()
            if reason is not None and self.on_close is not None:
                self.on_close(self._absence)
            self.on_close = None

    def _close_if_idle(self) -> None:
        left = self._used_at + self._ttl - time.monotonic()
        if self._jobs and not all(job.future.done() for job in self._jobs):
            left = self._ttl
        if left > 0:
            self._reaper = asyncio.get_running_loop().call_later(left, self._close_if_idle)
        else:
            self.close(f"the episode was closed after {self._ttl:g} s with no activity")


def _give_up_waiting(jobs: deque[Job], job: Job) -> None:
    if not job.future.done() and job is not jobs[0]:
        jobs.remove(job)
        job.future.set_exception(CallTimeout())
