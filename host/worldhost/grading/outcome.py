"""`Outcome`: everything about an episode that a grader may look at."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from worldhost.errors import WorldBug, did_you_mean
from worldhost.grading.values import canonical, show
from worldhost.names import ROOT, quote, schema_name
from worldhost.store.db import Db
from worldhost.store.records import LogRecord, json_value
from worldhost.store.schema import Table


class CallMade(Protocol):
    @property
    def tool(self) -> str: ...
    @property
    def arguments(self) -> Any: ...
    @property
    def reading(self) -> int: ...
    @property
    def error(self) -> str | None: ...
    @property
    def tool_error(self) -> Mapping[str, Any] | None: ...


@dataclass(frozen=True, slots=True)
class Place:
    """A table in the store of one node."""

    world: str
    table: str

    @property
    def sql(self) -> str:
        return f"{quote(schema_name(self.world))}.{quote(self.table)}"

    def __str__(self) -> str:
        return self.table if self.world == ROOT else f"{self.world}.{self.table}"


class Change:
    """A record of the diff, unpacked once. `columns` are those whose data differs."""

    __slots__ = ("columns", "key", "new", "old", "op", "place")

    def __init__(self, record: LogRecord) -> None:
        self.place = Place(record.world, record.table)
        self.op = record.op
        self.key = record.key
        self.old = old = record.old_row or {}
        self.new = new = record.new_row or {}
        self.columns = [
            column
            for column in new or old
            if not (old and new)
            or (old[column] != new[column] and canonical(old[column]) != canonical(new[column]))
        ]

    @property
    def row(self) -> dict[str, Any]:
        """The row that a `where` is held against: the new one of an insert, else the old."""
        return self.old or self.new

    def describe(self, columns: Sequence[str] | None = None) -> str:
        if self.op == "insert":
            return f"insert into {self.place} {show(self.new, 300)}"
        if self.op == "delete":
            return f"delete from {self.place} {show(self.key)}"
        moves = ", ".join(
            f"{column} {show(self.old[column])} -> {show(self.new[column])}"
            for column in columns or self.columns
        )
        return f"update of {self.place} {show(self.key)}: {moves}"


@dataclass(eq=False)
class Outcome:
    """An episode so far. A custom check reads `diff`, `log`, `calls`, `db` and `answer`."""

    diff: Sequence[LogRecord]
    log: Sequence[LogRecord]
    calls: Sequence[CallMade]
    answer: Any
    # The clock's first and latest readings, in milliseconds.
    period: tuple[int, int]
    # The tracked tables of each node, by its path.
    tables: Mapping[str, Mapping[str, Table]]
    # The input schema of each tool, by name.
    tools: Mapping[str, Mapping[str, Any]]
    # What the agent was told: repeating it is not a guess.
    told: tuple[str, ...]
    open_db: Callable[[], Db]
    # The reference solution's outcome from the same start. Its database is gone.
    solve: Callable[[], Outcome] | None = None

    @cached_property
    def db(self) -> Db:
        return self.open_db()

    @cached_property
    def changes(self) -> list[Change]:
        return [change for change in map(Change, self.diff) if change.columns]

    @cached_property
    def solution(self) -> Outcome | None:
        return self.solve() if self.solve else None

    @cached_property
    def _calls_by_row(self) -> dict[tuple[Place, str], list[CallMade]]:
        found: dict[tuple[Place, str], list[CallMade]] = {}
        for record in self.log:
            if record.i is not None:
                row = Place(record.world, record.table), repr(record.key)
                found.setdefault(row, []).append(self.calls[record.i])
        return found

    def calls_on(self, change: Change) -> list[CallMade]:
        """The calls that wrote the row of `change`, in order."""
        return self._calls_by_row.get((change.place, repr(change.key)), [])

    def table(self, place: Place, columns: Sequence[str] = ()) -> Table:
        """The table at `place`, which must have `columns`."""
        tables = self.tables.get(place.world)
        if tables is None:
            raise WorldBug(f"no store is named '{place.world}'; there are {', '.join(self.tables)}")
        table = tables.get(place.table)
        if table is None:
            elsewhere = [world for world, held in self.tables.items() if place.table in held]
            hint = (
                f" Add world='{elsewhere[0]}'." if elsewhere else did_you_mean(place.table, tables)
            )
            raise WorldBug(f"there is no tracked table '{place}'.{hint}")
        for column in columns:
            if column not in table.columns:
                hint = did_you_mean(column, table.columns)
                raise WorldBug(f"table '{place}' has no stored column '{column}'.{hint}")
        return table

    def rows_now(self, place: Place, hints: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """The table's present rows, narrowed by those of `hints` that SQL can compare exactly."""
        plain = {
            column: value
            for column, value in hints.items()
            if (type(value) is int and abs(value) < 2**63)
            or (type(value) is str and canonical(value) == value)
        }
        where = " AND ".join(
            f"({quote(column)} = ? OR {quote(column)} >= x'')" for column in plain
        )  # A blob is given as base64 text, and sorts after all text.
        for row in self.db.rows(f"SELECT * FROM {place.sql} WHERE {where or 1}", *plain.values()):
            yield {column: json_value(value) for column, value in row.items()}

    def rows_at_start(self, place: Place, hints: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        changed = [change for change in self.changes if change.place == place]
        yield from (change.old for change in changed if change.old)
        keys, key = {repr(list(change.key.values())) for change in changed}, self.table(place).key
        for row in self.rows_now(place, hints):
            if repr([row[column] for column in key]) not in keys:
                yield row
