"""Rollouts in this process, or in a pool that outlives the death of any worker.

The standard library's pools do not: one breaks for good, and the other waits for ever.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import sys
from collections.abc import Generator, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path

from worldhost import WorldBug
from worldhost_evals.backlog import Backlog
from worldhost_evals.plan import Job, Model, Plan
from worldhost_evals.result import Result
from worldhost_evals.rollout import Runner, describe_error

# Workers are forks of one clean process, which imports these once for all of them.
_PRELOADED = [__name__, "worldhost.episodes.launcher", "worldhost.instance.scoring", "yaml"]


def run_locally(
    plan: Plan, jobs: Sequence[Job], data_dir: Path, workers: int
) -> Generator[Result, None, None]:
    """Results in the order that they finish."""
    if workers == 1:
        runner = Runner(plan)
        yield from (runner.run(job, data_dir) for job in jobs)
        return
    chat = ["worldhost_evals.chat", "openai.resources.chat"] * isinstance(plan.agent, Model)
    multiprocessing.get_context("forkserver").set_forkserver_preload(_PRELOADED + chat)
    backlog = Backlog(jobs)
    waiting = backlog.waiting
    pool: list[_Worker] = []
    try:
        while waiting or any(each.job for each in pool):
            while waiting and len(pool) < workers:
                pool.append(_Worker(plan, data_dir))
                pool[-1].give(waiting.popleft())
            busy = {each.pipe: each for each in pool if each.job}
            # A worker's own children can hold its pipe open after its death.
            ready = wait([*busy, *(each.process.sentinel for each in busy.values())])
            for worker in busy.values():
                if worker.pipe not in ready and worker.process.sentinel not in ready:
                    continue
                job, result = worker.take()
                if result is None:
                    pool.remove(worker)
                    _stop([worker])
                elif waiting:
                    worker.give(waiting.popleft())
                yield from backlog.settle(job, result)
    finally:
        _stop(pool)


class _Worker:
    def __init__(self, plan: Plan, data_dir: Path) -> None:
        context = multiprocessing.get_context("forkserver")
        self.pipe, theirs = context.Pipe()
        arguments = (theirs, plan, data_dir, dict(os.environ))
        self.process = context.Process(target=_work, args=arguments)
        self.process.start()
        theirs.close()
        self.job: Job | None = None

    def give(self, job: Job) -> None:
        self.job = job
        # If it has died, `take` finds that out.
        with contextlib.suppress(OSError):
            self.pipe.send(job)

    def take(self) -> tuple[Job, Result | None]:
        """Its job, and the result unless it has died."""
        assert self.job is not None
        job, self.job = self.job, None
        try:
            reply = self.pipe.recv() if self.pipe.poll() else None
        except (EOFError, OSError):
            reply = None
        if isinstance(reply, str):
            raise WorldBug(f"a worker cannot go on: {reply}")
        return job, reply


def _stop(workers: Sequence[_Worker]) -> None:
    for worker in workers:
        worker.pipe.close()
        if worker.job is not None:
            worker.process.terminate()
    for worker in workers:
        worker.process.join(2)
        if worker.process.exitcode is None:
            worker.process.kill()
            worker.process.join()


def _work(pipe: Connection, plan: Plan, data_dir: Path, environment: dict[str, str]) -> None:
    # Ctrl-C is for the parent, which then ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.clear()
    os.environ.update(environment)
    # What an agent prints must not mix with --json.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with contextlib.suppress(EOFError, ConnectionError):
        job = pipe.recv()
        try:
            runner = Runner(plan)
            while True:
                pipe.send(runner.run(job, data_dir))
                job = pipe.recv()
        except (WorldBug, ImportError) as error:
            pipe.send(describe_error(error))
