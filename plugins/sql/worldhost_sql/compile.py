"""Compiling a statement without running it.

Nothing here uses the statement cache, because SQLite does not authorize a cached statement again.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import apsw

# Address, opcode, p1, p2, p3, p4, p5, comment.
Instruction: TypeAlias = tuple[Any, ...]


class Prepared(NamedTuple):
    columns: tuple[str, ...]
    only_reads: bool


@contextlib.contextmanager
def plain_cursor(connection: apsw.Connection) -> Iterator[apsw.Cursor]:
    """A cursor made without the connection's cursor factory, which world code can influence.

    It is closed when the block ends, because a traceback could otherwise keep it open.
    """
    cursor = apsw.Cursor(connection)
    try:
        yield cursor
    finally:
        cursor.close(True)


def prepare(connection: apsw.Connection, sql: str, params: Sequence[Any]) -> Prepared:
    """Compile `sql`, and report its column names and whether it only reads."""
    found = []

    def describe(cursor: apsw.Cursor, *_: object) -> bool:
        columns = tuple(column[0] for column in cursor.get_description())
        found.append(Prepared(columns, cursor.is_readonly))
        return False

    with plain_cursor(connection) as cursor, contextlib.suppress(apsw.ExecTraceAbort):
        cursor.exec_trace = describe
        cursor.execute(sql, params, can_cache=False)
    return found[0]


def explain(connection: apsw.Connection, sql: str, params: Sequence[Any]) -> list[Instruction]:
    """The bytecode program that `sql` compiles to."""
    program: list[Instruction] = []
    with plain_cursor(connection) as cursor:
        cursor.execute(sql, params, can_cache=False, explain=1)
        while True:
            try:
                program.extend(cursor)
            except UnicodeDecodeError:
                # EXPLAIN shows a blob literal as text, which may not decode. Note it and read on.
                program.append((len(program), "Blob", 0, 0, 0, None))
            else:
                return program
