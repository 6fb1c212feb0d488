"""Finding the firings that followed from work of the agent's which nothing else judges.

What the agent changed and left is judged as it stands, and its consequences need no second look.
The rest is "unjudged": what it later undid, and what the scenario allows. A firing is the agent's
doing if it goes differently when it is run again without the unjudged work.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

import apsw

from worldhost.clock import LATEST_MS
from worldhost.errors import DbError
from worldhost.instance.firing import Firing
from worldhost.instance.reenactment import Reenactment
from worldhost.instance.timer_rows import due_ms, due_of
from worldhost.instance.undone_work import differ_only_by_shifts, taken_back
from worldhost.sqltext import fold
from worldhost.store.ledger import Entry, Ledger, RowId, differing, row_id, with_cells
from worldhost.store.records import LogRecord, Row, same_row
from worldhost.world.plan import Node
from worldhost.world.timer import Timer

_Rows: TypeAlias = dict[RowId, Row | None]
# An agent can make any number of timers fire, so the firings that are run again are limited. The
# limit applies to each of three groups: those on the agent's rows, the others, and future ones.
_MOST_TRIED = 200
_LINKS_FORESEEN = 8


def judged_rows(final: Ledger, allowed: Callable[[LogRecord], Collection[str]]) -> list[Row | None]:
    """For each entry, its row with only the agent's judged work in it."""
    rows = []
    for entry in final.entries:
        net, found, row = entry.net(), entry.found(), entry.new
        names = allowed(net) if net is not None else ()
        if names and found is not None and row is not None:
            columns = entry.last._table.columns
            row = with_cells(row, {at: found[at] for at, c in enumerate(columns) if c in names})
        elif names:
            row = found
        rows.append(row)
    return rows


