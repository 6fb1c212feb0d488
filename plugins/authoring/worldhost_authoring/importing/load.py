"""Streams files into tables, and traces what SQLite refuses back to a line of a file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from worldhost import Ctx, Db, DbError, WorldBug
from worldhost_authoring.importing.cells import Cells
from worldhost_authoring.importing.delimited import DelimitedFile
from worldhost_authoring.importing.encoding import find_encoding
from worldhost_authoring.importing.jsonfile import JsonFile
from worldhost_authoring.importing.source import Row, Source, shown
from worldhost_authoring.importing.tables import Headings, Table, fold
from worldhost_authoring.sql import quote


class Load:
    """One file on its way into one table. Making it reads the header and writes nothing."""

    def __init__(self, ctx: Ctx, source: Source) -> None:
        self.source = source
        *self.store, name = re.split("[./]", source.table)
        self.table = Table(_db(ctx, self.store), name)
        self.count = 0
        encoding = find_encoding(source)
        reader = JsonFile if _is_json(source, encoding) else DelimitedFile
        headings = Headings(self.table, source)
        self._file = reader(headings, encoding)
        self._new_ids, self._ids = headings.new_ids, ctx.ids
        self._cells = Cells(self.table, self._file)

    def rows(self, *, report: bool = False) -> Iterator[Row]:
        for line, row in self._file.rows(report=report):
            for name in self._new_ids:
                if (cell := row.get(name)) is None or (type(cell) is str and not cell.strip()):
                    row[name] = self._ids.uuid()
            yield line, self._cells.read(line, row)

    def run(self) -> None:
        execute, statement = self.table.db.execute, lru_cache(256)(self._statement)
        for line, values in self.rows(report=True):
            try:
                self.count += execute(statement(tuple(values)), *values.values()).rowcount
            except DbError as error:
                raise self._refusal(error.sqlite_message, line, values) from error
        if not self.count:
            self.source.note("the file has no rows")

    def _statement(self, names: tuple[str, ...]) -> str:
        # The schema's own ON CONFLICT clause would drop or replace a row without a word.
        verb = "INSERT OR ABORT" if re.search(r"(?i)\bON\s+CONFLICT", self.table.sql) else "INSERT"
        values = f"({', '.join(map(quote, names))}) VALUES ({', '.join('?' * len(names))})"
        return f"{verb} INTO {quote(self.table.name)} {values if names else 'DEFAULT VALUES'}"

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


def _is_json(source: Source, encoding: str) -> bool:
    with source.path.open(encoding=encoding) as file:
        head = file.read(4096)
    if re.match(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\]\s*$', head):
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
    db = table.db
    broken = db.one("SELECT * FROM pragma_foreign_key_check(?)", table.name)
    if broken is None:
        return
    parent = broken["parent"]
    key = db.rows(
        "SELECT * FROM pragma_foreign_key_list(?) WHERE id = ? ORDER BY seq",
        table.name,
        broken["fkid"],
    )
    primary = db.rows("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", parent)
    pairs = {part["from"]: part["to"] or primary[part["seq"]]["name"] for part in key}
    orphan = db.rows(
        f"SELECT {', '.join(map(quote, pairs))} FROM {quote(table.name)} AS child WHERE "
        + "".join(f"{quote(name)} IS NOT NULL AND " for name in pairs)
        + f"NOT EXISTS (SELECT 1 FROM {quote(parent)} AS parent WHERE "
        + " AND ".join(f"parent.{quote(to)} = +child.{quote(name)}" for name, to in pairs.items())
        + ") LIMIT 1"
    )[0]
    cause = (
        f"no row of {parent} has {', '.join(pairs.values())} "
        f"{', '.join(map(shown, orphan.values()))}, which this foreign key needs; correct it, or "
        f"load that row with --table {parent}=FILE or --from PARENT"
    )
    for load in loads:
        if (line := load.line_of(orphan)) is not None:
            raise load.source.error(cause, line, ", ".join(pairs))
    raise loads[0].source.error(f"by a default or a trigger, {cause}", column=", ".join(pairs))


def _check_named_columns(loads: Sequence[Load]) -> None:
    known = {fold(name) for load in loads for name in load.table.columns}
    for load in loads:
        options = load.source.options
        named = options.date_columns | options.keep_empty | options.new_ids
        for name in (*filter(None, options.renames.values()), *named):
            if fold(name) not in known:
                raise WorldBug(
                    f"--column, --date, --keep-empty or --new-ids names {shown(name)}, which is "
                    f"no column; {load.table.name} has {', '.join(load.table.columns)}"
                )


def load_files(ctx: Ctx, sources: Sequence[Source], replace: bool) -> dict[str, int]:
    """Load every file, or raise. Returns the number of rows added to each table."""
    loads = [Load(ctx, source) for source in sources]
    _check_named_columns(loads)
    by_table: dict[str, list[Load]] = {}
    loads = _parents_first(loads)
    for load in reversed(loads) if replace else ():
        load.table.db.execute(f"DELETE FROM {quote(load.table.name)}")
    for load in loads:
        load.run()
        by_table.setdefault(".".join([*load.store, load.table.name]), []).append(load)
    for same_table in by_table.values():
        _check_references(same_table[0].table, same_table)
    return {name: sum(load.count for load in same) for name, same in by_table.items()}
