"""The deadline of a served reset."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from worldhost.errors import ToolError
from worldhost.instance.fixture_cache import preparing_threads
from worldhost.server.jobs import Job
from worldhost.server.stuck import StuckJobs

_LONGEST_TICK_SECONDS = 1.0


class ResetJob(Job):
    """Fails with `timeout` after `seconds`, not counting the time that a fixture takes to build.

    An episode that starts after that is given to `discard`.
    """

    def __init__(
        self,
        start: Callable[[], Any],
        seconds: float,
        stuck: StuckJobs,
        discard: Callable[[Any], None],
    ) -> None:
        super().__init__(start)
        self._seconds = self._left = seconds
        self._stuck = stuck
        self._discard = discard
        # Most resets end at once, and never need a timer.
        self.on_slow = ResetJob._start_ticking

    @staticmethod
    def _start_ticking(job: Job) -> None:
        if isinstance(job, ResetJob) and job.timer is None:
            job._tick(0)

    def _tick(self, passed: float) -> None:
        if self.thread not in preparing_threads:
            self._left -= passed
        if self._left > 0:
            step = min(self._seconds / 10, _LONGEST_TICK_SECONDS)
            self.timer = self.future.get_loop().call_later(step, self._tick, step)
            return
        self._stuck.add(self, "a reset")
        self.on_end = self._end_late
        message = (
            f"the reset took more than {self._seconds:g} s; the server's log says where it is "
            "stuck. Raise server.reset_seconds if it needs longer"
        )
        self.future.set_exception(ToolError("timeout", message, {"committed": False}))

    def _end_late(self) -> None:
        self._stuck.remove(self)
        if self.result is not None:
            self._discard(self.result)
