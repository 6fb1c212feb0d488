"""Streams files into tables, and traces what SQLite refuses back to a line of a file."""

from __future__ import annotations

import pickle
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache
from typing import IO, Any

from worldhost import Ctx, Db, DbError, WorldBug
from worldhost.sqlite import quote
from worldhost_authoring.importing.cells import Cells
from worldhost_authoring.importing.delimited import DelimitedFile
from worldhost_authoring.importing.encoding import find_encoding
from worldhost_authoring.importing.grid import Grid
from worldhost_authoring.importing.idle_flags import check_named_columns, idle_flags
from worldhost_authoring.importing.jsonfile import JsonFile
from worldhost_authoring.importing.references import Lookup, find_orphan
from worldhost_authoring.importing.source import BadCell, Row, Source, shown
from worldhost_authoring.importing.tables import Headings, Table
from worldhost_authoring.importing.triggers import rebuild_search, triggers_off, written_by_triggers

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Load:
    """One file on its way into one table. Making it reads the header and writes nothing."""

    def __init__(self, ctx: Ctx, source: Source) -> None:
        self.source = source
        *self.store, name = re.split("[./]", source.table)
        self.table = table = Table(_db(ctx, self.store), name)
        self.count = 0
        self._lookups = {
            column: Lookup(table, column, by)
            for text, by in source.options.lookups.items()
            if (column := table.named_by(text))
        }
        # The lookups that wait for `settle`, since their parent is not loaded yet.
        self._late: list[str] = []
        headings = Headings(table, source)
        self._file = _open(headings)
        self._new_ids, self._ids = headings.new_ids, ctx.ids
        self._cells = Cells(table, self._file)

    def rows(self, *, report: bool = False) -> Iterator[Row]:
        for line, row in self._file.rows(report=report):
            for name in self._new_ids:
                if (cell := row.get(name)) is None or (type(cell) is str and not cell.strip()):
                    self.source.use("new_ids", name)
                    row[name] = self._ids.uuid()
            values = self._cells.read(line, row)
            for name in self._lookups:
                if name not in self._late:
                    self._look_up(name, values, line)
            yield line, values

    def _look_up(self, name: str, values: dict[str, Any], line: int) -> None:
        if values.get(name) is not None:
            self.source.use("lookup", name)
            try:
                values[name], is_exact = self._lookups[name].find(values[name])
            except BadCell as error:
                raise self.source.error(str(error), line, name) from None
            if not is_exact:
                self.source.note("a value is looked up without regard to case", line, name)

    def run(self, to_come: Sequence[Load], unsettled: IO[bytes]) -> None:
        """Insert the rows. Those that `settle` must see again are written to `unsettled`."""
        db, statement = self.table.db, lru_cache(256)(self._statement)
        unloaded = {load.table.name for load in to_come if load.store == self.store}
        self._late = [name for name, by in self._lookups.items() if by.parent.name in unloaded]
        may_change = (
            self.table.name.lower() in written_by_triggers(db) and not self.table.is_virtual
        )
        returning = f" RETURNING {', '.join(map(quote, self.table.identity))}"
        for line, values in self.rows(report=True):
            try:
                if may_change or self._late:
                    given = values | self._stand_ins(values)
                    row = db.one(statement(tuple(given)) + returning, *given.values())
                    added = int(row is not None)
                    if row is not None:
                        pickle.dump((line, list(row.values()), values), unsettled)
                else:
                    added = db.execute(statement(tuple(values)), *values.values()).rowcount
            except DbError as error:
                raise self._refusal(error.sqlite_message, line, values) from error
            self.count += added
            if not added:
                self.source.note("a trigger keeps this row out, and others like it", line)
        if not self.count:
            self.source.note("the file has no rows")

    def _stand_ins(self, values: dict[str, Any]) -> dict[str, int | None]:
        """What holds the place of each late lookup. A number suits NOT NULL and UNIQUE."""
        return {
            name: None if self.table.columns[name].nullable else -1 - self.count
            for name in self._late
            if values.get(name) is not None
        }

    def settle(self, unsettled: IO[bytes]) -> bool:
        """Fill in late lookups, and undo what triggers did. Returns whether a row changed."""
        changed = False
        unsettled.seek(0)
        with triggers_off(self.table.db), suppress(EOFError):
            while True:
                line, identity, values = pickle.load(unsettled)
                for name in self._late:
                    self._look_up(name, values, line)
                try:
                    changed |= self._restore(line, identity, values)
                except DbError as error:
                    raise self._refusal(error.sqlite_message, line, values) from error
        return changed

    def _restore(self, line: int, identity: list[Any], values: dict[str, Any]) -> bool:
        db, table = self.table.db, quote(self.table.name)
        where = " AND ".join(f"{quote(name)} = ?" for name in self.table.identity)
        tests = "".join(f", {quote(n)} IS ? COLLATE BINARY AS {quote(n)}" for n in values)
        same = db.one(
            f'SELECT 1 AS ""{tests} FROM {table} WHERE {where}', *values.values(), *identity
        )
        if same is None:
            self.source.note("a trigger deleted this row or changed its key", line)
            return False
        lost = {name: value for name, value in values.items() if not same[name]}
        for name in [name for name, value in lost.items() if value is None]:
            self.source.note("a trigger fills it where the file has no value", line, name)
            del lost[name]
        if lost:
            settings = ", ".join(f"{quote(name)} = ?" for name in lost)
            db.execute(
                f"UPDATE OR ABORT {table} SET {settings} WHERE {where}", *lost.values(), *identity
            )
        return bool(lost)

    def _statement(self, names: tuple[str, ...]) -> str:
        values = f"({', '.join(map(quote, names))}) VALUES ({', '.join('?' * len(names))})"
        target = f"{self.table.insert_verb} INTO {quote(self.table.name)}"
        return f"{target} {values if names else 'DEFAULT VALUES'}"

    def _refusal(self, message: str, line: int, values: dict[str, Any]) -> WorldBug:
        kind, _, detail = message.removeprefix("ConstraintError: ").partition(": ")
        named = re.search(rf"(?i)CONSTRAINT\W+{re.escape(detail)}\W+CHECK(.*)", self.table.sql)
        unquoted = re.sub("'[^']*'", "", named[1] if named else detail or message)
        words = re.findall(r"\w+", re.sub(rf"\b{re.escape(self.table.name)}\.", "", unquoted))
        names = [name for name in self.table.columns if name.lower() in map(str.lower, words)]
        value = ", ".join(shown(values.get(name)) for name in names) or "the row"
        if kind.startswith("UNIQUE"):
            first = self.line_of({name: values.get(name) for name in names}) if names else line
            cause = f"{value} is on line {first} already, and must be unique; change or remove one"
            if first is None or f"{first}" == f"{line}":
                cause = (
                    f"{value} is in {self.table.name} already, and must be unique; change the row, "
                    "or pass --replace to drop the rows that the schema or the parent put there"
                )
        else:
            cause = f"the schema refuses {value} ({message}); correct the row"
        return self.source.error(cause, line, ", ".join(names) or None)

    def line_of(self, wanted: dict[str, Any]) -> int | None:
        """The first line with these values. Reading again keeps no table of lines in memory."""
        for line, values in self.rows():
            if all(values.get(name) == value for name, value in wanted.items()):
                return line
        return None


