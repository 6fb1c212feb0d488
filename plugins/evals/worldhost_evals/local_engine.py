"""Rollouts in this process, or in a pool that outlives the death of any worker.

The standard library's pools do not: one breaks for good, and the other waits for ever.
"""

from __future__ import annotations

import contextlib
import gc
import os
import sys
import time
from collections import deque
from collections.abc import Generator, Sequence
from ctypes import c_double
from multiprocessing.connection import Connection, wait
from multiprocessing.context import ForkServerContext, SpawnContext
from pathlib import Path
from statistics import fmean

from worldhost import WorldBug
from worldhost_evals.backlog import Backlog
from worldhost_evals.flight import open_flight
from worldhost_evals.forks import follow_parent, process_context
from worldhost_evals.plan import EvalPlan, RolloutId
from worldhost_evals.result import Result
from worldhost_evals.rollout import Runner, describe_error
from worldhost_evals.watchdog import Watchdog

# A worker that exits sooner than this in a call was not ended by its watchdog.
_SECONDS_OF_A_HANG = 5.0
_SECONDS_AHEAD = 0.2
# More might fill the pipe while the worker waits to send its results, and then both would wait.
_MOST_AHEAD = 48
_ROLLOUTS_AVERAGED = 32


def run_locally(
    plan: EvalPlan, backlog: Backlog, data_dir: Path, workers: int
) -> Generator[Result, None, None]:
    """Results in the order that they finish."""
    if workers == 1:
        return _run_here(plan, backlog, data_dir)
    return _run_in_pool(plan, backlog, data_dir, workers)


def _run_here(plan: EvalPlan, backlog: Backlog, data_dir: Path) -> Generator[Result, None, None]:
    held: set[RolloutId] = set()
    with open_flight(Runner(plan), data_dir) as flight:
        while backlog.waiting or held:
            taken = backlog.take(held)
            held.update(taken)
            flight.start(taken)
            for result in flight.wait():
                held.remove(result.rollout)
                yield backlog.finish(result)


