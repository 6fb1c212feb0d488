"""The rollouts that one process is running. Every engine drives them in the same way."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from worldhost_evals.plan import RolloutId
from worldhost_evals.result import Result
from worldhost_evals.rollout import Runner
from worldhost_evals.watchdog import Monitor, OutOfTime


class Flight(Protocol):
    def start(self, rollouts: Iterable[RolloutId]) -> None:
        """Add rollouts. They make progress only during `wait`."""

    def wait(self, or_readable: int | None = None) -> list[Result]:
        """Run until some have finished, or perhaps until that file descriptor can be read."""


@contextlib.contextmanager
def open_flight(runner: Runner, data_dir: Path) -> Iterator[Flight]:
    """Leaving the block abandons the rollouts that have not finished."""
    is_paused = runner.model.is_paused if runner.model is not None else lambda: False
    monitor = Monitor(runner.plan.max_seconds, is_paused)
    with monitor.started():
        if runner.shares_a_loop:
            from worldhost_evals.shared_loop import SharedLoop

            with contextlib.closing(SharedLoop(runner, monitor, data_dir)) as flight:
                yield flight
        else:
            yield _OneAtATime(runner, monitor, data_dir)


class _OneAtATime:
    """No event loop runs here, so an agent is free to start its own."""

    def __init__(self, runner: Runner, monitor: Monitor, data_dir: Path) -> None:
        self._runner = runner
        self._monitor = monitor
        self._data_dir = data_dir
        self._waiting = deque[RolloutId]()

    def start(self, rollouts: Iterable[RolloutId]) -> None:
        self._waiting += rollouts

    def wait(self, or_readable: int | None = None) -> list[Result]:
        rollout = self._waiting.popleft()
        watchdog = self._runner.watchdog_of(rollout)
        self._monitor.running = watchdog
        try:
            with self._monitor.watching(watchdog):
                self._runner.run(rollout, self._data_dir, watchdog).send(None)
        except StopIteration as finished:
            return [finished.value]
        except OutOfTime as error:
            return [Result(*rollout, "error", reason=str(error))]
        raise AssertionError("a rollout with no event loop was suspended")
