"""`Schedule`: fires an instance's timers and events in order of time, and moves its clock."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakMethod

import apsw

from worldhost.errors import CallTimeout, DbError, WorldBug
from worldhost.instance.event_queue import EventQueue
from worldhost.instance.firing import Firing, own_ids, run_advance_hooks, run_firing
from worldhost.instance.supervised import SupervisedCall
from worldhost.instance.timer_probe import probe_for
from worldhost.instance.timer_rows import TimerRows, check_query, due_of
from worldhost.scenario.event import Event
from worldhost.scenario.evidence import Evidence
from worldhost.store.records import LogRecord, Row

if TYPE_CHECKING:
    from worldhost.instance.chains import Chains
    from worldhost.instance.engine import Engine

# A catch-up is one pass that fires all that is due by some time. A link is a firing that an earlier
# one in the same catch-up scheduled, and that schedules another. Only a chain of links can go on
# for ever, so links are limited, for each timer in each catch-up.
_MOST_LINKS_AT_ONE_INSTANT = 1000
# Each link costs `_LINK_COST`, and 1 for each row that the timer's query then gives.
_LINK_BUDGET = 2_000_000
_LINK_COST = 100
# With fewer rows than this, running the whole query again is as quick as probing it.
_MANY_ROWS = 32


class Schedule:
    """What is still to happen in one instance, and the `log` of what has happened.

    An instance has one only if it has timers or events, or once its clock has been moved. Use it
    with the engine's lock held, between calls.
    """

    def __init__(self, events: Sequence[Event] = (), start: int = 0) -> None:
        self.log: list[Firing] = []
        self.events = EventQueue(events, start)
        self.timers: list[TimerRows] = []
        # Gives the evidence that an event's `on` is matched with. The instance sets it.
        self.gather: WeakMethod[Callable[[], Evidence]] | None = None
        # In a replay: the commits of each firing that its deadline stopped, by its place in `log`.
        self.recorded_stops: dict[int, int] | None = None
        self._start = start
        self._chains: Chains | None = None
        # The time up to which everything has fired. What is scheduled later cannot fire earlier.
        self._now: int | None = None
        self._catch_ups = 0
        self.advances = 0
        # How many of the engine's change sets the timers have been told about.
        self._sets_seen = 0
        # How often each timer has fired on each row, which gives each firing its own ids.
        self._times_fired: Counter[str] = Counter()

    def copy(self) -> Schedule:
        """A schedule for a fork."""
        twin = copy.copy(self)
        twin.log, twin.events = self.log.copy(), self.events.copy()
        twin.timers = [rows.copy() for rows in self.timers]
        twin._times_fired = self._times_fired.copy()
        return twin

    def adopt_timers(self, engine: Engine) -> None:
        """Take up the timers that the worlds declare. Raises `WorldBug` for a bad query."""
        chains = engine.chains
        for node, timer in chains.timers if not chains.timers_are_checked else ():
            with engine.block(commit=False):
                check_query(timer, engine.contexts[node.index].db)
        chains.timers_are_checked = True
        known = {(rows.index, rows.timer): rows for rows in self.timers}
        self.timers = [
            known.get((node.index, timer)) or TimerRows(node.index, node.path, timer)
            for node, timer in chains.timers
        ]
        self._chains = chains

    def around_call(
        self, engine: Engine, run: Callable[[int], Any], supervised: SupervisedCall | None
    ) -> Any:
        """Take a call's reading, fire what is due, `run(reading)`, and tell the events of it."""
        if supervised is not None and supervised.expired:
            raise CallTimeout
        clock, logged = engine.activity.clock, len(self.log)
        reading = clock._hold(None if supervised is None else supervised.reading, tick=True)
        try:
            self.catch_up(engine, reading)
        finally:
            clock._set(reading)
            if supervised is not None:
                supervised.reading, supervised.fired_before = reading, tuple(self.log[logged:])
        position, result = len(engine.calls), None
        try:
            result = run(reading)
        finally:
            if self.events.awaiting and len(engine.calls) > position:
                gather = None if self.gather is None else self.gather()
                assert gather is not None
                failures = self.events.note_call(engine.calls[position], result, gather)
                self.log += failures
                if supervised is not None:
                    supervised.fired_after += tuple(failures)
        return result

    def finish_wait(self, engine: Engine, supervised: SupervisedCall | None) -> None:
        """Move the clock on by as much as the call that has just ended asked to wait."""
        since, logged = engine.calls[-1].reading, len(self.log)
        try:
            if supervised is None or not supervised.skips_wait:
                self.advance(engine, since, since + engine.wait_ms, for_agent=True)
        finally:
            if supervised is not None:
                self._end_wait(engine, supervised, since, self.log[logged:])

    def _end_wait(
        self, engine: Engine, call: SupervisedCall, since: int, fired: list[Firing]
    ) -> None:
        if call.expired:
            # The call was answered `timeout`, so a replay stops it and then repeats the wait.
            call.late_wait = since, engine.activity.clock.ms() - since
            assert call.record is not None
            for store in engine.stores:
                store.ids._restart(f"timeout {call.record.i}")
        call.fired_after += tuple(fired)

    def catch_up(self, engine: Engine, until: int) -> None:
        """Fire everything that is due by `until`, each at its own time."""
        if self._chains is not engine.chains:
            self.adopt_timers(engine)
        self._catch_ups += 1
        links: Counter[Any] = Counter()
        self.read_timers(engine, 0, self._now is not None)
        while True:
            # At one instant, timers fire in the order of their declaration, and then events.
            first, at = None, until + 1
            for rows in self.timers:
                if rows.first is not None and rows.first[0] < at:
                    first, at = rows, rows.first[0]
            events = self.events.due
            if events and events[0].at < at:
                self._now = events[0].at
                self.log.append(self.events.fire_first(engine))
                self.read_timers(engine, self._catch_ups, self.log[-1])
            elif first is not None and first.is_order_unknown:
                first.version = -1
                self.read_timers(engine, self._catch_ups, False)
            elif first is not None and first.first is not None:
                self.fire(engine, first, first.first[1], links)
            else:
                break
        self._now = until

    def fire(self, engine: Engine, rows: TimerRows, key: Any, links: Counter[Any]) -> None:
        """Run a timer on one row, and stop it if it would never end."""
        due, timer = rows.rows[key], rows.timer
        assert due.at is not None
        self._now = due.at
        firing = Firing("timer", timer.name, due.at, due.row, rows.path)
        if isinstance(due.cause, Firing):
            firing._parent, firing.scheduled_by_agent = due.cause, due.cause.scheduled_by_agent
        else:
            firing.scheduled_by_agent = due.cause
        identity = f"{rows.path} {timer.name} {key!r}"
        self._times_fired[identity] += 1
        firing._source = rows.index, timer
        firing._ids_key = f"{identity} {self._times_fired[identity]}"
        try:
            with own_ids(engine, firing._ids_key):
                ctx = engine.contexts[rows.index]
                run_firing(engine, firing, partial(timer.fn, ctx, dict(due.row)))
        except (Exception, SystemExit) as error:
            firing._fail(error)
        finally:
            self.log.append(firing)
        if firing.error is not None:
            rows.hold_back([key], "failed")
            return
        added = self.read_timers(engine, self._catch_ups, firing)
        if key in rows.rows:
            rows.hold_back([key], "stopped")
            firing._stop("its row is still due after it ran; update or delete the row")
        if added and due.scheduled_in == self._catch_ups:
            links[rows, due.at] += 1
            links[rows] += _LINK_COST + sum(len(each.rows) for each in added)
            if links[rows, due.at] >= _MOST_LINKS_AT_ONE_INSTANT or links[rows] >= _LINK_BUDGET:
                for each in {rows, *added}:
                    recent = [k for k, v in each.rows.items() if v.scheduled_in == self._catch_ups]
                    each.hold_back(recent, "stopped")
                firing._stop("it never stops scheduling; end the chain, or space it out")

    def read_timers(
        self, engine: Engine, scheduled_in: int, cause: Firing | bool
    ) -> list[TimerRows]:
        """Run the query of each timer whose store has changed. Returns those with new rows."""
        grown = []
        for rows in self.timers:
            version = engine.stores[rows.index].version
            if rows.version == version:
                continue
            recent = engine.change_sets[self._sets_seen :]
            records = [r for changes in recent for r in changes.records if r.world == rows.path]
            rows.forget_failures(records)
            some = self._probe(engine, rows, records) if isinstance(cause, Firing) else None
            if some is not None and isinstance(cause, Firing):
                added = rows.replace_some(some, self._now, scheduled_in, cause)
            else:
                added = rows.replace(self._query(engine, rows), self._now, scheduled_in, cause)
            rows.version = version
            for key in added:
                row = rows.rows[key].row
                if rows.rows[key].at is None:
                    self._report(engine, rows, row)._stop(
                        f"due is {due_of(row)!r:.80} in one row, which will not fire; "
                        "store ISO 8601 text or Unix seconds"
                    )
            if added:
                grown.append(rows)
        self._sets_seen = len(engine.change_sets)
        return grown

    def _probe(
        self, engine: Engine, rows: TimerRows, records: list[LogRecord]
    ) -> dict[Row, list[dict[str, Any]]] | None:
        """The query's rows for each table row in `records`, or None if it must run whole."""
        if len(rows.rows) < _MANY_ROWS or rows.version < 0 or (rows.is_probed and not rows.probe):
            return None
        try:
            with engine.block(commit=False):
                if not rows.is_probed:
                    rows.is_probed = True
                    rows.probe = probe_for(rows.timer, engine.stores[rows.index])
                probe, db = rows.probe, engine.contexts[rows.index].db
                keys = None if probe is None else probe.keys_changed(records)
                if probe is None or keys is None or len(keys) * _MANY_ROWS > len(rows.rows):
                    return None
                return {key: db.rows(probe.sql, *key) for key in keys}
        except (DbError, apsw.Error):
            # The whole query will fail too, and that is reported.
            return None

    def _query(self, engine: Engine, rows: TimerRows) -> list[dict[str, Any]]:
        try:
            with engine.block(commit=False):
                found = engine.contexts[rows.index].db.rows(rows.timer.sql)
        except Exception as error:
            # The agent may have stored a value on which the query fails.
            if not rows.is_broken:
                self._report(engine, rows, {})._fail(WorldBug(f"its query failed: {error}"))
            rows.is_broken = True
            return []
        rows.is_broken = False
        return found

    def _report(self, engine: Engine, rows: TimerRows, row: dict[str, Any]) -> Firing:
        """Log a problem of a timer that did not run."""
        reading = self._start if self._now is None else self._now
        self.log.append(Firing("timer", rows.timer.name, reading, row, rows.path))
        return self.log[-1]

    def advance(self, engine: Engine, since: int, until: int, *, for_agent: bool) -> None:
        """Move the clock from `since` to `until`: fire what is due, then the `on_advance` hooks.

        If a hook raises, the clock stops at the last firing and the error is raised. In an agent's
        wait it is logged instead, and the clock moves on.
        """
        clock, logged = engine.activity.clock, len(self.log)
        reached = since
        self.advances += 1
        try:
            self.catch_up(engine, until)
            reached = max([since, *(each.reading for each in self.log[logged:])])
            if any(node.world._advance for node in engine.chains.plan.nodes):
                self._run_hooks(engine, since, until, for_agent)
            reached = until
        finally:
            self._now = reached
            clock._move(reached - since)
            clock._set(reached)

    def _run_hooks(self, engine: Engine, since: int, until: int, for_agent: bool) -> None:
        firing = Firing("on_advance", "on_advance", until, {"since": since})
        try:
            run_firing(engine, firing, partial(run_advance_hooks, engine, since, until))
        except (Exception, SystemExit) as error:
            if not for_agent:
                raise
            firing._fail(error)
        finally:
            if firing.records or firing.error:
                self.log.append(firing)
        self._now = until
        self.read_timers(engine, 0, firing)
