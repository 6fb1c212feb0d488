"""Compiling a statement without running it. A cached one would skip the authorizer."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import apsw

from worldhost.store.db import column_names

# Address, opcode, p1, p2, p3, p4, p5, comment.
Instruction: TypeAlias = tuple[Any, ...]


class Prepared(NamedTuple):
    columns: tuple[str, ...]
    only_reads: bool


@contextlib.contextmanager
def plain_cursor(connection: apsw.Connection) -> Iterator[apsw.Cursor]:
    """A cursor that no cursor factory sees. A traceback could keep it open, so it is closed."""
    cursor = apsw.Cursor(connection)
    try:
        yield cursor
    finally:
        cursor.close(True)


def prepare(connection: apsw.Connection, sql: str, params: Sequence[Any]) -> Prepared:
    found = []

    def describe(cursor: apsw.Cursor, *_: object) -> bool:
        found.append(Prepared(column_names(cursor), cursor.is_readonly))
        return False

    with plain_cursor(connection) as cursor, contextlib.suppress(apsw.ExecTraceAbort):
        cursor.exec_trace = describe
        cursor.execute(sql, params, can_cache=False)
    return found[0]


def explain(connection: apsw.Connection, sql: str, params: Sequence[Any]) -> list[Instruction]:
    program: list[Instruction] = []
    with plain_cursor(connection) as cursor:
        cursor.execute(sql, params, can_cache=False, explain=1)
        while True:
            try:
                program.extend(cursor)
            except UnicodeDecodeError:
                # EXPLAIN gives a blob literal's bytes as text. The cursor goes on past it.
                program.append((len(program), "Blob", 0, 0, 0, None))
            else:
                return program
