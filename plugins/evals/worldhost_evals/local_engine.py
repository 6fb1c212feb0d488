"""Rollouts in this process, or in a pool that outlives the death of any worker.

The standard library's pools do not: one breaks for good, and the other waits for ever.
"""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Generator, Sequence
from ctypes import c_double
from multiprocessing.connection import Connection, wait
from multiprocessing.context import ForkServerContext, SpawnContext
from pathlib import Path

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
    try:
        while backlog.waiting or any(each.held for each in pool):
            for worker in pool:
                worker.give(backlog.take(worker.held))
            while backlog.waiting and len(pool) < workers:
                pool.append(_Worker(context, plan, data_dir))
                pool[-1].give(backlog.take())
            busy = [each for each in pool if each.held]
            # A worker's own children can hold its pipe open after its death.
            ready = wait([end for each in busy for end in (each.pipe, each.process.sentinel)])
            for worker in busy:
                if worker.pipe not in ready and worker.process.sentinel not in ready:
                    continue
                results = worker.take()
                if results is None:
                    pool.remove(worker)
                    _stop([worker])
                    yield from backlog.lose(worker.held, worker.hung_in_a_call())
                    continue
                finished = [backlog.finish(each) for each in results]
                # It works on while the results are written.
                worker.give(backlog.take(worker.held))
                yield from finished
    finally:
        _stop(pool)


class _Worker:
    def __init__(
        self, context: SpawnContext | ForkServerContext, plan: EvalPlan, data_dir: Path
    ) -> None:
        self.pipe, theirs = context.Pipe()
        self._call_started = context.RawValue(c_double, 0.0)
        arguments = (theirs, plan, data_dir, dict(os.environ), self._call_started)
        self.process = context.Process(target=_work, args=arguments)
        self.process.start()
        theirs.close()
        self.held: list[RolloutId] = []

    def hung_in_a_call(self) -> bool:
        """Whether its watchdog ended it while a tool was running."""
        started = self._call_started.value
        is_long = bool(started) and time.monotonic() - started > _SECONDS_OF_A_HANG
        return is_long and self.process.exitcode == 1

    def give(self, rollouts: list[RolloutId]) -> None:
        if rollouts:
            self.held += rollouts
            # If it has died, `take` finds that out.
            with contextlib.suppress(OSError):
                self.pipe.send(rollouts)

    def take(self) -> list[Result] | None:
        """The results that it has sent. None means that it has died."""
        try:
            reply: list[Result] | str | None = self.pipe.recv() if self.pipe.poll() else None
        except (EOFError, OSError):
            return None
        if isinstance(reply, str):
            raise WorldBug(f"a worker cannot go on: {reply}")
        for result in reply or ():
            self.held.remove(result.rollout)
        return reply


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
            _serve(pipe, Runner(plan), data_dir, first)
        except (WorldBug, ImportError) as error:
            pipe.send(describe_error(error))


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
            while not running or pipe.poll():
                more = pipe.recv()
                flight.start(more)
                running += len(more)
