"""A world's fixtures: finding them, building them on demand, and loading each once."""

from __future__ import annotations

import fcntl
import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worldhost.clock import to_ms
from worldhost.errors import OptionError, did_you_mean
from worldhost.instance.staleness import remedy
from worldhost.store.bases import OutdatedError, load_base
from worldhost.store.fixtures import SIDECAR, Fixture, check_id, fixture_folders, load_fixture
from worldhost.store.vfs import Base
from worldhost.store.workdir import workdir

if TYPE_CHECKING:
    from worldhost.instance.context import Ctx
    from worldhost.instance.world import World


# The threads that are building, loading or awaiting a fixture. A reset's deadline skips that time.
preparing_threads: list[int] = []


@contextmanager
def _preparing() -> Iterator[None]:
    preparing_threads.append(threading.get_ident())
    try:
        yield
    finally:
        preparing_threads.remove(threading.get_ident())


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to build a fixture on demand."""

    fill: Callable[[Ctx[Any]], object]
    description: str
    now: str
    cache_key: Callable[[], str]


@dataclass(frozen=True, slots=True)
class Loaded:
    """A verified fixture, whose `bases` all its instances share."""

    fixture: Fixture
    now: int
    # In the order of the plan's nodes.
    bases: list[Base]
    # The fixture's files, their `_stamp` and the plan's shape. If any changes, it is loaded again.
    files: list[str]
    stamp: list[tuple[int, ...]]
    shape: object


def composition_drift(world: World, fixture: Fixture) -> list[str]:
    """How the world's nodes differ from those that `fixture` was frozen from."""
    frozen = {node.path: node for node in fixture.nodes}
    drift = []
    for node in world.plan().nodes:
        was = frozen.pop(node.path, None)
        if was is None:
            drift.append(f"node '{node.path}' was added")
            continue
        for what, then, now in (
            ("world", was.world, node.world.name),
            ("scope", was.scope, node.scope),
            ("aliases", sorted(was.aliases), sorted(node.aliases)),
        ):
            if then != now:
                drift.append(f"the {what} of node '{node.path}' changed from {then!r} to {now!r}")
    return drift + [f"node '{path}' was removed" for path in frozen]


def _stamp(files: list[str]) -> list[tuple[int, ...]]:
    """Something cheap to read that changes when any of `files` does."""
    try:
        return [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, files)]
    except OSError:
        return []


class FixtureCache:
    """The fixtures of one world. Each is verified and copied once in a process."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._loaded: dict[tuple[str, Path], Loaded] = {}
        # Keyed by process id too: a child of os.fork() must not wait for its parent's threads.
        self._loading: dict[tuple[int, str], threading.Lock] = {}

    def ids(self) -> list[str]:
        frozen = (folder.name for folder in fixture_folders(self._world.fixtures_dir))
        return sorted({*frozen, *self._world._recipes})

    def find(self, fixture_id: str) -> Fixture:
        """A fixture's description, after building it if need be. Its rows are not read."""
        check_id(fixture_id)
        world = self._world
        if fixture_id in world._recipes:
            return self._built(fixture_id, world._recipes[fixture_id])
        if not (world.fixtures_dir / fixture_id / SIDECAR).is_file():
            known = self.ids()
            raise OptionError(
                f"world '{world.name}' has no fixture '{fixture_id}'. "
                f"It has: {', '.join(known) or 'none'}.{did_you_mean(fixture_id, known)}"
            )
        return load_fixture(world.fixtures_dir / fixture_id)

    @_preparing()
    def _built(self, fixture_id: str, recipe: Recipe) -> Fixture:
        import platformdirs

        world = self._world
        made_from = repr((recipe.cache_key(), recipe.now, world.plan().to_dict()["nodes"]))
        digest = hashlib.sha256(made_from.encode()).hexdigest()[:32]
        folder = platformdirs.user_cache_path("worldhost") / "fixtures" / world.name / digest
        if not (folder / fixture_id / SIDECAR).is_file():
            try:
                folder.mkdir(parents=True, exist_ok=True)
                lock = os.open(folder, os.O_RDONLY)
            except OSError as error:
                raise OptionError(
                    f"cannot build fixture '{fixture_id}' in {folder}: {error.strerror}; "
                    "set XDG_CACHE_HOME to a folder that can be written"
                ) from error
            try:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not (folder / fixture_id).exists():
                    world.build_fixture(
                        fixture_id,
                        recipe.description,
                        recipe.fill,
                        now=recipe.now,
                        directory=folder,
                    )
            finally:
                os.close(lock)
        return load_fixture(folder / fixture_id)

    def load(self, fixture_id: str) -> Loaded:
        """The fixture, ready for instances. Raises `OptionError` if it does not fit the world."""
        key = fixture_id, self._world.fixtures_dir
        loaded = self._loaded.get(key)
        if loaded is not None and self._is_current(loaded):
            return loaded
        fixture = self.find(fixture_id)
        with _preparing(), self._loading.setdefault((os.getpid(), fixture_id), threading.Lock()):
            loaded = self._loaded.get(key)
            if loaded is None or not self._is_current(loaded):
                loaded = self._loaded[key] = self._verified(fixture)
        return loaded

    def _is_current(self, loaded: Loaded) -> bool:
        return (
            loaded.shape is self._world._chains().shape
            and loaded.bases[0].folder is workdir()
            and loaded.stamp == _stamp(loaded.files)
        )

    def _verified(self, fixture: Fixture) -> Loaded:
        if drift := composition_drift(self._world, fixture):
            raise OptionError(
                f"fixture '{fixture.id}' was frozen from another composition: since then "
                f"{'; '.join(drift[:10])}. {remedy(self._world, fixture)}"
            )
        try:
            now = to_ms(fixture.now)
        except OptionError as error:
            raise OptionError(f"'now' of fixture '{fixture.id}': {error}") from None
        chains = self._world._chains()
        frozen = {node.path: node for node in fixture.nodes}
        files = [
            str(fixture.directory / name) for name in (SIDECAR, *(n.file for n in fixture.nodes))
        ]
        stamp = _stamp(files)
        try:
            bases = [load_base(fixture, frozen[n.path], n.world._schema) for n in chains.plan.nodes]
        except OutdatedError as error:
            raise OptionError(f"{error}. {remedy(self._world, fixture)}") from None
        return Loaded(fixture, now, bases, files, stamp, chains.shape)
