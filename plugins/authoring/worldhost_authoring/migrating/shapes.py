"""The tables of a database, as a migration compares them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import apsw

from worldhost.sqlite import fold, tokens, unquote


def rows(db: apsw.Connection, sql: str, *params: Any) -> list[Any]:
    return db.execute(sql, params).fetchall()


class Column(NamedTuple):
    name: str
    type: str
    is_required: bool
    default: str | None
    # Its place in the primary key, from 1. It is 0 for any other column.
    key_place: int
    # 1 for a hidden column of a virtual table, and more for a generated column.
    hidden: int


@dataclass(frozen=True, slots=True)
class Shape:
    """A table. `columns` is keyed by folded name."""

    name: str
    columns: dict[str, Column]
    is_strict: bool
    # A name for the rowid that no column hides, or None if there is none.
    rowid: str | None
    # The INTEGER PRIMARY KEY, which is the rowid under another name.
    rowid_column: str | None
    # What follows USING in a virtual table, token by token. It is empty for an ordinary table.
    using: tuple[str, ...]
    # The tables in which a virtual table keeps its data.
    shadows: tuple[str, ...]

    @property
    def stored(self) -> dict[str, Column]:
        return {key: column for key, column in self.columns.items() if not column.hidden}

    @property
    def is_search(self) -> bool:
        return bool(self.using) and fold(self.using[0]) in ("fts3", "fts4", "fts5")

    @property
    def content(self) -> str | None:
        """The table that a full-text table indexes: '' if it keeps no text, None for its own."""
        for at in range(1, len(self.using) - 2):
            if self.is_search and (fold(self.using[at]), self.using[at + 1]) == ("content", "="):
                return fold(unquote(self.using[at + 2])).strip(",)")
        return None


def shapes(db: apsw.Connection, schema: str) -> dict[str, Shape]:
    """The ordinary and virtual tables of `schema`, by folded name, in the order of creation."""
    listed = rows(
        db,
        f"SELECT t.name, t.type, t.wr, t.strict, s.sql FROM {schema}.sqlite_schema AS s"
        " JOIN pragma_table_list AS t ON t.schema = ? AND t.name = s.name"
        " WHERE s.type = 'table' AND s.name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY s.rowid",
        schema,
    )
    shadows = [name for name, kind, *_ in listed if kind == "shadow"]
    found = {}
    for name, kind, without_rowid, is_strict, sql in listed:
        if kind == "shadow":
            continue
        info = 'SELECT name, type, "notnull", dflt_value, pk, hidden FROM pragma_table_xinfo(?, ?)'
        columns = {fold(row[0]): Column(*row) for row in rows(db, info, name, schema)}
        free = [each for each in ("rowid", "_rowid_", "oid") if each not in columns]
        key = [folded for folded, column in columns.items() if column.key_place]
        # SQLite makes an index for every primary key but the rowid.
        index = rows(db, "SELECT 1 FROM pragma_index_list(?, ?) WHERE origin = 'pk'", name, schema)
        words = [token.text for token in tokens(sql)] if kind == "virtual" else ["using"]
        found[fold(name)] = Shape(
            name=name,
            columns=columns,
            is_strict=bool(is_strict),
            rowid=free[0] if free and not without_rowid else None,
            rowid_column=key[0] if key and not index else None,
            using=tuple(words[[fold(word) for word in words].index("using") + 1 :]),
            shadows=tuple(each for each in shadows if each.rpartition("_")[0] == name),
        )
    return found
