"""Private databases, outside any instance, in which a world's SQL means what it does in one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from worldhost.clock import Clock
from worldhost.ids import Ids
from worldhost.store.randomness import seed_sql
from worldhost.store.schema import Schema
from worldhost.store.vfs import VFS_NAME, sql_time


def open_frozen(file: Path) -> apsw.Connection:
    """A connection that reads a fixture's file, and leaves no other file beside it."""
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    return apsw.Connection(f"{file.absolute().as_uri()}?immutable=1", flags=flags)


@contextmanager
def sql_time_at(now: str) -> Iterator[None]:
    """Make `now` the time that SQL on this thread reads."""
    previous, sql_time.clock = sql_time.clock, Clock(now)
    try:
        yield
    finally:
        sql_time.clock = previous


@contextmanager
def scratch(schema: Schema, now: str, file: Path | None) -> Iterator[apsw.Connection]:
    """A temporary copy of `file`, or of the blank database."""
    ids = Ids("scratch")
    with sql_time_at(now), closing(apsw.Connection("", vfs=VFS_NAME)) as connection:
        source = open_frozen(file) if file else schema.build(Clock(now), ids)
        with closing(source), connection.backup("main", source, "main") as backup:
            backup.step()
        schema.add_functions(connection)
        seed_sql(connection, ids, "rows")
        connection.config(apsw.SQLITE_DBCONFIG_ENABLE_FKEY, 0)
        yield connection
