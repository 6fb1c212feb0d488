"""`Probe`: reading again only those rows of a timer's query that a firing can have changed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import apsw

from worldhost.names import quote
from worldhost.sqltext import fold, tokens, unquote
from worldhost.store.records import LogRecord, Row
from worldhost.store.store import Store
from worldhost.world.timer import Timer

# With any of these, one row of a table can affect the query's rows for another.
_ACROSS_ROWS = frozenset(
    {"distinct", "except", "full", "group", "intersect", "limit", "over", "right", "union", "with"}
)


@dataclass(frozen=True, slots=True)
class Probe:
    """For a query each of whose rows depends on one row of `table`, and on no other row of it."""

    table: str
    # The query's columns that hold the table's primary key.
    columns: tuple[str, ...]
    # Gives the query's rows for one primary key.
    sql: str
    # Any other tables that the query may read.
    others: frozenset[str]

    def key_of(self, row: dict[str, Any]) -> Row:
        return tuple(row[column] for column in self.columns)

    def keys_changed(self, records: Iterable[LogRecord]) -> list[Row] | None:
        """The primary keys that `records` change, or None if any of the query's rows may have."""
        keys: dict[Row, None] = {}
        for record in records:
            if record.table == self.table:
                keys[record._identity[: len(self.columns)]] = None
            elif fold(record.table) in self.others:
                return None
        return list(keys)


def probe_for(timer: Timer, store: Store) -> Probe | None:
    """None unless the query is plain enough to be sure. Call it inside a block."""
    sql = timer.sql.rstrip().rstrip(";")
    pieces = [fold(token.text) for token in tokens(sql)]
    # A name before a dot only says whose column follows.
    words = [
        unquote(one) for one, after in zip(pieces, [*pieces[1:], ""], strict=True) if after != "."
    ]
    if not _ACROSS_ROWS.isdisjoint(pieces) or "from" not in pieces:
        return None
    connection = store.for_writing()
    tracked = {fold(name): table for name, table in store.schema.tracked.items()}
    listed = "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')"
    named = {fold(str(name)) for (name,) in connection.execute(listed).fetchall()} & set(words)
    first = words[words.index("from") + 1]
    # The log says nothing of views and untracked tables.
    if not named <= tracked.keys() or first not in named or words.count(first) > 1:
        return None
    if words[: words.index("from")].count("select") > 1:
        return None
    table = tracked[first]
    shown = {
        origin: name
        for name, _, _, source, origin in _describe(connection, sql)
        if source == table.name
    }
    if not shown.keys() >= set(table.key):
        return None
    columns = tuple(shown[column] for column in table.key)
    where = " AND ".join(f"{quote(column)} IS ?" for column in columns)
    one_key = f"SELECT * FROM (\n{sql}\n) WHERE {where}"
    return Probe(table.name, columns, one_key, frozenset(named - {first}))


def _describe(connection: apsw.Connection, sql: str) -> list[tuple[str, ...]]:
    """Each column's name, type, database, table and origin; none if they cannot be trusted."""
    cursor = apsw.Connection.execute(connection, sql)
    try:
        # A build of SQLite may lack this.
        columns = list(getattr(cursor, "description_full", ()))
    finally:
        cursor.close()
    return columns if len({fold(column[0]) for column in columns}) == len(columns) else []
