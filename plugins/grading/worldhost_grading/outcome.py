"""`Outcome`: everything about an episode that a grader may look at."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from worldhost import Db, LogRecord, WorldBug, did_you_mean
from worldhost.scenarios import ROOT, CallMade, Evidence, Fired, Table
from worldhost.sqlite import json_value, quote, schema_name
from worldhost_grading.values import canonical, frozen
from worldhost_grading.wording import say, say_fields

_places: dict[tuple[str, str], Place] = {}


@dataclass(frozen=True, slots=True, eq=False)
class Place:
    """A table, and the path of the store that holds it. The root world's path is "main"."""

    world: str
    table: str

    def __new__(cls, world: str, table: str) -> Place:
        # A grade compares and hashes places all the time. Equal ones are one object, to be quick.
        return _places.setdefault((world, table), object.__new__(cls))

    def __getnewargs__(self) -> tuple[str, str]:
        return self.world, self.table

    @property
    def sql(self) -> str:
        """The table's quoted name, for a query on `Outcome.db`."""
        return f"{quote(schema_name(self.world))}.{quote(self.table)}"

    def __str__(self) -> str:
        return self.table if self.world == ROOT else f"{self.world}.{self.table}"


class Change:
    """One row that ended up different.

    Attributes:
        place: Its table, as `place.table`, and its store's path, as `place.world`.
        op: "insert", "update" or "delete".
        key: Its primary key, by column.
        old: The whole row at the start. Empty for an insert.
        new: The whole row at the end. Empty for a delete.
        columns: The columns whose data differs; all of them for an insert or a delete.
        actor: Who wrote to it last, or None if nobody was named.
    """

    __slots__ = ("actor", "columns", "key", "new", "old", "op", "place")

    def __init__(self, record: LogRecord) -> None:
        self.place = Place(record.world, record.table)
        self.op = record.op
        self.key = record.key
        self.actor = record.actor
        self.old = old = record.old_row or {}
        self.new = new = record.new_row or {}
        self.columns = list(new or old)
        if old and new:
            self.columns = [
                column
                for column, value in new.items()
                if old[column] != value and canonical(old[column]) != canonical(value)
            ]

    @property
    def row(self) -> dict[str, Any]:
        """The row that a `where` is compared with: the new one of an insert, else the old."""
        return self.old or self.new

    def describe(
        self, columns: Sequence[str] | None = None, wanted: Mapping[str, Any] | None = None
    ) -> str:
        """The change in words, for a report.

        `columns` limits it to those columns. Each value in `wanted` is shown beside its column's.
        """
        row = f"{self.place} ({say_fields(self.key, 120)})"
        if self.op == "delete":
            return f"delete from {row}"
        if self.op == "insert" and not wanted and len(columns or self.columns) == len(self.columns):
            return f"insert into {self.place} with {say_fields(self.new)}"
        cells = []
        for column in columns or self.columns:
            before = f"{say(self.old[column])} -> " if self.old else ""
            beside = f" (wanted {say(wanted[column])})" if wanted and column in wanted else ""
            if beside and wanted and wanted[column] == self.new[column]:
                beside = " (wanted the id of another new row)"
            cells.append(f"{column} {before}{say(self.new[column])}{beside}")
        if self.op == "insert":
            return f"insert into {row} with {', '.join(cells)}"
        return f"update of {row}: {', '.join(cells)}"


