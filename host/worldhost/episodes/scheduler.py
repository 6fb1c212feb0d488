"""Running world code off the event loop, without paying for a thread hop on every call.

The jobs of one turn of the loop go to one worker together, and the loop waits while they finish
quickly. When one stalls, or the batch runs long, the loop stops waiting, and the jobs behind go to
its next turn. A job that has stood behind several stalls gets a thread of its own.
"""

from __future__ import annotations

import asyncio
import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from worldhost.episodes.outcome import log
from worldhost.errors import WorldBug

_PATIENCE = 0.002
_LONGEST_BATCH = 0.02
_RETRY_SECONDS = 0.05
_IDLE_SECONDS = 30
# One stall is often just the system pausing the worker, and threads would then slow each other.
_STALLS_TO_SIT_OUT = 3


class Job:
    """`on_slow` and `on_end` run on the loop."""

    __slots__ = (
        "error",
        "future",
        "is_call",
        "on_end",
        "on_slow",
        "result",
        "stalls",
        "timer",
        "work",
    )

    def __init__(self, work: Callable[[], Any], is_call: bool = False) -> None:
        self.work = work
        self.is_call = is_call
        self.stalls = 0
        self.future: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self.on_slow: Callable[[Job], None] | None = None
        self.on_end: Callable[[], None] | None = None
        self.timer: asyncio.TimerHandle | None = None
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self.result = self.work()
        except BaseException as error:
            # These would stop the loop, or cannot be put in a future.
            if isinstance(error, StopIteration) or not isinstance(error, Exception):
                self.error = WorldBug(f"world code raised {error!r}")
                self.error.__cause__ = error
            else:
                self.error = error


class _Batch:
    def __init__(self, jobs: deque[Job], *, awaited: bool) -> None:
        self.waiting = jobs
        self.finished: deque[Job] = deque()
        self.loop = asyncio.get_running_loop()
        # Whoever takes this first decides: the worker that the loop is still waiting, or the
        # loop that it has gone on.
        self.claim = threading.Lock()
        self.done = threading.Lock()
        self.done.acquire()
        if not awaited:
            self.claim.acquire()

    def take(self) -> Job | None:
        try:
            return self.waiting.popleft()
        except IndexError:
            return None


class _Worker(threading.Thread):
    def __init__(self, scheduler: Scheduler, batch: _Batch) -> None:
        super().__init__(name="worldhost-worker", daemon=True)
        self.scheduler = scheduler
        self.batch: _Batch | None = batch
        self.wake = threading.Lock()
        self.wake.acquire()

    def run(self) -> None:
        while self.batch is not None:
            self._work_through(self.batch)
            if not self.wake.acquire(timeout=_IDLE_SECONDS):
                with contextlib.suppress(ValueError):
                    self.scheduler.idle.remove(self)
                    return
                self.wake.acquire()

    def _work_through(self, batch: _Batch) -> None:
        while job := batch.take():
            job.run()
            batch.finished.append(job)
        self.batch = None
        self.scheduler.idle.append(self)
        if batch.claim.acquire(blocking=False):
            batch.done.release()
        else:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                batch.loop.call_soon_threadsafe(self.scheduler.deliver, batch)


class Scheduler:
    def __init__(self) -> None:
        self.idle: list[_Worker] = []
        # By loop: a test client starts one for each request, and may end it with jobs unstarted.
        self._ready: dict[asyncio.AbstractEventLoop, deque[Job]] = {}
        self._warned_at = -math.inf

    def submit(self, job: Job) -> None:
        if job.stalls >= _STALLS_TO_SIT_OUT:
            self._start(_Batch(deque([job]), awaited=False))
            return
        loop = job.future.get_loop()
        if (ready := self._ready.get(loop)) is None:
            ready = self._ready[loop] = deque()
            loop.call_soon(self._run_ready, loop)
        ready.append(job)

    def _start(self, batch: _Batch) -> None:
        try:
            worker = self.idle.pop()
        except IndexError:
            self._start_worker(batch)
        else:
            worker.batch = batch
            worker.wake.release()

    def _start_worker(self, batch: _Batch) -> None:
        try:
            _Worker(self, batch).start()
        except RuntimeError as error:
            # The batch waits for a worker to come free, and its calls keep their deadlines.
            batch.loop.call_later(_RETRY_SECONDS, self._start, batch)
            if time.monotonic() > self._warned_at + _IDLE_SECONDS:
                self._warned_at = time.monotonic()
                log.warning("calls are waiting: %s; raise the limit on processes", error)

    def _run_ready(self, loop: asyncio.AbstractEventLoop) -> None:
        batch = _Batch(self._ready.pop(loop), awaited=True)
        jobs, put_off = list(batch.waiting), list[Job]()
        self._start(batch)
        finished, until = 0, time.monotonic() + _LONGEST_BATCH
        while not batch.done.acquire(timeout=_PATIENCE):
            if finished < (finished := len(batch.finished)):
                if time.monotonic() > until:
                    put_off += iter(batch.take, None)
                continue
            if batch.claim.acquire(blocking=False):
                put_off += iter(batch.take, None)
                for job in jobs[finished:]:
                    job.stalls += 1
                    if job.on_slow is not None:
                        job.on_slow(job)
                break
        self.deliver(batch)
        for job in put_off:
            self.submit(job)

    def deliver(self, batch: _Batch) -> None:
        while batch.finished:
            job = batch.finished.popleft()
            if job.timer is not None:
                job.timer.cancel()
            if job.on_end is not None:
                job.on_end()
            if job.future.done():
                continue
            if job.error is None:
                job.future.set_result(job.result)
            else:
                job.future.set_exception(job.error)
