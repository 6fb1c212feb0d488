"""Running world code off the event loop, without a thread switch for every call.

The jobs that become ready in one iteration of the loop go to a worker thread as one batch. The loop
waits for the batch while its jobs keep ending quickly. If one job stalls, the loop goes on without
it, and the jobs behind it join the next batch.
"""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable

from worldhost.server.affinity import SameCore
from worldhost.server.jobs import LONGEST_BATCH_SECONDS, Batch, Job
from worldhost.server.shortages import ShortageWarning
from worldhost.server.threads import ThreadPool, Work

# A batch has stalled when none of its jobs ends for this long.
_STALL_SECONDS = 0.002
_QUICK_JOB_SECONDS = 0.0004
# A job that was in this many stalled batches gets a thread of its own. It is more than one because
# a single stall is often just the system pausing a thread, and many threads slow each other down.
_STALLS_BEFORE_OWN_THREAD = 3
_RETRY_SECONDS = 0.05


def _wait_for(batch: Batch, finished: threading.Lock) -> bool:
    """Block until `batch` has `finished` or has stalled. True means that it has stalled."""
    # Each look interrupts the thread, so the first comes only when quick jobs would have ended.
    seconds = min(_STALL_SECONDS + _QUICK_JOB_SECONDS * len(batch.jobs), LONGEST_BATCH_SECONDS)
    ended_before = 0
    while not finished.acquire(timeout=seconds):
        if batch.ended == ended_before and batch.claim_delivery():
            return True
        ended_before, seconds = batch.ended, _STALL_SECONDS
    return False


class Scheduler:
    """Runs jobs on worker threads. Call it only from the event loop."""

    def __init__(self) -> None:
        self._threads = ThreadPool()
        # Each event loop has its own list. A test client starts a loop for each request, and may
        # close it before its jobs have started.
        self._ready: dict[asyncio.AbstractEventLoop, list[Job]] = {}
        self._warn = ShortageWarning()

    def submit(self, job: Job) -> None:
        """Run `job` in the next batch. Its future gets the result."""
        loop = job.future.get_loop()
        if job.stalls >= _STALLS_BEFORE_OWN_THREAD:
            self._run_alone(job)
        elif loop in self._ready:
            self._ready[loop].append(job)
        else:
            self._ready[loop] = [job]
            loop.call_soon(self._run_batch, loop)

    def _run_batch(self, loop: asyncio.AbstractEventLoop) -> None:
        """Give the ready jobs to a thread, and block the loop until they end or stall."""
        batch = Batch(self._ready.pop(loop))
        # The thread releases this when the batch ends. A lock wakes faster than an Event.
        finished = threading.Lock()
        finished.acquire()
        core = SameCore()

        def work() -> Callable[[], None]:
            # World code is never held, or the threads and processes that it starts would be too.
            core.leave()
            batch.run()
            loop_is_waiting = batch.claim_delivery()
            return finished.release if loop_is_waiting else batch.deliver_from_thread

        self._start(loop, work, core.hold)
        try:
            core.hold()
            stalled = _wait_for(batch, finished)
        finally:
            core.leave()
        self._settle(batch, stalled)

    def _settle(self, batch: Batch, stalled: bool) -> None:
        """Answer the jobs that have ended, and queue again those that have not begun."""
        unstarted = batch.take_unstarted()
        if stalled:
            for job in batch.jobs:
                job.stalls += 1
                if job.on_slow is not None and not job.has_run:
                    job.on_slow(job)
        batch.deliver()
        for job in unstarted:
            self.submit(job)

    def _run_alone(self, job: Job) -> None:
        """Run `job` on a thread of its own, which the loop does not wait for."""
        batch = Batch([job])

        def work() -> Callable[[], None]:
            batch.run()
            return batch.deliver_from_thread

        self._start(batch.loop, work)

    def _start(
        self,
        loop: asyncio.AbstractEventLoop,
        work: Work,
        before_waking: Callable[[int], object] | None = None,
    ) -> None:
        try:
            self._threads.start(work, before_waking)
        except RuntimeError as error:
            # The system allows no more threads. Try again soon; the calls keep their deadlines.
            loop.call_later(_RETRY_SECONDS, self._start, loop, work)
            self._warn("calls are waiting: %s; raise the limit on processes", error)