@dataclass(eq=False)
class Outcome(Evidence):
    """How an episode has turned out so far. Checks, expectations and matchers receive one.

    Most need only these. The other fields are described in `worldhost.scenarios.Evidence`.

    Attributes:
        changes: A `Change` for each row that ended up different.
        diff: The same rows, as `LogRecord`s.
        log: Every write in order, including those that were later undone.
        calls: Every call in order, including those that failed.
        db: The final state, for queries.
        answer: The agent's final answer, or None.

    Row expectations and `accounts_for` get the agent's part, without what timers and events did
    by themselves. Everything else gets the `whole`.
    """

    # Set on a solution's outcome, whose database is not kept. Rows that the solution did not
    # change are read from this episode's database instead.
    episode: Outcome | None = None
    # These four are set on the agent's part of an episode in which the world acted too.
    with_world: Outcome | None = field(default=None, init=False)
    agents_part: Callable[[Outcome], Outcome] | None = field(default=None, init=False)
    # The firings still to come from work that is only allowed, and the unwanted rows among theirs.
    foreseen: Sequence[Fired] = field(default=(), init=False)
    pending_harm: Sequence[tuple[str, Change]] = field(default=(), init=False)
    _parameters: dict[str, Mapping[str, Any]] = field(default_factory=dict, init=False)

    @property
    def whole(self) -> Outcome:
        """The outcome with the calls and writes of timers and events in it too."""
        return self.with_world or self

    @cached_property
    def event_calls(self) -> dict[str, CallMade]:
        """The calls that the scenario's events have made, by each event's name."""
        return {call.event: call for call in self.whole.calls if call.event is not None}

    @cached_property
    def db(self) -> Db:
        """A read-only connection to the final state of every store."""
        return self.open_db()

    @cached_property
    def changes(self) -> list[Change]:
        """The rows that ended up different. JSON that was only reformatted is no change."""
        return [change for change in map(Change, self.diff) if change.columns]

    @cached_property
    def _changes_by_row(self) -> dict[tuple[Place, Hashable], Change]:
        return {(each.place, frozen(list(each.key.values()))): each for each in self.changes}

    def change_of(self, place: Place, key: Iterable[Any]) -> Change | None:
        """The change to the row whose primary key has these values."""
        return self._changes_by_row.get((place, frozen(list(key))))

    @cached_property
    def solution(self) -> Outcome | None:
        """The reference solution's outcome from the same start, or None. It has no `db`."""
        if self.agents_part is not None:
            return self.whole.solution and self.agents_part(self.whole.solution)
        return outcome_of(self.solve(), episode=self) if self.solve else None

    @cached_property
    def _log_by_row(self) -> dict[tuple[Place, str], list[LogRecord]]:
        found: dict[tuple[Place, str], list[LogRecord]] = {}
        for record in self.log:
            row = Place(record.world, record.table), repr(record.key)
            found.setdefault(row, []).append(record)
        return found

    def history(self, change: Change) -> list[LogRecord]:
        """The writes to the row of `change`, in order."""
        return self._log_by_row.get((change.place, repr(change.key)), [])

    def calls_on(self, change: Change) -> list[CallMade]:
        """The calls that wrote to the row of `change`, in order."""
        return [self.calls[each.i] for each in self.history(change) if each.i is not None]

    def call_that_made(self, change: Change) -> int:
        """The number of the call that inserted the row of `change`, or -1 if no call did."""
        inserts = [each.i for each in self.history(change) if each.op == "insert"]
        return -1 if not inserts or inserts[-1] is None else inserts[-1]

    @cached_property
    def writes_by_call(self) -> dict[int, list[LogRecord]]:
        """The writes of each call that made any, by the call's number."""
        found: dict[int, list[LogRecord]] = {}
        for record in self.log:
            if record.i is not None:
                found.setdefault(record.i, []).append(record)
        return found

    def parameters(self, tool: str) -> Mapping[str, Any]:
        """The schema of each of a tool's arguments."""
        if tool not in self._parameters:
            self._parameters[tool] = self.tools[tool].input_schema.get("properties", {})
        return self._parameters[tool]

    def table(self, place: Place, columns: Sequence[str] = ()) -> Table:
        """The table at `place`. Raises `WorldBug` if it, or one of `columns`, does not exist."""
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
        """The table's present rows.

        `hints` maps columns to wanted values, and only speeds up the search. Rows that do not fit
        them may be returned too, so check each.
        """
        plain = {
            column: value
            for column, value in hints.items()
            if (type(value) is int and abs(value) < 2**63)
            or (type(value) is str and canonical(value) == value)
        }
        # `>= x''` keeps every blob. A hint gives one as base64 text, which SQL would not match.
        where = " AND ".join(f"({quote(column)} = ? OR {quote(column)} >= x'')" for column in plain)
        for row in self.db.rows(f"SELECT * FROM {place.sql} WHERE {where or 1}", *plain.values()):
            yield {column: json_value(value) for column, value in row.items()}

    def row_named(self, place: Place, key: Any) -> dict[str, Any] | None:
        """The row with this one-column key as it ended, or as it was when deleted."""
        if self.with_world is not None:
            return self.with_world.row_named(place, key)
        if change := self.change_of(place, [key]):
            return change.new or change.old
        if self.episode and (change := self.episode.change_of(place, [key])):
            return change.old or None
        (column,) = self.table(place).key
        rows = (self.episode or self).rows_now(place, {column: key}) if key is not None else ()
        return next((row for row in rows if frozen(row[column]) == frozen(key)), None)

    def rows_at_start(self, place: Place, hints: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """The table's rows as they were when the episode began. `hints` is as in `rows_now`."""
        if self.with_world is not None:
            yield from self.with_world.rows_at_start(place, hints)
            return
        yield from (each.old for each in self.changes if each.place == place and each.old)
        key = self.table(place).key
        for row in self.rows_now(place, hints):
            if self.change_of(place, (row[column] for column in key)) is None:
                yield row


def outcome_of(evidence: Evidence, **changed: Any) -> Outcome:
    """An `Outcome` with the fields of `evidence`, except those in `changed`."""
    given = {each.name: getattr(evidence, each.name) for each in fields(Evidence)}
    return Outcome(**given | changed)
