"""Rollouts as Ray tasks. A worker sends its recording back, so no disk needs to be shared."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import pickle
import sys
import tempfile
import time
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from worldhost import WorldBug
from worldhost.recordings import Recordings, make_private_folder
from worldhost_evals.backlog import Backlog
from worldhost_evals.flight import open_flight
from worldhost_evals.plan import EvalPlan, RolloutId
from worldhost_evals.result import Result
from worldhost_evals.rollout import Runner

# The wait for a free worker, beyond the longest that a rollout may take.
_QUEUE_SECONDS = 600
_SECONDS_BETWEEN_CHECKS = 2.0

# Each result, with its recording.
_Finished: TypeAlias = list[tuple[Result, bytes]]


def run_on_ray(
    plan: EvalPlan, backlog: Backlog, data_dir: Path, workers: int | None, address: str | None
) -> Generator[Result, None, None]:
    """Results in the order that they finish. With no `address`, on a cluster of its own."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    own = {"address": "local", "num_cpus": workers, "include_dashboard": False}
    try:
        ray.init(**({"address": address} if address else own), logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise WorldBug(f"cannot reach Ray: {error}; check --ray-address") from error
    try:
        # With no --jobs, a second task waits behind each CPU so that none stands idle.
        limit = workers or 2 * max(1, int(ray.cluster_resources().get("CPU", 1)))
        tasks = _Tasks(plan)
        recordings = Recordings(data_dir)
        patience = plan.max_seconds and plan.max_seconds + _QUEUE_SECONDS
        backlog.spread_over(limit)
        last_ending = time.monotonic()
        while backlog.waiting or tasks.groups:
            while backlog.waiting and len(tasks.groups) < limit:
                tasks.start(backlog.take())
            for group, finished in tasks.wait():
                last_ending = time.monotonic()
                if finished is None:
                    yield from backlog.lose(group)
                for result, recording in finished or ():
                    if result.episode is not None:
                        _keep(recordings.file_of(result.episode), recording)
                    yield backlog.finish(result)
            if patience and time.monotonic() - last_ending > patience:
                raise WorldBug(
                    f"Ray finished no rollout in {patience:g} s; see `ray status` for free CPUs, "
                    "then continue with --out"
                )
    finally:
        ray.shutdown()


class _Tasks:
    """The Ray tasks that have not ended. Each reports its node first, and then its results.

    Ray soon marks a silent node as dead, but goes on waiting for its tasks for minutes. So they
    are given up here.
    """

    def __init__(self, plan: EvalPlan) -> None:
        import ray

        self.groups: dict[Any, list[RolloutId]] = {}
        self._nodes: dict[Any, str] = {}
        self._dead_nodes = _dead_nodes()
        self._next_check = 0.0
        self._remote = ray.remote(max_retries=0)(_run)
        self._setup = ray.put(pickle.dumps((os.getcwd(), list(sys.path), pickle.dumps(plan))))

    def start(self, group: list[RolloutId]) -> None:
        self.groups[self._remote.remote(self._setup, group)] = group

    def wait(self) -> Iterator[tuple[list[RolloutId], _Finished | None]]:
        """The groups that end in the next moment, with their results, or None if they are lost."""
        import ray

        ready, _ = ray.wait(list(self.groups), timeout=_SECONDS_BETWEEN_CHECKS)
        for task in ready:
            try:
                reported = ray.get(next(task))
            except ray.exceptions.RayTaskError as error:
                raise WorldBug(
                    f"a Ray worker cannot go on: {error.cause}. Each node needs worldhost, the "
                    "world, the agent and any scenario files"
                ) from error
            except ray.exceptions.RayError:
                reported = None
            if isinstance(reported, str):
                self._nodes[task] = reported
            else:
                yield self._forget(task), reported
        if time.monotonic() >= self._next_check:
            self._next_check = time.monotonic() + _SECONDS_BETWEEN_CHECKS
            yield from ((group, None) for group in self._lost_with_nodes())

    def _lost_with_nodes(self) -> Iterator[list[RolloutId]]:
        import ray

        dead = _dead_nodes()
        has_new_death, self._dead_nodes = bool(dead - self._dead_nodes), dead
        for task in list(self.groups):
            if self._nodes.get(task) in dead:
                yield self._forget(task)
            elif has_new_death and task not in self._nodes:
                # It may have been sent to that node.
                ray.cancel(task)
                self.start(self._forget(task))

    def _forget(self, task: Any) -> list[RolloutId]:
        self._nodes.pop(task, None)
        return self.groups.pop(task)


def _dead_nodes() -> set[str]:
    import ray

    return {node["NodeID"] for node in ray.nodes() if not node["Alive"]}


def _keep(path: str, recording: bytes) -> None:
    make_private_folder(os.path.dirname(path))
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(recording)


@functools.lru_cache(maxsize=1)
def _runner(setup: bytes) -> Runner:
    folder, import_path, plan = pickle.loads(setup)
    # A node that has the driver's folders finds the driver's modules.
    with contextlib.suppress(OSError):
        os.chdir(folder)
    sys.path += [each for each in import_path if each not in sys.path]
    return Runner(pickle.loads(plan))


def _run(setup: bytes, group: Sequence[RolloutId]) -> Iterator[str | _Finished]:
    """The id of its node, and then its results."""
    import ray

    yield ray.get_runtime_context().get_node_id()
    yield _results(setup, group)


def _results(setup: bytes, group: Sequence[RolloutId]) -> _Finished:
    with tempfile.TemporaryDirectory(prefix="worldhost-ray-") as folder:
        results: list[Result] = []
        with open_flight(_runner(setup), Path(folder)) as flight:
            flight.start(group)
            while len(results) < len(group):
                results += flight.wait()
        file_of = Recordings(folder).file_of
        return [
            (each, b"" if each.episode is None else Path(file_of(each.episode)).read_bytes())
            for each in results
        ]
