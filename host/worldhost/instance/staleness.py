"""Fixtures that no longer fit their world: what differs, and what to do about it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import apsw

from worldhost.errors import OptionError
from worldhost.store.drift import catch_up, changes_that_matter
from worldhost.store.fixtures import SIDECAR, Fixture, file_sha256
from worldhost.store.schema import definitions
from worldhost.store.scratch import open_frozen, scratch

if TYPE_CHECKING:
    from worldhost.instance.world import World


def altered_files(fixture: Fixture) -> Iterator[Path]:
    """Each store's file that is missing, is a link, or has other bytes than were frozen."""
    for node in fixture.nodes:
        file = fixture.directory / node.file
        if file.is_symlink() or not file.is_file() or file_sha256(file) != node.file_sha256:
            yield file


def schema_drift(world: World, file: Path, now: str) -> list[str]:
    """The changes to `world`'s own schema that keep instances from using a fixture's `file`.

    Views and indexes that are not unique are none. `now` is the fixture's time. Raises
    `OptionError` if the file cannot be read, and `WorldBug` if the schema does not run.
    """
    declared = world._schema.definitions
    try:
        with closing(open_frozen(file)) as connection:
            frozen = definitions(connection)
        changes = changes_that_matter(frozen, declared)
        if changes or frozen == declared:
            return changes
        # An index on an expression can fail on a row, and only building it shows that.
        with scratch(world._schema, now, file) as copy:
            return catch_up(copy, world._schema)
    except apsw.Error as error:
        raise OptionError(f"{file} cannot be read: {error}; restore it") from error


def scratch_database(
    world: World, now: str, file: Path | None = None
) -> AbstractContextManager[apsw.Connection]:
    """For a `with` block, a temporary copy of a fixture's `file`, or else of the blank database.

    Any SQL may run on it. It has the world's SQL functions, a clock that stands at `now`, a seeded
    `random()`, and foreign keys off. SQLite's failures are raised as `apsw.Error`.
    """
    return scratch(world._schema, now, file)


def _sources(world: World) -> Iterator[Path]:
    module = Path(world.origin[0])
    yield module
    if world.package:
        yield from module.parent.rglob("*.py")
        yield from module.parent.rglob("*.sql")
    else:
        yield from module.parent.glob("*.sql")


def remedy(world: World, fixture: Fixture) -> str:
    """What to do about a fixture that does not fit `world`, as a sentence."""
    migrate = "`worldhost fixture migrate` to keep its rows, or `worldhost fixture rebuild`"
    files = [fixture.directory / SIDECAR]
    files += [file for node in world.plan().nodes for file in _sources(node.world)]
    for file in files:
        with suppress(OSError):
            if file.stat().st_ctime > world._schema.read_at:
                return (
                    "The world's files changed on disk after this process loaded them, so restart "
                    "it; `worldhost serve --reload` does that by itself. If this error stays, "
                    f"run {migrate}"
                )
    return f"Run {migrate} to make it again"
