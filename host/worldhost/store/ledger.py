"""`Ledger`: the agent's net change, from a log in which the world has written too."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from worldhost.store.records import LogRecord, Row, same_row, sort_records

RowId: TypeAlias = tuple[str, str, Row]
# Whether a write added to the number in a column. It is given the write, the column's position,
# and the value that the column would have held if the world had left it alone.
IsIncrement: TypeAlias = Callable[[LogRecord, int, Any], bool]


def row_id(record: LogRecord) -> RowId:
    return record.world, record._table.name, record._identity


def differing(one: Row, other: Row) -> list[int]:
    """The positions at which two rows of a table differ."""
    return [at for at, pair in enumerate(zip(one, other, strict=True)) if not _same(*pair)]


def _same(one: Any, other: Any) -> bool:
    return one == other and type(one) is type(other)


def with_cells(row: Row, cells: dict[int, Any]) -> Row:
    return tuple(cells.get(at, value) for at, value in enumerate(row))


@dataclass(eq=False)
class Entry:
    """The agent's work on one row. `old` and `new` hold none of what the world updated."""

    last: LogRecord
    old: Row | None
    new: Row | None
    # The world's values that the agent replaced, by column position.
    overwritten: dict[int, Any] = field(default_factory=dict)
    # For the same columns, the agent's own values before it replaced the world's.
    earlier: dict[int, Any] = field(default_factory=dict)
    # While the agent has the row deleted: what the row really held, and what `new` was.
    deleted: tuple[Row, Row] | None = None

    def found(self) -> Row | None:
        """The row as the agent found it: `old`, with the world's values that it replaced."""
        return None if self.old is None else with_cells(self.old, self.overwritten)

    def put_back(self) -> dict[int, Any]:
        """The columns to which the agent gave the world's value again, with its own before."""
        new = self.new
        return {
            at: self.earlier[at]
            for at, value in self.overwritten.items()
            if new is not None and _same(new[at], value)
        }

    def net(self) -> LogRecord | None:
        """The work as one record, or None if it left no trace."""
        old, new, last = self.old, self.new, self.last
        if old is not None and new is not None:
            # To reverse what the world had changed is a change.
            old = with_cells(
                old, {at: v for at, v in self.overwritten.items() if old[at] == new[at]}
            )
        if new is not None:
            new = with_cells(new, self.put_back())
        if same_row(old, new):
            return None
        return LogRecord(last.i, last.world, last._table, last._identity, old, new, last.actor)


class Ledger:
    """Takes every write in order, and keeps an `Entry` for each row that the agent wrote to.

    If the world deletes a row and its key is used again, that is another row with another entry.
    """

    def __init__(self, is_increment: IsIncrement | None = None) -> None:
        self.entries: list[Entry] = []
        # The entries that a later write can still change.
        self.open: dict[RowId, Entry] = {}
        self._is_increment = is_increment
        # Each row that the world wrote to, as it was at the start or as the world inserted it.
        self._first_seen: dict[RowId, Row] = {}
        # The columns in which the world wrote last.
        self._worlds_cells: dict[RowId, set[int]] = {}

    def add_worlds(self, record: LogRecord) -> None:
        """Note a write that is not the agent's."""
        row, old, new = row_id(record), record._old, record._new
        if old is not None and new is not None:
            self._first_seen.setdefault(row, old)
            self._worlds_cells.setdefault(row, set()).update(differing(old, new))
            return
        for known in (self.open, self._first_seen, self._worlds_cells):
            known.pop(row, None)
        if new is not None:
            self._first_seen[row] = new

    def add_agents(self, record: LogRecord) -> None:
        """Note a write that counts as the agent's."""
        row, old, new = row_id(record), record._old, record._new
        entry = self.open.get(row)
        if entry is None:
            start = None if old is None else self._first_seen.get(row, old)
            entry = self.open[row] = Entry(record, start, start)
            self.entries.append(entry)
        entry.last = record
        if old is None and entry.deleted is not None:
            # To delete a row and insert it again is to update it.
            (old, entry.new), entry.deleted = entry.deleted, None
        if old is not None and new is not None and entry.new is not None:
            entry.new = with_cells(entry.new, self._updated(entry, entry.new, old, new))
            return
        if old is not None and entry.old is not None and entry.new is not None:
            entry.deleted = old, entry.new
        else:
            entry.overwritten.clear()
            self._worlds_cells.pop(row, None)
        entry.new = new

    def _updated(self, entry: Entry, own_row: Row, old: Row, new: Row) -> dict[int, Any]:
        """The agent's own values for the cells that its last write changed from `old` to `new`."""
        record, put_back = entry.last, entry.put_back()
        cells, worlds = {}, self._worlds_cells.get(row_id(record), set())
        for at in differing(old, new):
            cells[at] = new[at]
            own: Any = put_back.get(at, own_row[at])
            if at not in worlds and at not in put_back:
                continue
            are_numbers = all(type(each) in (int, float) for each in (old[at], new[at], own))
            is_increment = self._is_increment
            if are_numbers and own != old[at] and is_increment and is_increment(record, at, own):
                cells[at] = _added(own, new[at] - old[at])
                # The cell holds the world's steps too, and its value is no longer a replacement.
                worlds.add(at)
                if at in put_back or _same(cells[at], entry.overwritten.get(at)):
                    del entry.overwritten[at]
            else:
                entry.overwritten[at], entry.earlier[at] = old[at], own
                worlds.discard(at)
        return cells

    def net(self) -> list[LogRecord]:
        """One record for each row that the agent's work left different."""
        return sort_records([net for net in map(Entry.net, self.entries) if net is not None])


def _added(value: float, step: float) -> float:
    # Rounding drops the error that subtracting floats leaves in the last digits.
    return value + step if type(value + step) is int else round(value + step, 9)
