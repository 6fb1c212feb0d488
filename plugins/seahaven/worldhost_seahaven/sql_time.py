"""Seahaven's spelling of times in SQL.

There `CURRENT_TIMESTAMP` and `datetime()` give `2026-06-01T09:00:00.000Z`, and worlds compare
them with their own timestamps as text. SQLite's `2026-06-01 09:00:00` would sort differently.
"""

from __future__ import annotations

import threading
import weakref
from typing import Any

import apsw

from worldhost import Clock, Db

_prepared: weakref.WeakSet[apsw.Connection] = weakref.WeakSet()


class _Scratch(threading.local):
    """A connection for each thread, so that a function need not re-enter the one that called it."""

    def __init__(self) -> None:
        self.connection = apsw.Connection(":memory:")


_scratch = _Scratch()


def with_canonical_now(db: Db, clock: Clock) -> Db:
    """`db`, with the two functions replaced once for each of its connections."""
    connection = db.conn
    if connection in _prepared:
        return db

    def datetime(value: Any = "now", *modifiers: Any) -> Any:
        if isinstance(value, str) and value.lower() in ("now", "subsec", "subsecond"):
            value = clock.iso()
        sql = f"SELECT strftime('%Y-%m-%dT%H:%M:%fZ', ?{', ?' * len(modifiers)})"
        return _scratch.connection.execute(sql, (value, *modifiers)).get

    for name, count in ("datetime", -1), ("current_timestamp", 0):
        # The clock stands still during a call, and indexes may use only deterministic functions.
        connection.create_scalar_function(
            name, datetime, count, deterministic=True, flags=apsw.SQLITE_INNOCUOUS
        )
    _prepared.add(connection)
    return db
