"""Writes a source database's tables as a world's schema."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass, replace

import apsw

from worldhost import WorldBug
from worldhost.command import printable
from worldhost.sqlite import fold, quote
from worldhost_authoring.database.model import (
    Column,
    Database,
    ForeignKey,
    Index,
    Table,
    text_literal,
)
from worldhost_authoring.database.part import Part, can_follow, named_tables, with_parents

_ACTIONS = ("CASCADE", "RESTRICT", "SET NULL", "SET DEFAULT")


@dataclass(frozen=True, slots=True)
class Translation:
    """A schema that passes `worldhost check`."""

    sql: str
    # The tables as `sql` makes them. Each has a key, and only the foreign keys that were kept.
    tables: dict[str, Table]
    # What the source has and `sql` does not, and what was added, a sentence each.
    notes: list[str]


def translate(database: Database, part: Part | None = None) -> Translation:
    """The schema of the tables that `part` names and of those they refer to; all by default.

    Raises `WorldBug` if a name is unknown, or if SQLite cannot have a table.
    """
    part = part or Part()
    names = with_parents(named_tables(database, part), database.tables)
    notes = [] if part.tables else [f"not kept: {extra}" for extra in database.extras]
    tables: dict[str, Table] = {}
    statements: list[str] = []
    taken = set(map(fold, names))
    with closing(apsw.Connection(":memory:")) as trial:
        for name in names:
            table = _kept(database, database.tables[name], notes)
            statements.append(create_table(table))
            refusal = _refusal(trial, statements[-1])
            if refusal:
                raise WorldBug(
                    printable(
                        f"SQLite cannot have the table {name} ({refusal}); rename it in a copy of "
                        "the database, or leave it out with --tables"
                    )
                )
            indexes = []
            for index in table.indexes:
                index = replace(index, name=_unused(index.name, taken))
                kind = "UNIQUE INDEX" if index.unique else "INDEX"
                sql = f"CREATE {kind} {sql_name(index.name)} ON {sql_name(name)} {index.sql};"
                if _refusal(trial, sql):
                    notes.append(f"not kept: the {kind.lower()} {index.name} on {name} {index.sql}")
                else:
                    taken.add(fold(index.name))
                    indexes.append(index)
                    statements[-1] += f"\n{sql}"
            tables[name] = replace(table, indexes=tuple(indexes))
    return Translation("\n\n".join(statements) + "\n", tables, list(map(printable, notes)))


def _refusal(trial: apsw.Connection, sql: str) -> str | None:
    try:
        trial.execute(sql)
    except apsw.Error as error:
        return str(error)
    return None


def _unused(name: str, taken: Collection[str]) -> str:
    while fold(name) in taken:
        name += "_"
    return name


def _kept(database: Database, table: Table, notes: list[str]) -> Table:
    notes += [f"not kept: {extra}" for extra in table.extras]
    for column in table.columns:
        place = f"{table.name}.{column.name}"
        if column.computed_default:
            notes.append(f"not kept: the default of {place}, {column.computed_default}")
        if column.generated:
            notes.append(f"not kept: the formula of {place}; its values are copied")
    limited = [c.name for c in table.columns if re.search(r"\(\s*\d", c.declared)]
    if limited:
        notes.append(f"not kept: the length or precision of {', '.join(limited)} in {table.name}")
    keys = []
    for key in table.foreign_keys:
        fault = _fault(database, table, key)
        if fault:
            columns = ", ".join(key.columns)
            notes.append(f"not kept: the foreign key {table.name} ({columns}), since {fault}")
        else:
            keys.append(key)
    table = replace(table, foreign_keys=tuple(keys), extras=())
    # Outside STRICT tables, SQLite lets a primary key be NULL.
    nulls = " OR ".join(f"{quote(name)} IS NULL" for name in table.key)
    if table.key and not database.has_rows(
        f"SELECT 1 FROM {quote(table.name)} WHERE {nulls} LIMIT 1"
    ):
        columns_now = [
            replace(c, nullable=False) if c.name in table.key else c for c in table.columns
        ]
        return replace(table, columns=tuple(columns_now))
    added = _unused("row_id", set(map(fold, table.column_names)))
    lack = "has NULL in its primary key" if table.key else "has no primary key"
    notes.append(f"{table.name} {lack}, so the column {added} is added as one, to track its rows")
    former = [Index(f"{table.name}_key", True, f"({_names(table.key)})", table.key)]
    return replace(
        table,
        columns=(*table.columns, Column(added, "INTEGER", "INTEGER", nullable=False)),
        key=(added,),
        indexes=(*table.indexes, *(former if table.key else ())),
    )


def _fault(database: Database, table: Table, key: ForeignKey) -> str | None:
    if not can_follow(key, database.tables):
        return f"what it refers to in {key.parent} is not there"
    parent = database.tables[key.parent]
    unique = [parent.key, *(index.columns for index in parent.indexes if index.unique)]
    if set(key.parent_columns) not in map(set, unique):
        return f"what it refers to in {key.parent} is not unique"
    if database.has_orphans(table, key):
        return f"some of its values are not in {key.parent}"
    return None


def sql_name(name: str) -> str:
    """A name as SQL, in quotes only if it needs them."""
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.upper() not in apsw.keywords
    return name if is_plain else quote(name)


def _names(names: Collection[str]) -> str:
    return ", ".join(map(sql_name, names))


def create_table(table: Table) -> str:
    """The statement that makes the table, without its indexes."""
    lines = []
    for column in table.columns:
        line = f"{sql_name(column.name)} {column.type}"
        if table.key == (column.name,):
            counts_on = table.last_id is not None and column.type == "INTEGER"
            line += " PRIMARY KEY AUTOINCREMENT" if counts_on else " PRIMARY KEY"
        elif not column.nullable:
            line += " NOT NULL"
        if column.default is not None:
            line += f" DEFAULT {column.default}"
        if column.collation:
            line += f" COLLATE {column.collation}"
        if column.choices:
            choices = ", ".join(map(text_literal, column.choices))
            line += f" CHECK ({sql_name(column.name)} IN ({choices}))"
        lines.append(line)
    if len(table.key) > 1:
        lines.append(f"PRIMARY KEY ({_names(table.key)})")
    for key in table.foreign_keys:
        line = f"FOREIGN KEY ({_names(key.columns)}) REFERENCES {sql_name(key.parent)}"
        line += f" ({_names(key.parent_columns)})"
        for event, action in (("DELETE", key.on_delete), ("UPDATE", key.on_update)):
            if action in _ACTIONS:
                line += f" ON {event} {action}"
        lines.append(line + (" DEFERRABLE INITIALLY DEFERRED" if key.deferred else ""))
    return f"CREATE TABLE {sql_name(table.name)} (\n    " + ",\n    ".join(lines) + "\n) STRICT;"