class Causes:
    """Walks through an episode's log. `caused` has the firings found so far.

    `judged` and `lasting` have an item for each of the agent's entries: its judged row, and its
    net change at the end.
    """

    def __init__(
        self,
        reenactment: Callable[[], Reenactment],
        judged: Sequence[Row | None],
        lasting: Sequence[LogRecord | None],
    ) -> None:
        self.caused: set[Firing] = set()
        self._open_reenactment, self._judged, self._lasting = reenactment, judged, lasting
        self._unapplied: list[LogRecord] = []
        self._agents = Ledger()
        # The entries that now differ from their judged rows, each with that row.
        self._unjudged: dict[Entry, Row | None] = {}
        self._numbers: dict[Entry, int] = {}
        # What the caused firings wrote. It is taken back along with the unjudged work.
        self._consequences = Ledger()
        self._tried: Counter[bool] = Counter()

    def add_agents(self, records: Sequence[LogRecord]) -> None:
        """Take the writes of one of the agent's calls."""
        self._unapplied += records
        for record in records:
            self._consequences.add_worlds(record)
            self._agents.add_agents(record)
            entry = self._agents.open[row_id(record)]
            judged = self._judged[self._numbers.setdefault(entry, len(self._numbers))]
            if same_row(entry.new, judged) or same_row(entry.new, entry.found()):
                self._unjudged.pop(entry, None)
            else:
                self._unjudged[entry] = judged

    def add_worlds(self, records: Sequence[LogRecord], firing: Firing | None) -> None:
        """Take the writes of a firing, or of an event, which its scenario alone causes."""
        is_caused = firing is not None and self._is_caused(firing)
        if firing is not None and is_caused:
            self.caused.add(firing)
        self._unapplied += records
        for record in records:
            if record._old is None or record._new is None:
                ended = self._agents.open.get(row_id(record))
                if ended is not None:
                    self._unjudged.pop(ended, None)
            self._agents.add_worlds(record)
            (self._consequences.add_agents if is_caused else self._consequences.add_worlds)(record)

    def foresee(self, now: int) -> list[Firing]:
        """Fire the pending rows that the unjudged work scheduled or edited, and their followers.

        A chain is followed for `_LINKS_FORESEEN` firings, since it may repeat for ever.
        """
        foreseen: list[Firing] = []
        seen: set[str] = set()
        timers = (
            self._reenactment().instance._engine.chains.timers if self._has_unjudged_work() else ()
        )
        for _ in range(_LINKS_FORESEEN):
            pending = [each for node, timer in timers for each in self._pending(node, timer, now)]
            pending = [each for each in pending if each._ids_key not in seen]
            seen.update(each._ids_key for each in pending)
            for firing in sorted(pending, key=lambda each: each.reading)[:_MOST_TRIED]:
                if self._depends_on_unjudged(firing):
                    firing.records = self._reenactment().run(firing)
                    foreseen.append(firing)
                    self._unapplied += firing.records
                    for record in firing.records:
                        self._consequences.add_agents(record)
            if not pending or len(foreseen) >= _MOST_TRIED:
                break
        return foreseen

    def _pending(self, node: Node, timer: Timer, now: int) -> list[Firing]:
        """A firing for each row of a timer's query that has to do with the unjudged work."""
        reenactment = self._reenactment()
        try:
            rows = reenactment.due_rows(node.index, timer)
            with reenactment.with_rows(self._without(as_judged=True)):
                anyway = set(map(repr, reenactment.due_rows(node.index, timer)))
        except (DbError, apsw.Error):
            return []
        edited = [each.last for each in self._unjudged if fold(each.last.table) in timer.names]
        found = []
        for row in rows:
            at = due_ms(due_of(row))
            if (
                at is not None
                and at <= LATEST_MS
                and (
                    repr(row) not in anyway
                    or any(each.key.items() <= row.items() for each in edited)
                )
            ):
                firing = Firing("timer", timer.name, max(at, now), row, node.path)
                firing._source, firing._ids_key = (node.index, timer), f"{timer.name} {row!r}"
                found.append(firing)
        return found

    def _has_unjudged_work(self) -> bool:
        return bool(self._unjudged or self._consequences.open)

    def _reenactment(self) -> Reenactment:
        reenactment = self._open_reenactment()
        reenactment.apply(self._unapplied)
        self._unapplied = []
        return reenactment

    def _is_caused(self, firing: Firing) -> bool:
        if firing._parent in self.caused:
            return True
        if not self._has_unjudged_work():
            return False
        touches_agents_rows = firing.scheduled_by_agent or any(
            self._agents.open.get(row_id(record)) in self._unjudged for record in firing.records
        )
        # The fallback, for a firing that cannot be run again or is past `_MOST_TRIED`.
        suspected = touches_agents_rows and firing._parent is None
        self._tried[touches_agents_rows] += 1
        if self._tried[touches_agents_rows] > _MOST_TRIED:
            return suspected
        depends = self._depends_on_unjudged(firing)
        return suspected if depends is None else depends

    def _depends_on_unjudged(self, firing: Firing) -> bool | None:
        """Whether the firing depends on the unjudged work. None if it cannot be run again."""
        try:
            return self._goes_differently(firing)
        except (DbError, apsw.Error):
            return None

    def _goes_differently(self, firing: Firing) -> bool | None:
        reenactment = self._reenactment()
        due = reenactment.due_rows(*firing._source) if firing.kind == "timer" else [firing.given]
        usual = reenactment.run(firing) if firing.given in due else []
        if not usual:
            return None
        # The agent may pass through a value between the starting one and the judged one. That is
        # not a cause if the firing goes the same way with either of those two.
        variants = [self._without(as_judged=True), self._without(as_judged=False)]
        return not any(
            self._goes_the_same(firing, rows, due, usual)
            for rows in variants[: 1 if variants[0] == variants[1] else 2]
        )

    def _goes_the_same(
        self, firing: Firing, rows: _Rows, due: list[dict[str, Any]], usual: list[LogRecord]
    ) -> bool:
        reenactment, row = self._reenactment(), firing.given
        if firing.kind == "timer":
            with reenactment.with_rows(rows):
                due_anyway = reenactment.due_rows(*firing._source)
            if row not in due_anyway:
                # The same row may be due at the same time, with another value in some column.
                others = [r for r in due_anyway if due_of(r) == due_of(row) and r not in due]
                if not others:
                    return False
                row = others[0]
        unshifted = self._without_shifts(rows, usual)
        with reenactment.with_rows(unshifted):
            if _effects(reenactment.run(firing, row)) != _effects(usual):
                return False
        undone: _Rows = {}
        for entry in self._unjudged:
            lasting, current = self._lasting[self._numbers[entry]], reenactment.rows
            undone |= taken_back(entry, lasting, current[row_id(entry.last)], usual)
        if not undone:
            return True
        with reenactment.with_rows(unshifted | undone):
            again = reenactment.run(firing, row)
        # A counter that was put back may give a key that is taken. That failure shows nothing.
        return not again or differ_only_by_shifts(usual, again)

    def _without(self, *, as_judged: bool) -> _Rows:
        """The rows that would differ without the unjudged work and its consequences.

        An unjudged value goes back to what the agent found, or with `as_judged` to what is judged.
        """
        now = self._reenactment().rows
        rows: _Rows = {}
        undone = [(entry, entry.found()) for entry in self._consequences.open.values()]
        for entry, target in [*undone, *self._unjudged.items()]:
            row = row_id(entry.last)
            current = rows.get(row, now[row])
            if current is None or entry.new is None or target is None:
                rows[row] = target
            elif as_judged or entry.old is not None:
                source = target if as_judged else entry.found() or target
                cells = {at: source[at] for at in differing(entry.new, target)}
                rows[row] = with_cells(current, cells)
            else:
                rows[row] = None
        return rows

    def _without_shifts(self, rows: _Rows, usual: list[LogRecord]) -> _Rows:
        """`rows`, without the differences that would only change new ids or counters."""
        now = self._reenactment().rows
        kept: _Rows = {}
        numbered = {row_id(record)[:2] for record in usual if record._old is None}
        updated = {row_id(r): differing(r._old, r._new) for r in usual if r._old and r._new}
        for row, values in rows.items():
            current = now[row]
            if values is not None and current is not None:
                kept[row] = with_cells(values, {at: current[at] for at in updated.get(row, ())})
            elif row[:2] not in numbered and row not in updated:
                kept[row] = values
        return kept


def _effects(records: list[LogRecord]) -> list[Any]:
    return [(row_id(record), record.after) for record in records]
