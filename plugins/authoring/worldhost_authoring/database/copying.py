"""Copies a source database's rows into a world's tables of the same names."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from worldhost import Db, DbError, WorldBug
from worldhost.command import printable
from worldhost.sqlite import quote
from worldhost_authoring.database.masks import Fakes, masked_columns
from worldhost_authoring.database.model import Database, ForeignKey, Row, Table, listed
from worldhost_authoring.database.part import Part, chosen_rows, named_tables, with_parents
from worldhost_authoring.importing import tables as world_tables
from worldhost_authoring.importing.references import find_orphan, foreign_keys
from worldhost_authoring.importing.source import shown
from worldhost_authoring.importing.triggers import rebuild_search, triggers_off, written_by_triggers

# The types of value that a column of each affinity stores as they are.
_NATIVE: dict[str, tuple[type, ...]] = {
    "TEXT": (str, bytes),
    "INTEGER": (int, float, bytes),
    "NUMERIC": (int, float, bytes),
    "REAL": (float, bytes),
}
_KNOWN_SEED = (
    "--mask used the seed 0, which everyone knows, so a value such as a date or a phone number can "
    "be found again by trying each; before you share the fixture, make it with --seed and a long "
    "random number that you keep to yourself"
)


@dataclass(frozen=True, slots=True)
class Copied:
    """The number of rows added to each table, and what was left out or changed."""

    counts: dict[str, int]
    notes: list[str]


def _match(name: str, names: Iterable[str]) -> str | None:
    """`InvoiceLine` is `invoice_line`, unless the spelling itself is among `names`."""
    alike = [each for each in names if world_tables.fold(each) == world_tables.fold(name)]
    return name if name in alike else alike[0] if len(alike) == 1 else None


class _Target:
    """A table of the world, and how a row of the source goes into it."""

    def __init__(self, db: Db, name: str, source: Table, note: Callable[[str], None]) -> None:
        self.table = table = world_tables.Table(db, name)
        self.count = 0
        self._source, self._note = source, note
        # The position in a source row of each column that is filled.
        self.positions: dict[str, int] = {}
        for at, column in enumerate(source.columns):
            ours = _match(column.name, table.columns)
            if ours is None or (ours != column.name and ours in source.column_names):
                note(f"{source.name}.{column.name} is left out, since {name} has no such column")
            elif table.columns[ours].generated:
                note(f"{source.name}.{column.name} is left out, since the schema computes it")
            else:
                self.positions[ours] = at
        if not self.positions:
            raise WorldBug(
                printable(
                    f"{source.name} has no column of the world's {name}; leave it out with --tables"
                )
            )
        for each in table.columns.values():
            if each.name not in self.positions and not each.generated and not each.is_key:
                filling = "its default" if each.has_default else "NULL"
                note(f"{name}.{each.name} is not in the database, so every row has {filling}")
        self._insert = (
            f"{table.insert_verb} INTO {quote(name)} ({listed(list(self.positions))}) "
            f"VALUES ({', '.join('?' * len(self.positions))})"
        )
        self._may_change = {
            column: (type(None), *_NATIVE[table.columns[column].affinity])
            for column, at in self.positions.items()
            if table.columns[column].affinity in _NATIVE
            and table.columns[column].affinity != source.columns[at].type
        }

    def insert(self, row: Row) -> None:
        values = [row[at] for at in self.positions.values()]
        watched = [
            name
            for name, native in self._may_change.items()
            if type(row[self.positions[name]]) not in native
        ]
        try:
            if watched:
                added = self._insert_and_compare(row, values, watched)
            else:
                added = self.table.db.execute(self._insert, *values).rowcount
        except DbError as error:
            names = self._source.column_names
            key = [f"{name} {shown(row[names.index(name)])}" for name in self._source.key]
            raise WorldBug(
                printable(
                    f"the schema refuses the row of {self._source.name} with "
                    f"{', '.join(key) or f'the number {self.count + 1}'} ({error.sqlite_message}); "
                    "change the schema to fit, leave the table out with --tables, or if the row "
                    "is there already, pass --replace"
                )
            ) from error
        self.count += added
        if not added:
            self._note(f"a trigger of {self.table.name} keeps some rows out")

    def _insert_and_compare(self, row: Row, values: list[Any], watched: list[str]) -> int:
        stored = self.table.db.one(f"{self._insert} RETURNING {listed(watched)}", *values)
        for name, value in (stored or {}).items():
            given = row[self.positions[name]]
            if value != given:
                del self._may_change[name]
                self._note(
                    f"{self.table.name}.{name} is {self.table.columns[name].affinity}, so "
                    f"{shown(given)} is stored as {shown(value)}, and others may change"
                )
        return int(stored is not None)


def _with_world_keys(
    db: Db, tables: Mapping[str, Table], ours: Mapping[str, str]
) -> dict[str, Table]:
    """The source's tables, with the foreign keys that only the world declares added."""
    theirs = {name.lower(): source for source, name in ours.items()}
    merged = dict(tables)
    for source, name in ours.items():
        table, keys = tables[source], []
        for parent_name, pairs in foreign_keys(db, name).values():
            if parent_name.lower() in theirs:
                parent = tables[theirs[parent_name.lower()]]
                columns = [_match(each, table.column_names) or "" for each in pairs]
                targets = [_match(each, parent.column_names) or "" for each in pairs.values()]
                if all(columns):
                    keys.append(ForeignKey(tuple(columns), parent.name, tuple(targets)))
        merged[source] = replace(table, foreign_keys=(*table.foreign_keys, *keys))
    return merged


