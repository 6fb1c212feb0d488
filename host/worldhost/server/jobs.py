"""Jobs, and the batches in which they run."""

from __future__ import annotations

import asyncio
import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from worldhost.errors import WorldBug

LONGEST_BATCH_SECONDS = 0.02


class Job:
    """Any blocking work of the server, such as a turn, a reset or a grade, and its future."""

    def __init__(self, work: Callable[[], Any], is_call: bool = False) -> None:
        self.work = work
        self.is_call = is_call
        self.made_at = time.monotonic()
        self.future: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        # Called on the loop when the job's batch stalls before the job has ended.
        self.on_slow: Callable[[Job], None] | None = None
        # Called on the loop just before the result is delivered.
        self.on_end: Callable[[], None] | None = None
        # Fires at the job's deadline.
        self.timer: asyncio.TimerHandle | None = None
        # How many stalled batches it has been in.
        self.stalls = 0
        self.has_run = False
        # The thread that runs it, once it has begun.
        self.thread: int | None = None
        self.result: Any = None
        self._error: Exception | None = None

    def run(self) -> None:
        """Do the work, on a worker thread, and keep its result or error."""
        self.thread = threading.get_ident()
        try:
            self.result = self.work()
        except BaseException as error:
            # A future cannot hold `StopIteration`, and `SystemExit` and its like stop the loop.
            if isinstance(error, StopIteration) or not isinstance(error, Exception):
                self._error = WorldBug(f"world code raised {error!r}")
                self._error.__cause__ = error
            else:
                self._error = error
        self.has_run = True

    def deliver(self) -> None:
        """Put the result or error in the future, on the loop."""
        if self.timer is not None:
            self.timer.cancel()
        if self.on_end is not None:
            self.on_end()
        future, error = self.future, self._error
        if error is not None:
            # Its traceback leads back here. That cycle would keep the client's message in memory.
            del self.future, self._error
        if future.done():
            return
        if error is None:
            future.set_result(self.result)
        else:
            future.set_exception(error)


class Batch:
    """Jobs that one thread runs in order, while the loop waits."""

    def __init__(self, jobs: list[Job]) -> None:
        self.jobs = jobs
        self.loop = jobs[0].future.get_loop()
        self.ended = 0
        self._waiting = deque(jobs)
        self._undelivered: deque[Job] = deque()
        self._claim = threading.Lock()

    def claim_delivery(self) -> bool:
        """Decide how the batch is delivered. Only the first caller gets True.

        The thread asks when the batch ends, and the loop asks when it wants to stop waiting.
        """
        return self._claim.acquire(blocking=False)

    def take_unstarted(self) -> list[Job]:
        """Remove the jobs that have not begun. The thread may be taking one at the same time."""
        return list(iter(self._take_next, None))

    def _take_next(self) -> Job | None:
        try:
            return self._waiting.popleft()
        except IndexError:
            return None

    def run(self) -> None:
        """Run the jobs in order. A long batch stops early, so that the loop can do other work."""
        until = time.monotonic() + LONGEST_BATCH_SECONDS
        for job in iter(self._take_next, None):
            job.run()
            self._undelivered.append(job)
            self.ended += 1
            if time.monotonic() >= until:
                break

    def deliver(self) -> None:
        """Deliver the jobs that have ended, on the loop."""
        while self._undelivered:
            self._undelivered.popleft().deliver()

    def deliver_from_thread(self) -> None:
        """Ask the loop to deliver, when it is no longer waiting for this batch."""
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self.loop.call_soon_threadsafe(self.deliver)
