"""SQL's `'localtime'` and `'utc'`, for which every machine's zone is UTC."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Iterable
from functools import partial
from typing import Any

import apsw

from worldhost.store.vfs import VFS_NAME

# The functions that take modifiers, with the position of their first one.
_FIRST_MODIFIER = dict.fromkeys(("date", "time", "datetime", "julianday", "unixepoch"), 1)
_FIRST_MODIFIER["strftime"] = 2


def in_utc(modifiers: Iterable[Any]) -> list[Any]:
    """The modifiers of a SQL date function, changed to act as they do on a machine set to UTC."""
    return ["+0 seconds" if _names_a_zone(each) else each for each in modifiers]


def _names_a_zone(modifier: Any) -> bool:
    text = modifier.decode(errors="replace") if isinstance(modifier, bytes) else modifier
    # SQLite reads a modifier only up to its first NUL.
    return isinstance(text, str) and text.partition("\0")[0].lower() in ("localtime", "utc")


class _Evaluator(threading.local):
    """A connection that still has SQLite's own functions. Through the VFS, it has the same now."""

    connection: apsw.Connection | None = None


_evaluator = _Evaluator()


def _evaluate(owner: weakref.ref[apsw.Connection], name: str, *arguments: Any) -> Any:
    evaluator = _evaluator.connection
    if evaluator is None:
        evaluator = _evaluator.connection = apsw.Connection(":memory:", vfs=VFS_NAME)
    longest = apsw.Connection.limit(owner() or evaluator, apsw.SQLITE_LIMIT_LENGTH)
    evaluator.limit(apsw.SQLITE_LIMIT_LENGTH, longest)
    first = _FIRST_MODIFIER[name]
    values = *arguments[:first], *in_utc(arguments[first:])
    return evaluator.execute(f"SELECT {name}({','.join('?' * len(values))})", values).get


def ignore_machine_zone(connection: apsw.Connection) -> None:
    """Replace the date functions, unless the machine is on UTC and SQLite's faster ones will do."""
    if time.tzname == ("UTC", "UTC") and not time.timezone:
        return
    for name in _FIRST_MODIFIER:
        apsw.Connection.create_scalar_function(
            connection,
            name,
            partial(_evaluate, weakref.ref(connection), name),
            deterministic=True,
            flags=apsw.SQLITE_INNOCUOUS,
        )
