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

# A batch has stalled when none of its jobs ends for this long.
PATIENCE = 0.002
_LONGEST_BATCH = 0.02


class Job:
    """`on_slow` and `on_end` run on the loop."""

    on_slow: Callable[[Job], None] | None = None
    on_end: Callable[[], None] | None = None
    timer: asyncio.TimerHandle | None = None
    # How many stalled batches it has been in.
    stalls = 0
    has_run = False
    _error: Exception | None = None

    def __init__(self, work: Callable[[], Any], is_call: bool = False) -> None:
        self.work = work
        self.is_call = is_call
        self.future: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    def run(self) -> None:
        try:
            self._result = self.work()
        except BaseException as error:
            # These would stop the loop, or cannot be put in a future.
            if isinstance(error, StopIteration) or not isinstance(error, Exception):
                self._error = WorldBug(f"world code raised {error!r}")
                self._error.__cause__ = error
            else:
                self._error = error
        self.has_run = True

    def deliver(self) -> None:
        if self.timer is not None:
            self.timer.cancel()
        if self.on_end is not None:
            self.on_end()
        if self.future.done():
            return
        if self._error is None:
            self.future.set_result(self._result)
        else:
            self.future.set_exception(self._error)


class Batch:
    """Jobs that one thread runs in order, while the loop waits."""

    def __init__(self, jobs: list[Job]) -> None:
        self.jobs = jobs
        self.loop = jobs[0].future.get_loop()
        self.ended = 0
        self._waiting = deque(jobs)
        self._undelivered: deque[Job] = deque()
        self._claim = threading.Lock()

    def claim(self) -> bool:
        """True for the first to ask: its thread, at the end, or whoever stops waiting for it."""
        return self._claim.acquire(blocking=False)

    def take(self) -> Job | None:
        try:
            return self._waiting.popleft()
        except IndexError:
            return None

    def run(self) -> None:
        """A long batch is cut short, so that the loop gets a turn."""
        until = time.monotonic() + _LONGEST_BATCH
        while job := self.take():
            job.run()
            self._undelivered.append(job)
            self.ended += 1
            if time.monotonic() > until:
                return

    def deliver(self) -> None:
        while self._undelivered:
            self._undelivered.popleft().deliver()

    def deliver_late(self) -> None:
        """From its own thread, after the loop has gone on without it."""
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self.loop.call_soon_threadsafe(self.deliver)
