"""The rollouts that wait for a worker, among them those whose worker died."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from worldhost_evals.plan import RolloutId
from worldhost_evals.result import Result

_ATTEMPTS = 3
_SUSPECTS_DIVIDED_BY = 4


class Backlog:
    """Engines take rollouts from it, and report each as finished or lost."""

    def __init__(self, rollouts: Sequence[RolloutId], per_worker: int) -> None:
        self.waiting = deque(rollouts)
        self.in_flight = 0
        # The failure after which no more rollouts are handed out.
        self.stopped_by: str | None = None
        self._per_worker = per_worker
        self._deaths = Counter[RolloutId]()
        self._deaths_alone = Counter[RolloutId]()
        # The most rollouts that may share a worker with one that a death has made a suspect.
        self._group_sizes: dict[RolloutId, int] = {}

    def spread_over(self, workers: int) -> None:
        """Keep the first workers from taking everything in a short run."""
        share = -(-len(self.waiting) // workers)
        self._per_worker = max(1, min(self._per_worker, share))

    def take(self, held: Collection[RolloutId] = ()) -> list[RolloutId]:
        """The rollouts to start on a worker that is running `held`."""
        sizes = self._group_sizes
        room = min([self._per_worker, *(sizes[each] for each in held if each in sizes)])
        taken: list[RolloutId] = []
        while self.waiting:
            room = min(room, sizes.get(self.waiting[0], room))
            if len(held) + len(taken) >= room:
                break
            taken.append(self.waiting.popleft())
        self.in_flight += len(taken)
        return taken

    def reserve(self, count: int) -> list[RolloutId]:
        """Up to `count` rollouts, for a worker to run one by one after the one that it has."""
        return [self.waiting.popleft() for _ in range(min(count, len(self.waiting)))]

    def begin_reserved(self) -> None:
        self.in_flight += 1

    def put_back(self, reserved: Sequence[RolloutId]) -> None:
        """Their worker died before it began them."""
        if self.stopped_by is None:
            self.waiting.extendleft(reversed(reserved))

    def finish(self, result: Result) -> Result:
        self.in_flight -= 1
        if result.stops_run:
            self.stopped_by = self.stopped_by or result.reason
            self.waiting.clear()
        deaths = self._deaths[result.rollout]
        return replace(result, earlier_attempts=deaths) if deaths else result

    def lose(self, rollouts: Sequence[RolloutId], in_own_call: bool = False) -> Iterator[Result]:
        """Their worker died. Yields a result for any that is not to run again.

        Any of them may be to blame, so they run again in smaller groups. Only the deaths that a
        rollout meets alone count against it. One that hung `in_own_call` fails, or an agent could
        call a tool that never returns to avoid a bad score.
        """
        if in_own_call and len(rollouts) == 1:
            reason = "one of its calls never returned, so its worker process was ended"
            yield self.finish(Result(*rollouts[0], "failed", 0.0, reason, stopped="max_seconds"))
            return
        for rollout in reversed(rollouts):
            self._deaths_alone[rollout] += len(rollouts) == 1
            if self._deaths_alone[rollout] == _ATTEMPTS:
                reason = f"its worker process died, or hung and was ended, {_ATTEMPTS} times"
                yield self.finish(Result(*rollout, "error", reason=reason))
                continue
            self.in_flight -= 1
            self._deaths[rollout] += 1
            self._group_sizes[rollout] = max(1, len(rollouts) // _SUSPECTS_DIVIDED_BY)
            if self.stopped_by is None:
                self.waiting.appendleft(rollout)
