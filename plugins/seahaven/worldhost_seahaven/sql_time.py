"""Seahaven's spelling of times in SQL.

There `CURRENT_TIMESTAMP` and `datetime()` give `2026-06-01T09:00:00.000Z`, and worlds compare
them with their own timestamps as text. SQLite's `2026-06-01 09:00:00` would sort differently.
"""

from __future__ import annotations

import threading
from typing import Any

import apsw

from worldhost import Clock
from worldhost.sqlite import in_utc


class _Scratch(threading.local):
    """A connection for each thread, so that a function need not re-enter the one that called it."""

    def __init__(self) -> None:
        self.connection = apsw.Connection(":memory:")


_scratch = _Scratch()


def canonical_datetime(clock: Clock, value: Any = "now", *modifiers: Any) -> Any:
    if isinstance(value, str) and value.lower() in ("now", "subsec", "subsecond"):
        value = clock.iso()
    sql = f"SELECT strftime('%Y-%m-%dT%H:%M:%fZ', ?{', ?' * len(modifiers)})"
    return _scratch.connection.execute(sql, (value, *in_utc(modifiers))).get
