"""The statements of a schema, and the database objects that they build."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import apsw

from worldhost.sqlite import Token, quote, tokens, without_internal_tables

Statement = tuple[Token, ...]


class Spot(NamedTuple):
    """A token of a statement."""

    statement: Statement
    position: int = 0


@dataclass
class SchemaObject:
    """A table, index, view or trigger, with the statement that made it and any that altered it."""

    kind: str
    name: str
    sql: str
    statements: list[Statement]
    is_ordinary_table: bool = False
    is_strict: bool = False
    has_key: bool = False
    # The declared type of each column.
    types: dict[str, str] = field(default_factory=dict)
    # Why SQLite cannot compile a read of the view, or a write to the table.
    unusable: str | None = None

    @property
    def spot(self) -> Spot:
        return Spot(self.statements[0])


@dataclass
class Build:
    """What a schema leaves behind, up to the first statement that fails."""

    statements: list[Statement]
    objects: list[SchemaObject] = field(default_factory=list)
    failure: tuple[str, Spot] | None = None


def _text(sql: str, statement: Statement) -> str:
    return sql[statement[0].offset : statement[-1].offset + len(statement[-1].text)]


def _statements(sql: str) -> Iterator[Statement]:
    pending: list[Token] = []
    for token in tokens(sql):
        pending.append(token)
        # A trigger's body has semicolons of its own.
        if token.text == ";" and apsw.complete(_text(sql, tuple(pending)).replace("\0", " ")):
            yield tuple(pending)
            pending = []
    if pending:
        yield tuple(pending)


@lru_cache(maxsize=32)
def build(sql: str) -> Build:
    """Run a schema one statement at a time, so that SQLite itself says what each one made."""
    built = Build(list(_statements(sql)))
    objects: dict[int, SchemaObject] = {}
    with closing(apsw.Connection(":memory:")) as db:
        db.pragma("foreign_keys", True)
        for statement in built.statements:
            text = _text(sql, statement)
            try:
                db.execute(without_internal_tables(text)).fetchall()
            except (apsw.Error, ValueError) as error:
                built.failure = str(error), _failing_token(statement, text, error)
                break
            if statement[0].text.upper() != "INSERT":
                objects = _objects_after(statement, db, objects)
        built.objects = list(objects.values())
        for each in built.objects:
            _inspect(each, db)
    return built


def _failing_token(statement: Statement, text: str, error: Exception) -> Spot:
    in_bytes = max(getattr(error, "error_offset", 0), 0)
    before = text.encode(errors="replace")[:in_bytes].decode(errors="ignore")
    offset = statement[0].offset + len(before)
    return Spot(statement, sum(token.offset <= offset for token in statement) - 1)


def _objects_after(
    statement: Statement, db: apsw.Connection, before: dict[int, SchemaObject]
) -> dict[int, SchemaObject]:
    # The rowid follows an object through a rename.
    rows: list[Any] = db.execute(
        "SELECT rowid, type, name, sql FROM sqlite_schema"
        " WHERE sql IS NOT NULL AND name NOT GLOB 'sqlite_*'"
    ).fetchall()
    after = {}
    for rowid, kind, name, sql in rows:
        old = before.get(rowid)
        if old is not None and old.sql == sql:
            after[rowid] = old
        else:
            history = old.statements if old else []
            after[rowid] = SchemaObject(kind, name, sql, [*history, statement])
    return after


def _inspect(item: SchemaObject, db: apsw.Connection) -> None:
    listed: list[Any] = db.execute(
        "SELECT type, strict FROM pragma_table_list(?) WHERE schema = 'main'", (item.name,)
    ).fetchall()
    name = quote(item.name)
    if item.kind == "view":
        item.unusable = _compile_error(db, f"SELECT * FROM {name}")
    elif item.kind == "table" and listed[0][0] == "table":
        columns: list[Any] = db.execute(
            "SELECT name, pk FROM pragma_table_info(?)", (item.name,)
        ).fetchall()
        declared: list[Any] = db.execute(
            "SELECT name, type FROM pragma_table_xinfo(?)", (item.name,)
        ).fetchall()
        item.types = dict(declared)
        item.is_ordinary_table = True
        item.is_strict = bool(listed[0][1])
        item.has_key = any(key for _, key in columns)
        every_column = ", ".join(f"{quote(column)} = NULL" for column, _ in columns)
        item.unusable = (
            _compile_error(db, f"INSERT INTO {name} DEFAULT VALUES")
            or _compile_error(db, f"UPDATE {name} SET {every_column}")
            or _compile_error(db, f"DELETE FROM {name}")
        )


def _compile_error(db: apsw.Connection, sql: str) -> str | None:
    try:
        db.execute(f"EXPLAIN {sql}").fetchall()
    except apsw.Error as error:
        # A startup hook may still add functions and collations to the instance's connection.
        if not str(error).startswith(("no such function", "unknown function", "no such collation")):
            return str(error)
    return None
