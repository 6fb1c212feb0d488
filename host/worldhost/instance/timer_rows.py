"""The rows that one timer's query gave when it last ran, and when each is to fire."""

from __future__ import annotations

import copy
import heapq
import math
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from worldhost.clock import LATEST_MS, to_ms
from worldhost.errors import DbError, OptionError, WorldBug
from worldhost.instance.firing import Firing
from worldhost.instance.timer_probe import Probe
from worldhost.sqltext import fold
from worldhost.store.db import Db
from worldhost.store.records import LogRecord, Row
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
        # Made once the timer has many rows. It stays None if the query cannot run for one row.
        self.probe: Probe | None = None
        self.is_probed = False
        # A heap of (time, place in the query, key). It may hold rows that no longer wait.
        self._queue: list[tuple[int, int, tuple[Any, ...]]] = []
        self._places = 0
        self._failed: set[tuple[Any, ...]] = set()
        # The keys in `rows`, by the primary key of their table's row. Made when first needed.
        self._by_table_row: dict[Row, list[tuple[Any, ...]]] | None = None
        # The times at which a row waits whose place in the query's order is not known.
        self._unordered: set[int] = set()

    def copy(self) -> TimerRows:
        twin = copy.copy(self)
        twin.rows, twin._queue = self.rows.copy(), self._queue.copy()
        twin._failed, twin._unordered = self._failed.copy(), self._unordered.copy()
        twin.version, twin._by_table_row = -1, None
        return twin

    def replace(
        self,
        found: Iterable[dict[str, Any]],
        now: int | None,
        scheduled_in: int,
        cause: Firing | bool,
    ) -> list[tuple[Any, ...]]:
        """Take the query's rows in place of the last ones, and return the keys of the new ones."""
        known, self.rows = self.rows, {}
        added = self._take(found, known, now, scheduled_in, cause)
        self._queue, self._by_table_row, self._unordered = [], None, set()
        self._enqueue(self.rows)
        return added

    def replace_some(
        self,
        found: dict[Row, list[dict[str, Any]]],
        now: int | None,
        scheduled_in: int,
        cause: Firing,
    ) -> list[tuple[Any, ...]]:
        """`replace`, for the query's rows that come from these rows of the probe's table."""
        assert self.probe is not None
        if self._by_table_row is None:
            self._by_table_row = {}
            for key, each in self.rows.items():
                self._by_table_row.setdefault(self.probe.key_of(each.row), []).append(key)
        index = self._by_table_row
        known = {key: self.rows.pop(key) for place in found for key in index.pop(place, ())}
        rows = {tuple(row.values()): row for some in found.values() for row in some}
        added = self._take(rows.values(), known, now, scheduled_in, cause)
        kept = [key for key in rows if key in self.rows]
        for key in kept:
            index.setdefault(self.probe.key_of(rows[key]), []).append(key)
            if (at := self.rows[key].at) is not None:
                self._unordered.add(at)
        self._enqueue(kept)
        return added

    @property
    def is_order_unknown(self) -> bool:
        """Whether `first` ties with another row, and only the whole query can say which leads."""
        if self.first is None or self.first[0] not in self._unordered:
            return False
        return any(at == self.first[0] for at, _, _ in self._queue[1:3])

    def _take(
        self,
        found: Iterable[dict[str, Any]],
        known: dict[tuple[Any, ...], DueRow],
        now: int | None,
        scheduled_in: int,
        cause: Firing | bool,
    ) -> list[tuple[Any, ...]]:
        added = []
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
        return added

    def hold_back(
        self, keys: Iterable[tuple[Any, ...]], state: Literal["failed", "stopped"]
    ) -> None:
        """Keep these rows from firing until they change."""
        for key in keys:
            if key in self.rows:
                self.rows[key] = self.rows[key]._replace(state=state)
                if state == "failed":
                    self._failed.add(key)
        self._find_first()

    def forget_failures(self, records: Iterable[LogRecord]) -> None:
        """Let a failed row fire again if the table's row changed, even in an unselected column."""
        for record in records if self._failed else ():
            if record.world == self.path and fold(record.table) in self.timer.names:
                primary_key = record.key.items()
                for key in list(self._failed):
                    if key not in self.rows or self.rows[key].state != "failed":
                        self._failed.remove(key)
                    elif primary_key <= self.rows[key].row.items():
                        del self.rows[key]
                        self.version = -1

    def _enqueue(self, keys: Iterable[tuple[Any, ...]]) -> None:
        for key in keys:
            if (at := self.rows[key].at) is not None:
                self._places += 1
                heapq.heappush(self._queue, (at, self._places, key))
        self._find_first()

    def _find_first(self) -> None:
        self.first = None
        while self._queue and self.first is None:
            at, _, key = self._queue[0]
            row = self.rows.get(key)
            if row is not None and row.state == "waiting" and row.at == at:
                self.first = at, key
            else:
                heapq.heappop(self._queue)
