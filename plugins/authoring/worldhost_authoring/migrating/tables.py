"""Copies one table's rows from the attached database `old` into `main`, unchanged."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import apsw

from worldhost.sqlite import quote
from worldhost_authoring.migrating.shapes import Shape, rows


def count(db: apsw.Connection, schema: str, table: Shape) -> int:
    return int(rows(db, f"SELECT count(*) FROM {schema}.{quote(table.name)}")[0][0])


def missing_columns(db: apsw.Connection, old: Shape, new: Shape) -> Iterator[str]:
    """The columns whose values would be lost, or would have to be made up."""
    table = quote(old.name)
    added = [column for key, column in new.stored.items() if key not in old.columns]
    for key, column in old.stored.items():
        if key in new.stored:
            continue
        fix = f"ALTER TABLE {table} DROP COLUMN {quote(column.name)};"
        if key in new.columns:
            yield f"column {column.name} is generated now. To drop its stored values: {fix}"
            continue
        if added:
            to = quote(added[0].name) if len(added) == 1 else "NEW_NAME"
            fix += f" To rename it: ALTER TABLE {table} RENAME COLUMN {quote(column.name)} TO {to};"
        yield f"column {column.name} is not in the schema. To drop its values: {fix}"
    for column in added:
        is_numbered = new.rowid_column is not None and column.key_place
        has_default = (column.default or "NULL").upper() != "NULL"
        is_needed = column.is_required or column.key_place
        if is_needed and not has_default and not is_numbered and count(db, "old", old):
            name = quote(column.name)
            yield (
                f"the new column {column.name} needs a value and has no default. To fill it: "
                f"ALTER TABLE {table} ADD COLUMN {name} {column.type}; "
                f"UPDATE {table} SET {name} = VALUE;"
            )


def copy_rows(db: apsw.Connection, old: Shape, new: Shape) -> None:
    """Add the old rows to the new table. Raises `apsw.Error` if one does not fit."""
    shared = [key for key in new.stored if key in old.columns]
    into = [quote(new.columns[key].name) for key in shared]
    values = [quote(old.columns[key].name) for key in shared]
    # Search indexes find rows by rowid, and a query with no ORDER BY follows it.
    has_own_rowid = new.rowid_column in shared or (new.using and not new.is_search)
    if old.rowid and new.rowid and not has_own_rowid:
        into.append(new.rowid)
        values.append(old.rowid)
    # OR ABORT overrules the table's own ON CONFLICT, which could drop rows.
    db.execute(
        f"INSERT OR ABORT INTO main.{quote(new.name)} ({', '.join(into)}) "
        f"SELECT {', '.join(values)} FROM old.{quote(old.name)}"
    )


def converted_values(
    db: apsw.Connection, old: Shape, new: Shape, updated: Collection[str]
) -> Iterator[str]:
    """The columns in which SQLite changed a value to suit a new type.

    In a column that the author's SQL has `updated`, a value may change if it can be changed back.
    """
    for key, column in new.stored.items():
        was = old.columns.get(key)
        if was is None or (was.type, was.key_place, old.is_strict, old.rowid_column) == (
            (column.type, column.key_place, new.is_strict, new.rowid_column)
        ):
            continue
        name = quote(column.name)
        forms = [name]
        if key in updated:
            forms += [f"CAST({name} AS {kind})" for kind in ("TEXT", "INTEGER", "REAL")]
        lost = f"SELECT typeof({name}), {name} COLLATE BINARY FROM old.{quote(old.name)}" + "".join(
            f" EXCEPT SELECT typeof({form}), {form} FROM main.{quote(new.name)}" for form in forms
        )
        for _, value in rows(db, f"{lost} LIMIT 1"):
            shown = "NULL" if value is None else f"{value!r:.60}"
            yield (
                f"column {column.name} is {column.type or 'untyped'} now, which would change the "
                f"value {shown}. To convert its values: "
                f"UPDATE {quote(old.name)} SET {name} = CAST({name} AS {column.type or 'TEXT'});"
            )