def _run_in_pool(
    plan: EvalPlan, backlog: Backlog, data_dir: Path, workers: int
) -> Generator[Result, None, None]:
    context = process_context(has_model=plan.model is not None)
    backlog.spread_over(workers)
    pool: list[_Worker] = []
    pace = _Pace(is_one_at_a_time=plan.model is None and plan.in_flight == 1)
    try:
        while backlog.waiting or any(each.held for each in pool):
            for worker in pool:
                worker.top_up(pace.rollouts_ahead(len(backlog.waiting) // workers))
            while backlog.waiting and len(pool) < workers:
                pool.append(_Worker(context, plan, data_dir, backlog))
                pool[-1].top_up(0)
            for worker in _with_news([each for each in pool if each.held]):
                finished = worker.take()
                if finished is None:
                    pool.remove(worker)
                    _stop([worker])
                    backlog.put_back(worker.reserved)
                    yield from backlog.lose(worker.held, worker.hung_in_a_call())
                    continue
                pace.count(finished)
                # It works on while the results are written.
                worker.top_up(0)
                yield from finished
    finally:
        _stop(pool)


class _Pace:
    """How far ahead to hand out quick rollouts, so that a worker does not wait for each."""

    def __init__(self, is_one_at_a_time: bool) -> None:
        self._is_one_at_a_time = is_one_at_a_time
        self._seconds = deque[float](maxlen=_ROLLOUTS_AVERAGED)

    def count(self, results: Sequence[Result]) -> None:
        self._seconds += (each.seconds for each in results if each.is_scored)

    def rollouts_ahead(self, share: int) -> int:
        """Never more than half of a worker's `share` of the rest, so that all end together."""
        if not self._is_one_at_a_time or len(self._seconds) < _ROLLOUTS_AVERAGED:
            return 0
        return min(int(_SECONDS_AHEAD / max(fmean(self._seconds), 0.001)), share // 2, _MOST_AHEAD)


def _with_news(busy: Sequence[_Worker]) -> list[_Worker]:
    """Wait for the workers that have sent results, or have died."""
    if all(each.reserved for each in busy):
        # Waking for each result would take a core from a worker.
        time.sleep(_SECONDS_AHEAD / 4)
    # A worker's own children can hold its pipe open after its death.
    ready = wait([end for each in busy for end in (each.pipe, each.process.sentinel)])
    return [each for each in busy if each.pipe in ready or each.process.sentinel in ready]


class _Worker:
    """`held` are the rollouts that it is running, and `reserved` those that it will run next."""

    def __init__(
        self,
        context: SpawnContext | ForkServerContext,
        plan: EvalPlan,
        data_dir: Path,
        backlog: Backlog,
    ) -> None:
        self.pipe, theirs = context.Pipe()
        self._call_started = context.RawValue(c_double, 0.0)
        arguments = (theirs, plan, data_dir, dict(os.environ), self._call_started)
        self.process = context.Process(target=_work, args=arguments)
        self.process.start()
        theirs.close()
        self._backlog = backlog
        self.held: list[RolloutId] = []
        self.reserved = deque[RolloutId]()

    def hung_in_a_call(self) -> bool:
        """Whether its watchdog ended it while a tool was running."""
        started = self._call_started.value
        is_long = bool(started) and time.monotonic() - started > _SECONDS_OF_A_HANG
        return is_long and self.process.exitcode == 1

    def top_up(self, ahead: int) -> None:
        """Give it what it has room to run now, and reserve up to `ahead` rollouts behind that."""
        started = self._backlog.take(self.held)
        reserved = self._backlog.reserve(ahead - len(self.reserved))
        self.held += started
        self.reserved += reserved
        if started or reserved:
            # If it has died, `take` finds that out.
            with contextlib.suppress(OSError):
                self.pipe.send(started + reserved)

    def take(self) -> list[Result] | None:
        """Finish the results that it has sent. None means that it has died."""
        finished: list[Result] = []
        with contextlib.suppress(EOFError, OSError):
            while self.pipe.poll():
                reply: list[Result] | str = self.pipe.recv()
                if isinstance(reply, str):
                    raise WorldBug(f"a worker cannot go on: {reply}")
                finished += map(self._finish, reply)
        return finished or None

    def _finish(self, result: Result) -> Result:
        self.held.remove(result.rollout)
        if self.reserved:
            self.held.append(self.reserved.popleft())
            self._backlog.begin_reserved()
        return self._backlog.finish(result)


def _stop(workers: Sequence[_Worker]) -> None:
    for worker in workers:
        worker.pipe.close()
        if worker.held:
            worker.process.terminate()
    for worker in workers:
        worker.process.join(2)
        if worker.process.exitcode is None:
            worker.process.kill()
            worker.process.join()


def _work(
    pipe: Connection,
    plan: EvalPlan,
    data_dir: Path,
    environment: dict[str, str],
    call_started: c_double,
) -> None:
    Watchdog.shared_call_start = call_started
    follow_parent()
    os.environ.clear()
    os.environ.update(environment)
    # What an agent prints must not mix with --json.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with contextlib.suppress(EOFError, ConnectionError):
        first = pipe.recv()
        try:
            runner = Runner(plan)
            gc.freeze()  # The world, too, never becomes garbage.
            _serve(pipe, runner, data_dir, first)
        except (WorldBug, ImportError) as error:
            pipe.send(describe_error(error))
        finally:
            # At a spawned worker's exit, the collector flushes the files that an agent left open.
            gc.unfreeze()


def _serve(pipe: Connection, runner: Runner, data_dir: Path, first: list[RolloutId]) -> None:
    """Run what the parent sends, until it closes the pipe."""
    with open_flight(runner, data_dir) as flight:
        flight.start(first)
        running = len(first)
        while True:
            results = flight.wait(or_readable=pipe.fileno())
            running -= len(results)
            if results:
                pipe.send(results)
            while not running or (runner.shares_a_loop and pipe.poll()):
                more = pipe.recv()
                flight.start(more)
                running += len(more)
