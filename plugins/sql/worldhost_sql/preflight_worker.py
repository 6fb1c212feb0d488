"""The worker process of `preflight.py`. It imports only apsw, so that it starts quickly."""

from __future__ import annotations

import contextlib
import pickle
import signal
import sys
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if __name__ == "__main__":
    sys.path.append(sys.argv[1])

import apsw

if TYPE_CHECKING:
    from collections.abc import Iterable

_HEAP_BYTES = 64 * 1024 * 1024
_CPU_SECONDS = 0.5


def _never_run(*_: object) -> Any:
    raise NotImplementedError


def _connect(functions: Iterable[tuple[str, str, int]]) -> apsw.Connection:
    connection = apsw.Connection(":memory:", statementcachesize=0)
    connection.config(apsw.SQLITE_DBCONFIG_ENABLE_FKEY, 1)
    connection.collation_needed(lambda owner, name: owner.create_collation(name, _never_run))
    for name, kind, count in functions:
        if kind == "s":
            flags = apsw.SQLITE_INNOCUOUS
            connection.create_scalar_function(
                name, _never_run, count, deterministic=True, flags=flags
            )
        else:
            connection.create_window_function(name, _never_run, count)
    return connection


@lru_cache(maxsize=8)
def _empty_copy(
    databases: tuple[tuple[str, tuple[str, ...]], ...], functions: tuple[tuple[str, str, int], ...]
) -> apsw.Connection:
    copy = _connect(functions)
    for name, definitions in databases:
        built = _connect(functions)
        for definition in definitions:
            # Skip what cannot be built here. A statement that needs it is then refused.
            with contextlib.suppress(apsw.Error):
                built.execute(definition)
        if name != "main":
            copy.execute("ATTACH ':memory:' AS ?", (name,))
        if definitions:
            copy.deserialize(name, built.serialize("main"))
    # Make SQLite load the schemas now. Later it would hold them to the sandbox's limits.
    copy.execute("PRAGMA table_list").fetchall()
    copy.exec_trace = lambda *_: False
    return copy


def _complaint(databases: Any, functions: Any, limits: dict[int, int], sql: str) -> str | None:
    apsw.hard_heap_limit(0)
    copy = _empty_copy(databases, functions)
    for which, value in limits.items():
        copy.limit(which, value)
    apsw.hard_heap_limit(apsw.memory_used() + _HEAP_BYTES)
    # Passing either cap ends this process: by SIGPROF for time, and by an error for memory.
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
    try:
        copy.execute(sql)
    except (apsw.ExecTraceAbort, apsw.BindingsError):
        pass
    except apsw.NoMemError:
        sys.exit(1)
    except apsw.Error as error:
        return str(error)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return None


if __name__ == "__main__":
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(_complaint(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()
