"""The rows that one timer's query gave when it last ran, and when each is to fire."""

from __future__ import annotations

import math
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from worldhost.clock import LATEST_MS, to_ms
from worldhost.errors import DbError, OptionError, WorldBug
from worldhost.instance.firing import Firing
from worldhost.sqltext import fold
from worldhost.store.db import Db
from worldhost.store.records import LogRecord
from worldhost.world.timer import Timer

_EARLIEST_MS = to_ms("0002-01-01T00:00:00Z")


class DueRow(NamedTuple):
    """One row of a timer's query."""

    row: dict[str, Any]
    # When it fires: at its `due`, or when it was scheduled if that is later. None for a bad `due`.
    at: int | None
    # The number of the catch-up in which the world scheduled it, or 0 if something else did.
    scheduled_in: int
    # What scheduled it: a firing, True for the agent's call, or False if it was there at the start.
    cause: Firing | bool
    state: Literal["waiting", "failed", "stopped"] = "waiting"


def due_ms(due: Any) -> int | None:
    """ISO 8601 text or Unix seconds, in milliseconds since 1970. None for anything else."""
    try:
        seconds = float(due)
    except (TypeError, ValueError):
        try:
            parsed = datetime.fromisoformat(due)
        except (TypeError, ValueError):
            return None
        try:
            # SQLite's own date functions write UTC with no zone.
            return to_ms(parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC))
        except OptionError:
            return _EARLIEST_MS if parsed.year == 1 else LATEST_MS + 1
    if math.isnan(seconds):
        return None
    return round(min(max(seconds * 1000, _EARLIEST_MS), LATEST_MS + 1))


def check_query(timer: Timer, db: Db) -> None:
    """Raise `WorldBug` unless the timer's query is one SELECT with a column named `due`."""
    try:
        db.rows(f"SELECT due FROM (\n{timer.sql.rstrip().rstrip(';')}\n) LIMIT 0")
    except DbError as error:
        raise WorldBug(
            f"the query of timer '{timer.name}' fails: {error.sqlite_message}. Write one SELECT "
            "that has a column named due, as in `SELECT id, send_at AS due FROM outbox`"
        ) from None


def due_of(row: dict[str, Any]) -> Any:
    return row["due"] if "due" in row else next(v for k, v in row.items() if fold(k) == "due")


class TimerRows:
    """One timer of one node, in one instance. A row is known by all its values."""

    def __init__(self, index: int, path: str, timer: Timer) -> None:
        self.index = index
        self.path = path
        self.timer = timer
        self.rows: dict[tuple[Any, ...], DueRow] = {}
        # The store's version when the query last ran.
        self.version = -1
        self.is_broken = False
        # The waiting row that fires first, as its time and its key in `rows`.
        self.first: tuple[int, tuple[Any, ...]] | None = None

    def copy(self) -> TimerRows:
        twin = TimerRows(self.index, self.path, self.timer)
        twin.rows, twin.is_broken, twin.first = self.rows.copy(), self.is_broken, self.first
        return twin

    def replace(
        self,
        found: Iterable[dict[str, Any]],
        now: int | None,
        scheduled_in: int,
        cause: Firing | bool,
    ) -> list[tuple[Any, ...]]:
        """Take the query's rows in place of the last ones, and return the keys of the new ones."""
        known, added = self.rows, []
        self.rows = {}
        for row in found:
            key = tuple(row.values())
            if key in known:
                self.rows[key] = known[key]
            elif due_of(row) is not None and key not in self.rows:
                at = due_ms(due_of(row))
                if at is not None and now is not None:
                    at = max(at, now)
                self.rows[key] = DueRow(
                    row, at, scheduled_in, cause, "stopped" if at is None else "waiting"
                )
                added.append(key)
        # A row that has only changed in another column was not scheduled anew.
        gone = {due_of(known[key].row): known[key] for key in known if key not in self.rows}
        for key in added if cause is True else ():
            earlier = gone.get(due_of(self.rows[key].row))
            if earlier is not None:
                self.rows[key] = self.rows[key]._replace(cause=earlier.cause)
        self._find_first()
        return added

    def hold_back(
        self, keys: Iterable[tuple[Any, ...]], state: Literal["failed", "stopped"]
    ) -> None:
        """Keep these rows from firing until they change."""
        for key in keys:
            if key in self.rows:
                self.rows[key] = self.rows[key]._replace(state=state)
        self._find_first()

    def forget_failures(self, records: Iterable[LogRecord]) -> None:
        """Let a failed row fire again if the table's row changed, even in an unselected column."""
        failed = [key for key, each in self.rows.items() if each.state == "failed"]
        for record in records if failed else ():
            if record.world == self.path and fold(record.table) in self.timer.names:
                primary_key = record.key.items()
                for key in failed:
                    if key in self.rows and primary_key <= self.rows[key].row.items():
                        del self.rows[key]

    def _find_first(self) -> None:
        self.first = None
        for key, (_, at, _, _, state) in self.rows.items():
            if state == "waiting" and at is not None and (self.first is None or at < self.first[0]):
                self.first = at, key
