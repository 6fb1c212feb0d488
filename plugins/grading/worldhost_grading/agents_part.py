"""Taking out of an episode what the world did by itself, before its rows are judged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import accumulate

from worldhost import LogRecord
from worldhost.scenarios import Expectation, Fired
from worldhost_grading.outcome import Change, Outcome, outcome_of
from worldhost_grading.rows import Allowance, Counted, Unchanged
from worldhost_grading.times import as_ms
from worldhost_grading.values import UUID, frozen


class AgentsPart:
    """Turns a whole `Outcome` into one that has only the agent's calls and changes.

    Two kinds of the world's writes stay in. One is what followed from work that no expectation
    judges, since an agent could otherwise do harm through a timer and then cover its tracks. The
    other is a row that an expectation names, written by a timer that the agent scheduled. An
    expectation that selects an actor also sees the rows that it names among that actor's events.
    """

    def __init__(self, expectations: Sequence[Expectation]) -> None:
        self._allowances = [each for each in expectations if isinstance(each, Allowance)]
        self._counted = [each for each in expectations if isinstance(each, Counted)]
        self._protected = [e for e in expectations if isinstance(e, Unchanged) and e.rows]

    def __call__(self, whole: Outcome) -> Outcome:
        attribution = whole.attribution
        if attribution is None:
            if whole.solve is None or whole.episode is not None:
                return whole
            # Nothing fired here, but something may have in the solution.
            part = outcome_of(whole)
            part.with_world, part.agents_part = whole, self
            return part
        happened, foreseen = attribution.caused(lambda record: self._allowed(record, whole))
        spare = self._foreseen_for_solution(whole) if happened or foreseen else Counter()
        also = [record for each in _beyond(happened, spare) for record in each.records]
        diff, log = attribution.agents_writes(also)
        named = self._named(whole, diff, also)
        if named:
            diff, log = attribution.agents_writes(also + named)
        calls = [call for call in whole.calls if call.event is None]
        part = outcome_of(whole, diff=diff, log=log, calls=calls, episode=whole.episode)
        # A message's place is counted in the calls that are left.
        own_before = [0, *accumulate(int(call.event is None) for call in whole.calls)]
        part.messages = [replace(m, after_calls=own_before[m.after_calls]) for m in whole.messages]
        part.with_world, part.agents_part, part.foreseen = whole, self, foreseen
        part.pending_harm = [
            (firing.name, change)
            for firing in _beyond(foreseen, spare)
            for change in map(Change, firing.records)
            if not self._is_asked_for(change, whole)
        ]
        return part

    def _allowed(self, record: LogRecord, outcome: Outcome) -> set[str]:
        change = Change(record)
        if any(each.fits(change, outcome) for each in self._counted):
            return set()
        return {column for each in self._allowances for column in each.covers(change, outcome)}

    def _is_asked_for(self, change: Change, outcome: Outcome) -> bool:
        if any(each.is_broken_by(change, outcome) for each in self._protected):
            return False
        fitting = [each for each in self._counted if each.fits(change, outcome)]
        if fitting:
            return all(each.count.high > 0 for each in fitting)
        allowed = {column for each in self._allowances for column in each.covers(change, outcome)}
        return allowed.issuperset(change.columns)

    def _foreseen_for_solution(self, whole: Outcome) -> Counter[Hashable]:
        """What the solution leaves pending. An agent that takes longer may see it happen."""
        solution = whole.solution if whole.episode is None else None
        return Counter(map(_gist, self(solution).foreseen if solution else ()))

    def _named(
        self, whole: Outcome, diff: Sequence[LogRecord], also: list[LogRecord]
    ) -> list[LogRecord]:
        """The writes to rows that an expectation asks for or forbids, and that `diff` lacks."""
        assert whole.attribution is not None
        firings = whole.attribution.firings
        scheduled = [
            record for each in firings if each.scheduled_by_agent for record in each.records
        ]
        # A hook does not say whose work it finishes, so its rows can only be asked for.
        hooks = [record for each in firings if each.kind == "on_advance" for record in each.records]
        wanted = [each for each in self._counted if each.count.low > 0]
        groups = [(scheduled, self._counted, self._protected), (hooks, wanted, [])]
        for actor in sorted({each.rows.actor for each in self._counted if each.rows.actor}):
            selecting = [each for each in self._counted if each.rows.actor == actor]
            groups.append((_worlds_writes_as(actor, whole), selecting, []))
        named = []
        for records, counted, protected in groups:
            if records and (counted or protected):

                def namings(rows: Sequence[LogRecord]) -> set[tuple[Hashable, Expectation]]:
                    return _namings(rows, counted, protected, whole)  # noqa: B023

                merged, _ = whole.attribution.agents_writes(also + records)
                rows = {row for row, _ in namings(merged) - namings(diff)}
                named += [record for record in records if _row(record) in rows]
        return named


def _worlds_writes_as(actor: str, whole: Outcome) -> list[LogRecord]:
    """What timers, events and the scenario's user wrote under the name `actor`."""
    return [
        record
        for record in whole.log
        if record.actor == actor and (record.i is None or whole.calls[record.i].event is not None)
    ]


def _row(record: LogRecord) -> Hashable:
    return record.world, record.table, frozen(record.key)


def _namings(
    diff: Sequence[LogRecord],
    counted: Sequence[Counted],
    protected: Sequence[Unchanged],
    outcome: Outcome,
) -> set[tuple[Hashable, Expectation]]:
    """Each changed row, with each expectation that it fits or breaks."""
    found: set[tuple[Hashable, Expectation]] = set()
    for record in diff:
        row, change = _row(record), Change(record)
        found.update((row, each) for each in counted if each.fits(change, outcome))
        found.update((row, each) for each in protected if each.is_broken_by(change, outcome))
    return found


def _beyond(firings: Sequence[Fired], spare: Counter[Hashable]) -> list[Fired]:
    """The firings that are unlike all of `spare`, or that come more often. It is used up."""
    left = []
    for firing in firings:
        gist = _gist(firing) if spare else None
        if spare[gist] > 0:
            spare[gist] -= 1
        else:
            left.append(firing)
    return left


def _gist(firing: Fired) -> Hashable:
    """What a firing wrote, apart from times and the keys of new rows, which may shift."""
    new_keys = {
        frozen(value)
        for each in firing.records
        if each.op == "insert"
        for value in each.key.values()
    }
    writes = []
    for change in map(Change, firing.records):
        values = tuple(
            (name, frozen(value))
            for name, value in change.new.items()
            if as_ms(value) is None
            and not UUID.fullmatch(str(value))
            and not (type(value) is int and name in change.key)
            # An update may count, or point at a new row.
            and not (change.old and name in change.columns and isinstance(value, int | float))
            and not (change.old and (name not in (*change.columns, *change.key)))
            and not (change.old and frozen(value) in new_keys and name not in change.key)
        )
        writes.append((change.place, change.op, values))
    return firing.name, frozenset(Counter(writes).items())
