"""`CallQueue`: one episode's jobs, which run one at a time and in order, each within a deadline."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from worldhost.errors import CallTimeout
from worldhost.server.jobs import Job
from worldhost.server.scheduler import Scheduler

# Stops a job and gives its answer, or None if the job's own answer is on its way.
Expire = Callable[[], Any]


class CallQueue:
    def __init__(self, scheduler: Scheduler, seconds: float) -> None:
        # The first is running, or about to.
        self.jobs: deque[Job] = deque()
        self.used_at = time.monotonic()
        self._scheduler = scheduler
        self._seconds = seconds

    @property
    def is_stuck(self) -> bool:
        """Whether the running job is one that nobody waits for any more."""
        return bool(self.jobs) and self.jobs[0].future.done()

    def add(
        self,
        work: Callable[[], Any],
        expire: Expire | None = None,
        *,
        patient: bool = False,
    ) -> asyncio.Future[Any]:
        """Without `expire`, the deadline bounds only the wait; a `patient` job has none."""
        job = Job(work, is_call=expire is not None)
        job.on_end = self._start_next
        self.jobs.append(job)
        if len(self.jobs) == 1:
            # Most calls end before a timer would be worth its cost.
            job.on_slow = expire and partial(self._set_deadline, expire)
            self._scheduler.submit(job)
        elif not patient:
            self._set_deadline(expire, job)
        return job.future

    def _start_next(self) -> None:
        self.jobs.popleft()
        self.used_at = time.monotonic()
        if self.jobs:
            self._scheduler.submit(self.jobs[0])

    def _set_deadline(self, expire: Expire | None, job: Job) -> None:
        if job.timer is None:
            job.timer = job.future.get_loop().call_later(self._seconds, self._give_up, expire, job)

    def _give_up(self, expire: Expire | None, job: Job) -> None:
        if is_waiting := job is not self.jobs[0]:
            self.jobs.remove(job)
        self.used_at = time.monotonic()
        # A call is stopped even if its caller has gone, or it could commit past its deadline.
        answer = expire and expire()
        if job.future.done():
            return
        if answer is not None:
            job.future.set_result(answer)
        elif is_waiting:
            job.future.set_exception(CallTimeout())
