"""Seahaven's spelling of "now" in SQL.

There `CURRENT_TIMESTAMP` and `datetime('now')` are `2026-06-01T09:00:00.000Z`, and worlds compare
them with their own timestamps as text. SQLite's `2026-06-01 09:00:00` would sort differently.
"""

from __future__ import annotations

import threading
import weakref
from typing import Any

import apsw

from worldhost import Clock, Db

_prepared: weakref.WeakSet[apsw.Connection] = weakref.WeakSet()


class _Builtins(threading.local):
    """A connection on which SQLite's own functions are not replaced."""

    def __init__(self) -> None:
        self.connection = apsw.Connection(":memory:")

    def call(self, function: str, *arguments: Any) -> Any:
        marks = ", ".join("?" * len(arguments))
        return self.connection.execute(f"SELECT {function}({marks})", arguments).get


_builtins = _Builtins()


def with_canonical_now(db: Db, clock: Clock) -> Db:
    """`db`, with the two functions replaced once for each of its connections."""
    connection = db.conn
    if connection in _prepared:
        return db

    def datetime(value: Any = "now", *modifiers: Any) -> Any:
        if isinstance(value, str) and value.lower() == "now":
            return _builtins.call("strftime", "%Y-%m-%dT%H:%M:%fZ", clock.iso(), *modifiers)
        return _builtins.call("datetime", value, *modifiers)

    for name, count in ("datetime", -1), ("current_timestamp", 0):
        # The clock stands still during a call, and indexes may use only deterministic functions.
        connection.create_scalar_function(
            name, datetime, count, deterministic=True, flags=apsw.SQLITE_INNOCUOUS
        )
    _prepared.add(connection)
    return db
