"""Change capture.

SQLite's pre-update hook gives each row as it was when a call first touched it. The rows are read
again once all is committed, so rollbacks, triggers and cascades need no bookkeeping of their own.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

import apsw

from worldhost.names import quote
from worldhost.store.log_space import LogSpace
from worldhost.store.records import LogRecord, RawText, Row, same_row
from worldhost.store.schema import Table

# Rows by rowid, or by key where there is none. None stands for a row that does not exist.
Rows: TypeAlias = dict[Any, Row | None]
# A row's identity, and its values before and after.
_Change: TypeAlias = tuple[Row, Row | None, Row | None]

_execute = apsw.Connection.execute


class ChangeSet:
    """The rows changed by one call, whose number is `i`, or by a stretch of a `bulk()` block."""

    __slots__ = ("actor", "i", "records")

    def __init__(self, i: int | None) -> None:
        self.i = i
        # Who made the call, if anyone was named.
        self.actor: str | None = None
        self.records: list[LogRecord] = []


def _stored(table: Table, row: Any) -> Row:
    """A row from the pre-update hook, as a SELECT of the table's `columns` would give it."""
    positions = table.stored_positions
    stored: Row = row if positions is None else tuple([row[position] for position in positions])
    for at in table.real_defaults:
        if type(stored[at]) is int:
            stored = (*stored[:at], float(stored[at]), *stored[at + 1 :])
    return stored


def _select_raw(connection: apsw.Connection, table: Table, where: str, bound: Row) -> Iterator[Row]:
    """Read rows that may hold text that is not UTF-8."""
    pairs = ", ".join(
        f"typeof({name}) = 'text', iif(typeof({name}) = 'text', CAST({name} AS BLOB), {name})"
        for name in map(quote, table.columns)
    )
    for row in _execute(connection, f"SELECT {pairs} FROM main.{quote(table.name)} {where}", bound):
        yield tuple(_decode(v) if text else v for text, v in zip(row[::2], row[1::2], strict=True))


def _decode(text: bytes) -> str | RawText:
    try:
        return text.decode()
    except UnicodeDecodeError:
        return RawText(text)


def _read_row(connection: apsw.Connection, table: Table, place: Any) -> Row | None:
    bound = (place,) if table.rowid else place
    try:
        found: list[Row] = _execute(connection, table.select_one, bound).fetchall()
    except UnicodeDecodeError:
        found = list(_select_raw(connection, table, f"WHERE {table.rowid} = ?", bound))
    for row in found:
        # With a collation, the key 'a' also finds 'A'.
        if table.rowid or table.key_of(row) == place:
            return row
    return None


def _read_table(connection: apsw.Connection, table: Table) -> Rows:
    in_key_order = f"ORDER BY {', '.join(map(quote, table.key))}"
    return {table.key_of(row): row for row in _select_raw(connection, table, in_key_order, ())}


def note_touch(update: Any, table: Table, touched: dict[Table, Rows], space: LogSpace) -> None:
    """Keep the row that `update` is about to change.

    Raises on new text that is not UTF-8, and a `ToolError` if the log has no room for the change.
    """
    rows = touched.get(table)
    if rows is None:
        rows = _read_table(update.connection, table) if table._is_copied_whole else {}
        touched[table] = rows
    opcode, known = update.opcode, len(rows)
    place: Any = None
    old: Row | None = None
    new: Row | None = None
    if table.rowid:
        if opcode != apsw.SQLITE_INSERT and (place := update.rowid) not in rows:
            try:
                rows[place] = _stored(table, update.old)
            except (apsw.RangeError, UnicodeDecodeError):
                rows[place] = _read_row(update.connection, table, place)
        old = rows.get(place)
        if opcode != apsw.SQLITE_DELETE:
            place = update.rowid_new
            rows.setdefault(place, None)
            new = ()
            if not table.has_virtual_columns:
                new = update.new  # Decoding the row raises if its text is not UTF-8.
    elif not table.has_virtual_columns:
        if opcode != apsw.SQLITE_INSERT:
            old = _stored(table, update.old)
            place = table.key_of(old)
            old = rows.setdefault(place, old)
        if opcode != apsw.SQLITE_DELETE:
            new = _stored(table, update.new)
            place = table.key_of(new)
            rows.setdefault(place, None)
    if space.limit is not None:
        space.reserve((table, place), old, new, is_first=len(rows) > known)


def _by_identity(table: Table, rows: Rows) -> dict[Row, Row]:
    """The rows that exist, by primary key."""
    found = {}
    for place, row in rows.items():
        if row is not None:
            key = table.key_of(row)
            # Outside STRICT tables SQLite allows NULL in a key, and more than once.
            found[(*key, place) if None in key else key] = row
    return found


def _pairs(table: Table, old_rows: Rows, new_rows: Rows) -> list[_Change]:
    """The rows that differ, each as it was and as it is. A row is known by its key."""
    before = _by_identity(table, old_rows)
    changed: list[_Change] = []
    for identity, new in _by_identity(table, new_rows).items():
        old = before.pop(identity, None)
        if not same_row(old, new):
            changed.append((identity, old, new))
    return changed + [(identity, old, None) for identity, old in before.items()]


def _pairs_now(connection: apsw.Connection, table: Table, old_rows: Rows) -> list[_Change]:
    """`_pairs` for the rows as they are now. Most calls add or update one row of a table."""
    if table._is_copied_whole:
        return _pairs(table, old_rows, _read_table(connection, table))
    if len(old_rows) != 1:
        new_rows = {place: _read_row(connection, table, place) for place in old_rows}
        return _pairs(table, old_rows, new_rows)
    [(place, old)] = old_rows.items()
    new = _read_row(connection, table, place)
    if new is not None:
        key = table.key_of(new)
        if None not in key and (old is None or table.key_of(old) == key):
            return [] if same_row(old, new) else [(key, old, new)]
    return _pairs(table, old_rows, {place: new})


def write_records(
    connection: apsw.Connection,
    path: str,
    touches: list[tuple[ChangeSet, dict[Table, Rows]]],
    space: LogSpace,
) -> None:
    """Give each change set in `touches` its log records, for the store at `path`.

    A `bulk()` block with calls inside it has several change sets. They are read newest first: a
    row's value after one is its value before the next that touched it, or else its value now.
    """
    later: dict[Table, Rows] = {}
    has_several_sets = len(touches) > 1
    for changes, touched in reversed(touches):
        if changes.records:
            # Drop what an interrupted run of this function left behind.
            changes.records = [record for record in changes.records if record.world != path]
        for table, old_rows in touched.items():
            afterwards = later.get(table)
            if afterwards is None:
                changed = _pairs_now(connection, table, old_rows)
            elif table._is_copied_whole:
                changed = _pairs(table, old_rows, afterwards)
            else:
                new_rows = {
                    at: afterwards[at] if at in afterwards else _read_row(connection, table, at)
                    for at in old_rows
                }
                changed = _pairs(table, old_rows, new_rows)
            if table._is_copied_whole:
                later[table] = old_rows
            elif has_several_sets:
                later.setdefault(table, {}).update(old_rows)
            for identity, old, new in changed:
                old, new = old and space.keep(old), new and space.keep(new)
                record = LogRecord(changes.i, path, table, identity, old, new, changes.actor)
                changes.records.append(record)