def _db(ctx: Ctx, store: list[str]) -> Db:
    holder: Any = ctx
    for name in store:
        try:
            holder = getattr(holder.worlds, name)
        except (AttributeError, WorldBug) as error:
            raise WorldBug(f"--table names the added world {shown(name)}: {error}") from error
    db: Db = holder.db
    return db


def _open(headings: Headings) -> Grid | JsonFile:
    source = headings.source
    with source.path.open("rb") as file:
        is_workbook = file.read(4) in _WORKBOOK_MARKS
    if is_workbook:
        from worldhost_authoring.importing.workbook import Workbook

        return Workbook(headings)
    encoding = find_encoding(source)
    return (JsonFile if _is_json(source, encoding) else DelimitedFile)(headings, encoding)


def _is_json(source: Source, encoding: str) -> bool:
    with source.path.open(encoding=encoding) as file:
        head = file.read(4096)
    if re.match(r'\s*(\[\s*)*\{\s*"|\s*\[\s*(\]\s*$|\[)', head):
        return True
    return source.name.lower().endswith((".json", ".jsonl", ".ndjson"))


def _parents_first(loads: Sequence[Load]) -> list[Load]:
    """Foreign keys wait for the end, but a trigger may look for a row's parent at once."""
    ordered: list[Load] = []
    entered: set[Load] = set()

    def visit(load: Load) -> None:
        if load in entered:
            return
        entered.add(load)
        keys = load.table.db.rows("SELECT * FROM pragma_foreign_key_list(?)", load.table.name)
        parents = {key["table"].lower() for key in keys} - {load.table.name.lower()}
        for other in loads:
            if other.store == load.store and other.table.name.lower() in parents:
                visit(other)
        ordered.append(load)

    for load in loads:
        visit(load)
    return ordered


def _check_references(table: Table, loads: Sequence[Load]) -> None:
    orphan = find_orphan(table.db, table.name)
    if orphan is None:
        return
    columns = ", ".join(orphan.values)
    cause = (
        f"{orphan}; correct it, or load that row with --table {orphan.parent}=FILE or --from "
        "PARENT, or if the file has another of its columns, pass --lookup"
    )
    for load in loads:
        if (line := load.line_of(orphan.values)) is not None:
            raise load.source.error(cause, line, columns)
    raise loads[0].source.error(f"by a default or a trigger, {cause}", column=columns)


def load_files(
    ctx: Ctx, sources: Sequence[Source], replace: bool
) -> tuple[dict[str, int], list[str]]:
    """Load every file, or raise. Returns the number of rows added to each table, and the notes."""
    loads = [Load(ctx, source) for source in sources]
    pairs = [(load.source, load.table) for load in loads]
    check_named_columns(pairs)
    by_table: dict[str, list[Load]] = {}
    loads = _parents_first(loads)
    deleted = 0
    for load in reversed(loads) if replace else ():
        deleted += load.table.db.execute(f"DELETE FROM {quote(load.table.name)}").rowcount
    with ExitStack() as stack:
        # They hold only what `run` writes to them, and have no name by which to reach them.
        spools = [stack.enter_context(tempfile.TemporaryFile()) for _ in loads]
        for at, load in enumerate(loads):
            load.run(loads[at:], spools[at])
            by_table.setdefault(".".join([*load.store, load.table.name]), []).append(load)
        # Only now, because a later table's triggers may change an earlier table's rows.
        changed = [load for load, spool in zip(loads, spools, strict=True) if load.settle(spool)]
    for db in {tuple(load.store): load.table.db for load in changed}.values():
        rebuild_search(db)
    for same_table in by_table.values():
        _check_references(same_table[0].table, same_table)
    notes = [note for source in sources for note in source.notes.values()] + idle_flags(pairs)
    if replace and not deleted:
        notes.append("--replace did nothing, since the tables were empty")
    return {name: sum(load.count for load in same) for name, same in by_table.items()}, notes
