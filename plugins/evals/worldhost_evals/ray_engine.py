"""Rollouts as Ray tasks. A worker sends its recording back, so no disk needs to be shared."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import pickle
import sys
import tempfile
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

from worldhost import WorldBug
from worldhost.recordings import Recordings, make_private_folder
from worldhost_evals.backlog import Backlog
from worldhost_evals.flight import open_flight
from worldhost_evals.plan import EvalPlan, RolloutId
from worldhost_evals.result import Result
from worldhost_evals.rollout import Runner

# The wait for a free worker, beyond the longest that a rollout may take.
_QUEUE_SECONDS = 600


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
        remote = ray.remote(max_retries=0)(_run)
        setup = ray.put(pickle.dumps((os.getcwd(), list(sys.path), pickle.dumps(plan))))
        recordings = Recordings(data_dir)
        patience = plan.max_seconds and plan.max_seconds + _QUEUE_SECONDS
        backlog.spread_over(limit)
        running: dict[Any, list[RolloutId]] = {}
        while backlog.waiting or running:
            while backlog.waiting and len(running) < limit:
                group = backlog.take()
                running[remote.remote(setup, group)] = group
            ready, _ = ray.wait(list(running), timeout=patience)
            if not ready:
                raise WorldBug(
                    f"Ray finished no rollout in {patience:g} s; see `ray status` for free CPUs, "
                    "then continue with --out"
                )
            group = running.pop(ready[0])
            try:
                finished = ray.get(ready[0])
            except ray.exceptions.RayTaskError as error:
                raise WorldBug(
                    f"a Ray worker cannot go on: {error.cause}. Each node needs worldhost, the "
                    "world, the agent and any scenario files"
                ) from error
            except ray.exceptions.RayError:
                yield from backlog.lose(group)
                continue
            for result, recording in finished:
                if result.episode is not None:
                    _keep(recordings.file_of(result.episode), recording)
                yield backlog.finish(result)
    finally:
        ray.shutdown()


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


def _run(setup: bytes, group: Sequence[RolloutId]) -> list[tuple[Result, bytes]]:
    """Each result, with its recording."""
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
