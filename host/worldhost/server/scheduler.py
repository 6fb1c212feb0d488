"""Running world code off the event loop, without paying for a thread hop on every call.

The jobs of one turn of the loop run as one batch, and the loop waits while they finish quickly.
When one stalls, the loop goes on, and the jobs behind it go to its next turn. A job that has stood
behind several stalls gets a thread of its own.
"""

from __future__ import annotations

import asyncio
import math
import threading
import time
from collections.abc import Callable

from worldhost.episodes.outcome import log
from worldhost.server.jobs import PATIENCE, Batch, Job
from worldhost.server.threads import Work, Workers

_RETRY_SECONDS = 0.05
_SECONDS_BETWEEN_WARNINGS = 30
# One stall is often just the system pausing a thread, and many threads would slow each other.
_STALLS_TO_SIT_OUT = 3


class Scheduler:
    def __init__(self) -> None:
        self.workers = Workers()
        # Set by a `Relay`, which then runs the batches itself.
        self.on_ready: Callable[[], None] | None = None
        # By loop: a test client starts one for each request, and may end it with jobs unstarted.
        self._ready: dict[asyncio.AbstractEventLoop, list[Job]] = {}
        self._warned_at = -math.inf

    def submit(self, job: Job) -> None:
        loop = job.future.get_loop()
        if job.stalls >= _STALLS_TO_SIT_OUT:
            self._start_apart(Batch([job]))
        elif ready := self._ready.get(loop):
            ready.append(job)
        else:
            self._ready[loop] = [job]
            if self.on_ready is None:
                loop.call_soon(self.hand_over, loop)
            else:
                self.on_ready()

    def next_batch(self, loop: asyncio.AbstractEventLoop) -> Batch | None:
        ready = self._ready.pop(loop, None)
        return Batch(ready) if ready else None

    def hand_over(self, loop: asyncio.AbstractEventLoop) -> None:
        """Give the ready jobs to a worker, and wait until they end or stall."""
        if (batch := self.next_batch(loop)) is None:
            return
        done = threading.Lock()
        done.acquire()

        def work() -> Callable[[], None]:
            batch.run()
            return done.release if batch.claim() else batch.deliver_late

        self._start(loop, work)
        ended, stalled = 0, False
        while not stalled and not done.acquire(timeout=PATIENCE):
            stalled = ended == (ended := batch.ended) and batch.claim()
        self.settle(batch, stalled)

    def settle(self, batch: Batch, stalled: bool) -> None:
        """Answer the jobs that have ended, and queue again those that have not begun."""
        put_off = list(iter(batch.take, None))
        for job in batch.jobs if stalled else ():
            job.stalls += 1
            if job.on_slow is not None and not job.has_run:
                job.on_slow(job)
        batch.deliver()
        for job in put_off:
            self.submit(job)

    def _start_apart(self, batch: Batch) -> None:
        def work() -> Callable[[], None]:
            batch.run()
            return batch.deliver_late

        self._start(batch.loop, work)

    def _start(self, loop: asyncio.AbstractEventLoop, work: Work) -> None:
        try:
            self.workers.start(work)
        except RuntimeError as error:
            # The work waits for a worker to come free, and its calls keep their deadlines.
            loop.call_later(_RETRY_SECONDS, self._start, loop, work)
            if time.monotonic() > self._warned_at + _SECONDS_BETWEEN_WARNINGS:
                self._warned_at = time.monotonic()
                log.warning("calls are waiting: %s; raise the limit on processes", error)