def copy_rows(
    db: Db, database: Database, part: Part | None = None, *, empty: bool = False
) -> Copied:
    """Copy `part` of the rows into `db`, inside `build_fixture(..., foreign_keys=False)`.

    `empty` first deletes what those tables hold. Raises `WorldBug` if the schema refuses a row.
    """
    part = part or Part()
    notes: dict[str, None] = {}
    own_names = world_tables.table_names(db)
    ours = {name: found for name in database.tables if (found := _match(name, own_names))}
    named = named_tables(database, part)
    missing = [name for name in named if name not in ours]
    if missing and (part.tables or not ours):
        raise WorldBug(
            printable(
                f"the world has no table {', '.join(missing[:10])}; its tables are "
                f"{', '.join(own_names)}. To make a world of this database, run "
                "`worldhost new NAME --database FILE_OR_URL`"
            )
        )
    if missing:
        notes[f"left out, since the world has no such table: {', '.join(missing)}"] = None
    every_table = _with_world_keys(db, database.tables, ours)
    masked = masked_columns(every_table, part)
    shared = {name: every_table[name] for name in ours}
    named = [name for name in named if name in ours]
    tables = {name: shared[name] for name in with_parents(named, shared)}
    targets = {
        name: _Target(db, ours[name], table, notes.setdefault) for name, table in tables.items()
    }
    for (table_name, column), reason in masked.items():
        if table_name in tables and reason:
            notes[f"{table_name}.{column} is masked too, since {reason}"] = None
        elif table_name not in tables and not reason:
            notes[f"--mask {table_name}.{column} did nothing, since its table is left out"] = None
    if not part.seed and any(table_name in tables for table_name, _ in masked):
        notes[_KNOWN_SEED] = None

    # The source has run its own triggers, and its rows already show what they did.
    filled = {target.table.name.lower() for target in targets.values()}
    written = written_by_triggers(db)
    with triggers_off(db) if written & filled else nullcontext():
        if empty:
            deleted = [db.execute(f"DELETE FROM {quote(ours[name])}").rowcount for name in tables]
            if not any(deleted):
                notes["--replace did nothing, since the tables were empty"] = None
        fakes = Fakes(part.seed)
        masked_tables = {table_name for table_name, _ in masked}
        for table, row in chosen_rows(database, tables, named, part.sample):
            if table.name in masked_tables:
                row = tuple(
                    fakes.of(value, column) if (table.name, column.name) in masked else value
                    for column, value in zip(table.columns, row, strict=False)
                )
            targets[table.name].insert(row)
    covered = {name.lower() for name in ours.values()} | rebuild_search(db)
    if written & filled:
        notes["triggers did not run, since they would have changed the rows"] = None
    else:
        covered |= written
    unfilled = ", ".join(name for name in own_names if name.lower() not in covered)
    if unfilled:
        notes[f"not filled, since the database has no such ordinary table: {unfilled}"] = None

    for name, target in targets.items():
        _finish(target, tables[name])
        if name not in named:
            notes[f"{name} has only the rows that the tables you named refer to"] = None
    counts = {target.table.name: target.count for target in targets.values()}
    return Copied(counts, list(map(printable, notes)))


def _finish(target: _Target, source: Table) -> None:
    db, name = target.table.db, target.table.name
    orphan = find_orphan(db, name)
    if orphan:
        raise WorldBug(
            printable(
                f"{name} ({', '.join(orphan.values)}): {orphan}; correct it in a copy of the "
                "database, or remove that foreign key from the schema"
            )
        )
    if source.last_id and "AUTOINCREMENT" in target.table.sql.upper():
        # The ids of deleted rows are not given out again.
        raised = "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?"
        if not db.execute(raised, source.last_id, name).rowcount:
            db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", name, source.last_id)
