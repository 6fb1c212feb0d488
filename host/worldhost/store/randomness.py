"""SQL's `random()` and `randomblob()`, drawn from an instance's seed."""

from __future__ import annotations

from random import Random
from typing import Any, Protocol

import apsw


class _Seeded(Protocol):
    def stream(self, name: str) -> Random: ...


def seed_sql(connection: apsw.Connection, ids: _Seeded, stream: str) -> None:
    """Replace SQLite's `random()` and `randomblob()` with draws from `stream` of `ids`."""

    def random(*_: Any) -> int:
        # Never the most negative integer, on which abs() overflows.
        return ids.stream(stream).randrange(1 - 2**63, 2**63)

    def randomblob(*size: Any) -> bytes:
        try:
            count = max(int(float(size[0])), 1)
        except (TypeError, ValueError, OverflowError):
            count = 1
        if count > apsw.Connection.limit(connection, apsw.SQLITE_LIMIT_LENGTH):
            raise apsw.TooBigError("string or blob too big")
        return ids.stream(stream).randbytes(count)

    # `GuardedConnection` would remember these, and a fork would then draw from its parent's ids.
    register = apsw.Connection.create_scalar_function
    register(connection, "random", random, 0, flags=apsw.SQLITE_INNOCUOUS)
    register(connection, "randomblob", randomblob, 1, flags=apsw.SQLITE_INNOCUOUS)
