"""Choosing the scenarios to audit, and sharing them among processes."""

from __future__ import annotations

import logging
import multiprocessing
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from worldhost import Scenario, World, WorldBug
from worldhost.command import find_world, load_config
from worldhost.recordings import Launcher, choose_scenarios
from worldhost.scenarios import load_scenarios
from worldhost_grading.audit.auditor import Auditor
from worldhost_grading.audit.findings import Audited

# With fewer than this for each, another process costs more to start than it saves.
_SCENARIOS_FOR_A_PROCESS = 40


@dataclass(frozen=True)
class Request:
    """All that a process needs to take part in an audit."""

    world: str
    names: tuple[str, ...]
    tags: tuple[str, ...]
    seed: int
    config: Path | None
    data_dir: Path | None

    def prepare(self) -> tuple[Auditor, list[Scenario]]:
        config = load_config(self.config, {"server": {"data_dir": self.data_dir, "record": True}})
        world = find_world(self.world, None, config)
        scenarios = _chosen(world, self.names, self.tags)
        # A finding is recorded as it was played: without the config's middleware, reset or models.
        plain = type(config)(server=config.server, limits=config.limits)
        return Auditor(Launcher(world, self.world, plain, user=_listen), self.seed), scenarios


def _listen(turn: object) -> str:
    """Plays a user that has no script, and so only hears what the solution says."""
    return "(no reply)"


def _chosen(world: World, names: Sequence[str], tags: Sequence[str]) -> list[Scenario]:
    """The scenarios that the flags name. A name that is no id may be a file of scenarios."""
    own = {each.id for each in world.scenarios()}
    files = [name for name in names if name not in own and os.path.exists(name)]
    if files:
        loaded = [each for file in files for each in load_scenarios(file, world)]
        world = world.without_scenarios()
        world.add_scenarios(lambda: loaded)
    ids = [name for name in names if name not in files]
    return choose_scenarios(world, ids, tags) if ids or tags else list(world.scenarios())


@contextmanager
def quietly() -> Iterator[None]:
    """Keep a world's prints out of the report, and the logs of calls that variations break."""
    logger = logging.getLogger("worldhost")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        logger.setLevel(level)


_prepared = lru_cache(1)(Request.prepare)


def _audit_in_worker(request: Request, position: int) -> Audited:
    with quietly():
        auditor, scenarios = _prepared(request)
        return auditor.audit(scenarios[position])


def audit_all(
    request: Request, auditor: Auditor, scenarios: Sequence[Scenario], jobs: int | None
) -> Iterator[Audited]:
    """Audit the scenarios in `jobs` processes, and yield the results in the scenarios' order."""
    if jobs is None:
        jobs = min(os.cpu_count() or 1, len(scenarios) // _SCENARIOS_FOR_A_PROCESS)
    jobs = min(jobs, len(scenarios))
    if jobs <= 1:
        yield from map(auditor.audit, scenarios)
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
    try:
        yield from pool.map(partial(_audit_in_worker, request), range(len(scenarios)))
    except BrokenProcessPool:
        raise WorldBug("a process of the audit died; run it with --jobs 1 to see why") from None
    finally:
        pool.shutdown(cancel_futures=True)
