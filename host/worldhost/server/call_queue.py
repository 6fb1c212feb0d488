"""`CallQueue`: one episode's jobs, which run one at a time and in order, each within a deadline."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from worldhost.errors import CallTimeout
from worldhost.server.jobs import Job
from worldhost.server.scheduler import Scheduler
from worldhost.server.stuck import StuckJobs
from worldhost.server.tally import Tally

if TYPE_CHECKING:
    from worldhost.episodes.episode import Episode

_RECHECK_SECONDS = 0.25

# Called at a job's deadline. It stops the job and returns the result to give in its place, or None
# if the job has just ended and its own result is about to be delivered.
Expire = Callable[[], Any]


class CallQueue:
    """Hands the scheduler one job at a time. `seconds` is each job's deadline."""

    def __init__(
        self, scheduler: Scheduler, seconds: float, tally: Tally, stuck: StuckJobs
    ) -> None:
        # The first job is running, or about to run. The rest wait for it.
        self.jobs: deque[Job] = deque()
        self.used_at = time.monotonic()
        # The episode whose jobs these are, once there is one.
        self.episode: Episode | None = None
        self._tally = tally
        self._stuck = stuck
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
        no_deadline: bool = False,
    ) -> asyncio.Future[Any]:
        """Queue `work`, and return the future of its result.

        At the deadline, a job with `expire` is stopped, whether it runs or still waits. A job
        without it fails with `CallTimeout` if it still waits, but may run for any time once it has
        begun, unless a timer or an event is stuck in it.
        """
        job = Job(work, is_call=expire is not None)
        job.on_end = self._start_next
        self.jobs.append(job)
        if len(self.jobs) == 1:
            # Most calls end at once, so the timer is set only if this one turns out to be slow.
            job.on_slow = None if no_deadline else partial(self._set_deadline, expire)
            self._scheduler.submit(job)
        elif not no_deadline:
            self._set_deadline(expire, job)
        return job.future

    def _start_next(self) -> None:
        job = self.jobs.popleft()
        self.used_at = time.monotonic()
        if job in self._tally.stuck_since:
            self._stuck.remove(job)
        elif job.is_call:
            self._count(job, job.result)
        if self.jobs:
            self._scheduler.submit(self.jobs[0])

    def _count(self, call: Job, outcome: Any) -> None:
        error = {"code": "internal_error"} if outcome is None else outcome.error
        self._tally.count_call(self.used_at - call.made_at, str(error["code"]) if error else None)

    def _set_deadline(self, expire: Expire | None, job: Job) -> None:
        if job.timer is None:
            job.timer = job.future.get_loop().call_later(self._seconds, self._give_up, expire, job)

    def _give_up(self, expire: Expire | None, job: Job) -> None:
        is_waiting = job is not self.jobs[0]
        if is_waiting:
            self.jobs.remove(job)
        self.used_at = time.monotonic()
        # A call is stopped even if its caller has gone, or it could commit past its deadline.
        answer = None if expire is None else expire()
        if answer is not None:
            self._count(job, answer)
        if not is_waiting:
            if answer is None and not self._should_abandon(job):
                loop = job.future.get_loop()
                job.timer = loop.call_later(_RECHECK_SECONDS, self._give_up, expire, job)
                return
            self._stuck.add(job, self._describe_running())
        if job.future.done():
            return
        if answer is not None:
            job.future.set_result(answer)
        else:
            job.future.set_exception(CallTimeout())

    def _should_abandon(self, job: Job) -> bool:
        """Whether to give up on running work that has no deadline of its own."""
        if job.is_call or job.has_run or self.episode is None:
            return False
        return job.future.done() or self.episode.instance._engine.activity.is_firing_stuck

    def _describe_running(self) -> str:
        if self.episode is None:
            return "a job"
        call = self.episode.instance._engine.current_call
        what = "the world's code" if call is None else f"tool '{call.name}'"
        return f"{what} in episode {self.episode.id}"
