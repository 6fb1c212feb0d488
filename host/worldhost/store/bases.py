"""Turning a fixture's files into the bases that its instances share, once per process.

The workers of one server copy it once between them, and each links that copy into its own folder.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
from pathlib import Path

import apsw

from worldhost.errors import OptionError
from worldhost.store.drift import catch_up
from worldhost.store.fixtures import Fixture, FrozenNode, file_sha256
from worldhost.store.schema import Schema, adopt_as_base
from worldhost.store.scratch import sql_time_at
from worldhost.store.vfs import Base
from worldhost.store.workdir import workdir

_shared_folder: Path | None = None


def share_with_children(folder: str) -> None:
    """Have the processes that are forked from now on keep one copy of each fixture, in `folder`."""
    global _shared_folder
    _shared_folder = Path(folder)


class OutdatedError(Exception):
    """A fixture's database has another schema. The caller adds what to do about it."""


def load_base(fixture: Fixture, node: FrozenNode, schema: Schema) -> Base:
    """The base for a fixture's database. Raises `OutdatedError`, or `OptionError` for damage."""
    if _shared_folder is None:
        return _copy_base(fixture, node, schema)
    name = _digest(fixture.directory / node.file)
    shared = _shared_folder / f"{name}-{_digest((node.file_sha256, schema.definitions))}.sqlite"
    # Sharing only saves time and space, so where any step of it fails, a private copy will do.
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):
            lock = held.enter_context(open(_shared_folder / f"{name}.lock", "w"))
            fcntl.flock(lock, fcntl.LOCK_EX)
            folder = workdir()
            path = folder.new_path(".sqlite")
            os.link(shared, path)
            return Base(folder, path)
        base = _copy_base(fixture, node, schema)
        with contextlib.suppress(OSError):
            for outdated in _shared_folder.glob(f"{name}-*"):
                outdated.unlink()
            os.link(base.path, shared)
        return base


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def _copy_base(fixture: Fixture, node: FrozenNode, schema: Schema) -> Base:
    """Copy a fixture's database to the working folder, check it, and update its indexes and views.

    The copy is what is checked, so a change to the original meanwhile cannot get through.
    """
    source = fixture.directory / node.file
    named = f"fixture '{fixture.id}' ({node.file})"
    if source.is_symlink() or not source.is_file():
        raise OptionError(f"{named} is missing or a link; restore the file or freeze it again")
    folder = workdir()
    path = folder.new_path(".sqlite")
    try:
        shutil.copyfile(source, path)
        if file_sha256(path) != node.file_sha256:
            raise OptionError(
                f"{named} was changed after it was frozen: its bytes do not match file_sha256. "
                "Restore the file, or freeze the fixture again"
            )
        with sql_time_at(fixture.now), contextlib.closing(apsw.Connection(path)) as connection:
            changed = catch_up(connection, schema)
        if changed:
            raise OutdatedError(
                f"{named} was frozen from another schema of world '{schema.world}': since then "
                f"{', '.join(changed[:10])}"
            )
        return adopt_as_base(path)
    except BaseException as error:
        folder.remove(path)
        if isinstance(error, apsw.Error):
            raise OptionError(f"{named} cannot be read: {error}. Freeze it again") from error
        raise
