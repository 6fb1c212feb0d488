"""Describes and reads the tables of a SQLite database."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any, cast

import apsw

from worldhost import WorldBug
from worldhost.command import printable
from worldhost.sqlite import fold, quote, strict_type, tokens, unquote
from worldhost_authoring.database.model import (
    Column,
    Database,
    ForeignKey,
    Index,
    Row,
    StrictType,
    Table,
    listed,
    text_literal,
)

_CONSTANT = re.compile(
    r"(?i)[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|0x[\da-f]+|x?'([^']|'')*'|true|false"
)
# Those that every SQLite has, besides the usual BINARY.
_COLLATIONS = ("NOCASE", "RTRIM")


def _type_holding(declared: str, stored: set[str]) -> StrictType:
    """The type of a STRICT column that holds values of these storage classes as they are."""
    meant = strict_type(declared)
    # SQLite stores the decimal 10.00 as an integer, and the next price may be 9.99.
    if len(stored) > 1 or meant == "ANY" or (meant == "REAL" and stored == {"integer"}):
        return "ANY"
    return cast(StrictType, next(iter(stored), meant).upper())


def _can_hold(kind: StrictType, constant: str) -> bool:
    """Whether a STRICT column takes this default, as INTEGER does not take 'f'."""
    with closing(apsw.Connection(":memory:")) as trial:
        try:
            trial.execute(f"CREATE TABLE t (c {kind}) STRICT; INSERT INTO t VALUES ({constant})")
        except apsw.ConstraintError:
            return False
    return True


def _compare_as_binary(connection: apsw.Connection, name: str) -> None:
    connection.create_collation(name, lambda a, b: (a > b) - (a < b))


class SqliteDatabase(Database):
    """A private copy of a SQLite database, on `connection`."""

    def __init__(self, connection: apsw.Connection, name: str) -> None:
        self.name = name
        self._connection = connection
        # The program that owns the database may have collations of its own.
        connection.collation_needed(_compare_as_binary)
        self._rowids: dict[str, str] = {}
        found = self._all(
            "SELECT name, list.type, wr, sql FROM pragma_table_list AS list"
            " JOIN sqlite_schema AS own USING (name) WHERE schema = 'main'"
            " AND own.type != 'trigger' AND name NOT GLOB 'sqlite_*' ORDER BY name"
        )
        self.extras = [
            f"the {'view' if kind == 'view' else 'virtual table'} {name}"
            for name, kind, *_ in found
            if kind in ("view", "virtual")
        ]
        tables = [self._table(name, wr, sql) for name, kind, wr, sql in found if kind == "table"]
        by_name = {fold(table.name): table for table in tables}
        self.tables = {
            table.name: replace(table, foreign_keys=tuple(self._foreign_keys(table, by_name)))
            for table in tables
        }

    def _all(self, sql: str, *params: Any) -> list[Any]:
        return self._connection.execute(sql, params).fetchall()

    def _table(self, name: str, without_rowid: bool, sql: str) -> Table:
        info = self._all(
            'SELECT name, type, "notnull", dflt_value, hidden, pk FROM pragma_table_xinfo(?)', name
        )
        taken = {fold(each[0]) for each in info}
        free = [] if without_rowid else [n for n in ("rowid", "_rowid_", "oid") if n not in taken]
        self._rowids[name] = free[0] if free else "NULL"
        words = [token.text.upper() for token in tokens(sql)]
        extras = [
            f"the trigger {trigger} of {name}"
            for (trigger,) in self._all(
                "SELECT name FROM sqlite_schema WHERE type = 'trigger'"
                " AND tbl_name = ? COLLATE NOCASE",
                name,
            )
        ]
        extras += [f"{check} of {name}" for check in _checks(sql)]
        if ("ON", "CONFLICT") in pairwise(words):
            extras.append(f"the ON CONFLICT clause of {name}")
        columns = []
        for each in info:
            column = self._column(name, *each[:5])
            if column.collation and column.collation not in _COLLATIONS:
                extras.append(f"the collation {column.collation} of {name}.{column.name}")
                column = replace(column, collation=None)
            columns.append(column)
        last_id = None
        if "AUTOINCREMENT" in words:
            [(last_id,)] = self._all(
                "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?", name
            )
        return Table(
            name,
            tuple(columns),
            key=tuple(each[0] for each in sorted(info, key=lambda each: each[5]) if each[5]),
            indexes=tuple(self._indexes(name)),
            last_id=last_id,
            extras=tuple(extras),
        )

    def _column(
        self, table: str, name: str, declared: str, not_null: int, default: str | None, hidden: int
    ) -> Column:
        query = f"SELECT DISTINCT typeof({quote(name)}) FROM {quote(table)}"
        stored = {kind for (kind,) in self._all(query)} - {"null"}
        if default is not None and default.upper() == "NULL":
            default = None
        if default and re.fullmatch(r'"([^"]|"")*"', default):
            default = text_literal(unquote(default))
        is_constant = default is None or _CONSTANT.fullmatch(default)
        kind = _type_holding(declared, stored)
        if default and is_constant and not _can_hold(kind, default):
            kind = "ANY"
        collation = self._connection.column_metadata("main", table, name)[1].upper()
        return Column(
            name,
            kind,
            declared,
            nullable=not not_null,
            default=default if is_constant else None,
            computed_default=None if is_constant else default,
            generated=bool(hidden),
            collation=None if collation == "BINARY" else collation,
        )

    def _indexes(self, table: str) -> Iterator[Index]:
        for name, unique, partial, sql in self._all(
            'SELECT name, "unique", partial, sql FROM pragma_index_list(?)'
            " LEFT JOIN (SELECT name, sql FROM sqlite_schema WHERE type = 'index') USING (name)"
            " WHERE origin != 'pk' ORDER BY name",
            table,
        ):
            parts = self._all("SELECT name, coll FROM pragma_index_xinfo(?) WHERE key", name)
            columns = tuple(column for column, _ in parts)
            if sql is None:
                terms = [
                    quote(column) + (f" COLLATE {how}" if how.upper() in _COLLATIONS else "")
                    for column, how in parts
                ]
                name, body = f"{table}_{'_'.join(columns)}_unique", f"({', '.join(terms)})"
            else:
                found = list(tokens(sql))
                start = next(token.offset for token in found if token.text == "(")
                body = sql[start : found[-1].offset + len(found[-1].text)]
            yield Index(name, bool(unique), body, () if partial or None in columns else columns)

    def _foreign_keys(self, table: Table, tables: dict[str, Table]) -> Iterator[ForeignKey]:
        found = self._all(
            'SELECT id, "table", "from", "to", on_delete, on_update'
            " FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq",
            table.name,
        )
        [(sql,)] = self._all(
            "SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?", table.name
        )
        # No pragma says which keys are deferred, but they are listed in the order of the SQL.
        clauses = " ".join(t.text.upper() for t in tokens(sql) if t.text.isalpha())
        deferred = [
            bool(re.search("(?<!NOT )DEFERRABLE INITIALLY DEFERRED", clause))
            for clause in re.split(r"\bREFERENCES\b", clauses)[1:]
        ]
        for at, (_, group) in enumerate(groupby(found, key=lambda part: part[0])):
            _, names, ours, theirs, on_delete, on_update = zip(*group, strict=True)
            parent = tables.get(fold(names[0]), Table(names[0], (), ()))
            spelled = {fold(name): name for name in parent.column_names}
            targets = parent.key if None in theirs else [spelled.get(fold(n), n) for n in theirs]
            yield ForeignKey(
                ours, parent.name, tuple(targets), on_delete[0], on_update[0], deferred[at]
            )

    def _select(self, table: Table, rest: str, values: Row = ()) -> Iterator[Row]:
        columns = f"{listed(table.column_names)}, {self._rowids[table.name]}"
        try:
            yield from self._connection.execute(
                f"SELECT {columns} FROM {quote(table.name)} {rest}", values
            )
        except (apsw.Error, UnicodeError) as error:
            raise WorldBug(
                printable(
                    f"{self.name}: cannot read the table {table.name} ({error}); correct it in a "
                    "copy of the database, or leave it out with --tables"
                )
            ) from error

    def rows(self, table: Table, limit: int | None = None) -> Iterator[Row]:
        order = listed(table.key) or self._rowids[table.name]
        return self._select(table, f"ORDER BY {order} LIMIT ?", (-1 if limit is None else limit,))

    def rows_with(self, table: Table, columns: Sequence[str], values: Row) -> list[Row]:
        where = " AND ".join(f"{quote(name)} = ?" for name in columns)
        return list(self._select(table, f"WHERE {where}", values))

    def has_rows(self, query: str) -> bool:
        return bool(self._all(query))


def _checks(sql: str) -> Iterator[str]:
    start, depth = None, 0
    for token in tokens(sql):
        if start is None:
            start = token.offset if token.text.upper() == "CHECK" else None
        else:
            depth += (token.text == "(") - (token.text == ")")
            if not depth:
                yield " ".join(sql[start : token.offset + 1].split())
                start = None
