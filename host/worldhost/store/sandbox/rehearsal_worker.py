"""The capped process of `rehearsal`: a script that imports only apsw, to start quickly."""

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
def _empty_twin(
    databases: tuple[tuple[str, tuple[str, ...]], ...], functions: tuple[tuple[str, str, int], ...]
) -> apsw.Connection:
    twin = _connect(functions)
    for name, definitions in databases:
        built = _connect(functions)
        for definition in definitions:
            # If the statement needs what cannot be built here, it fails here too.
            with contextlib.suppress(apsw.Error):
                built.execute(definition)
        if name != "main":
            twin.execute("ATTACH ':memory:' AS ?", (name,))
        if definitions:
            twin.deserialize(name, built.serialize("main"))
    # The schemas are read now, before the limits on a statement could reject them.
    twin.execute("PRAGMA table_list").fetchall()
    twin.exec_trace = lambda *_: False
    return twin


def _complaint(databases: Any, functions: Any, limits: dict[int, int], sql: str) -> str | None:
    apsw.hard_heap_limit(0)
    twin = _empty_twin(databases, functions)
    for which, value in limits.items():
        twin.limit(which, value)
    apsw.hard_heap_limit(apsw.memory_used() + _HEAP_BYTES)
    # The signal's default action ends the process, as does the MemoryError past the heap limit.
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
    try:
        twin.execute(sql)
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
