"""`Attribution`: telling the agent's changes from the world's own, for a grader."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import apsw

from worldhost.errors import DbError, HostError
from worldhost.instance.calllog import CallRecord
from worldhost.instance.causes import Causes, judged_rows
from worldhost.instance.firing import Firing
from worldhost.instance.reenactment import Reenactment
from worldhost.store.capture import ChangeSet
from worldhost.store.ledger import Ledger, row_id, with_cells
from worldhost.store.records import LogRecord

if TYPE_CHECKING:
    from worldhost.instance.instance import Instance


class Attribution:
    """What `Evidence.attribution` is. It keeps an instance's logs, and not the instance."""

    def __init__(self, instance: Instance) -> None:
        engine, origin = instance._engine, instance._origin
        self.firings = instance.world_log()
        self._event_calls = {each.i for each in self.firings if each.kind == "event"}
        self._sets = list(engine.change_sets)
        self._world, self._start, self._now = origin.world, origin.start, instance.clock.ms()
        self._options = replace(origin.options, scenario=None, middleware=[])
        self._limits = engine.activity.limits
        own_calls = (call for call in engine.calls if call.event is None)
        self._numbers = {call.i: number for number, call in enumerate(own_calls)}
        # The answers of `_adds_to` so far. Each costs a run of a call or a firing.
        self._increments: dict[tuple[object, ...], bool] = {}

    def agents_writes(
        self, also: Iterable[LogRecord] = ()
    ) -> tuple[list[LogRecord], list[LogRecord]]:
        """The agent's net change and its log, counting the world's writes in `also` as its own."""
        ledger, log = self._ledger(also)
        return ledger.net(), log

    def _ledger(self, also: Iterable[LogRecord] = ()) -> tuple[Ledger, list[LogRecord]]:
        counted, log = set(map(id, also)), []
        with self._reenactment() as reenactment:
            earlier: list[LogRecord] = []

            def is_increment(record: LogRecord, at: int, own: Any) -> bool:
                if not isinstance(changes, CallRecord | Firing):
                    return False
                question = id(changes), row_id(record), at, own
                if question not in self._increments:
                    reenactment().apply(earlier)
                    earlier.clear()
                    self._increments[question] = _adds_to(reenactment(), changes, record, at, own)
                return self._increments[question]

            ledger = Ledger(is_increment)
            for changes in self._sets:
                for record in changes.records:
                    if self._is_the_worlds(changes) and id(record) not in counted:
                        ledger.add_worlds(record)
                    else:
                        log.append(self._renumbered(record))
                        ledger.add_agents(log[-1])
                earlier += changes.records
        return ledger, log

    def caused(
        self, allowed: Callable[[LogRecord], Collection[str]]
    ) -> tuple[list[Firing], list[Firing]]:
        """The firings that followed from work that the agent undid, or that is `allowed`.

        Returns those that happened, and those that still would.
        """
        final = Ledger()
        for changes in self._sets:
            for record in changes.records:
                (final.add_worlds if self._is_the_worlds(changes) else final.add_agents)(record)
        lasting = [entry.net() for entry in self._ledger()[0].entries]
        with self._reenactment() as reenactment:
            causes = Causes(reenactment, judged_rows(final, allowed), lasting)
            for changes in self._sets:
                if self._is_the_worlds(changes):
                    firing = changes if isinstance(changes, Firing) else None
                    causes.add_worlds(changes.records, firing)
                else:
                    causes.add_agents(changes.records)
            has_timers = bool(self._world._chains().timers)
            foreseen = causes.foresee(self._now) if has_timers else []
        return [each for each in self.firings if each in causes.caused], foreseen

    @contextmanager
    def _reenactment(self) -> Iterator[Callable[[], Reenactment]]:
        """A function that gives one `Reenactment`, which is made only if it is asked for."""
        with ExitStack() as stack:

            @cache
            def reenactment() -> Reenactment:
                made = self._world._create(self._options, self._start, self._limits)
                return Reenactment(stack.enter_context(made))

            yield reenactment
            # If the host failed during these runs, their results cannot be trusted.
            if (
                reenactment.cache_info().currsize
                and reenactment().instance._engine.activity.host_error
            ):
                raise HostError("the machine failed while the world's timers were run again")

    def _is_the_worlds(self, changes: ChangeSet) -> bool:
        """Whether a firing or an event made `changes`. The user's calls count as the agent's."""
        is_event = isinstance(changes, CallRecord) and changes.i in self._event_calls
        return is_event or isinstance(changes, Firing)

    def _renumbered(self, record: LogRecord) -> LogRecord:
        """`record`, with its call numbered among the agent's calls alone."""
        number = self._numbers.get(record.i)
        if number == record.i:
            return record
        rows = record._identity, record._old, record._new
        return LogRecord(number, record.world, record._table, *rows, record.actor)


def _adds_to(
    reenactment: Reenactment, writer: CallRecord | Firing, record: LogRecord, at: int, own: Any
) -> bool:
    """Run the writer again with `own` in the column, and see if it moves that value as far."""
    old, new, row = record._old, record._new, row_id(record)
    if old is None or new is None:
        return False
    # The writer may refuse `own`, as when it spends what the world paid in. Then a value next to
    # the real one tells as much.
    for start in (own, old[at] + 1, old[at] - 1):
        try:
            with reenactment.with_rows({row: with_cells(old, {at: start})}):
                again = [each._new for each in reenactment.run(writer) if row_id(each) == row]
        except (DbError, apsw.Error):
            continue
        if again:
            value = again[-1][at] if again[-1] else None
            return isinstance(value, int | float) and math.isclose(value - start, new[at] - old[at])
    return False
