"""The rollouts that wait for a worker, among them those whose worker died."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from worldhost_evals.plan import Job
from worldhost_evals.result import Result

_ATTEMPTS = 3


class Backlog:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self.waiting = deque(jobs)
        self._deaths = Counter[Job]()

    def settle(self, job: Job, result: Result | None) -> Iterator[Result]:
        """The job's result, unless it is to run again. None means that its worker died."""
        deaths = self._deaths[job]
        if result is None and deaths + 1 < _ATTEMPTS:
            self._deaths[job] += 1
            self.waiting.appendleft(job)
            return
        reason = f"its worker process died, or hung and was ended, {_ATTEMPTS} times"
        yield replace(result or Result(*job, "error", reason=reason), earlier_attempts=deaths)
