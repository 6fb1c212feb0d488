"""The events of an instance's scenario: which still wait for a call, and when the rest are due."""

from __future__ import annotations

import bisect
import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from worldhost.clock import span_ms
from worldhost.errors import ArgumentError, CallTimeout, WorldBug, did_you_mean
from worldhost.instance.calllog import CallRecord
from worldhost.instance.firing import Firing, own_ids
from worldhost.instance.firing_deadline import FiringDeadline
from worldhost.instance.supervised import SupervisedCall
from worldhost.names import WORLD
from worldhost.scenario.event import Event, Trigger
from worldhost.scenario.evidence import Evidence
from worldhost.scenario.solution import _fill
from worldhost.store.progress import Progress
from worldhost.world.plan import Plan

if TYPE_CHECKING:
    from worldhost.instance.engine import Engine


class _DueEvent(NamedTuple):
    at: int
    # Its place in the scenario, which orders the events of one instant.
    number: int
    # `{arguments, result}` of the call that set it off.
    call: dict[str, Any] | None


def check_events(events: Sequence[Event], plan: Plan) -> None:
    """Raise `WorldBug` for an event whose tool the world lacks, or whose arguments do not fit."""
    routes = plan.hidden_routes() | dict(plan.routes)
    for event in events:
        for name in (event.tool, event._awaited_tool):
            if name is not None and name not in routes:
                raise WorldBug(
                    f"an event of the scenario names the tool '{name}', which the world does not "
                    f"have.{did_you_mean(name, routes)}"
                )
        references: list[object] = []
        arguments = _fill(event.arguments, references.append)
        route = routes[event.tool]
        # The world itself may call any tool.
        if event.actor != WORLD and not route.tool.is_open_to(event.actor):
            raise WorldBug(
                f"an event of the scenario has '{event.actor}' call '{event.tool}', which is "
                "limited to other actors; give the event one of those"
            )
        try:
            route.tool.validate(arguments)
        except ArgumentError as error:
            # Middleware may mend arguments, and a reference has no value yet.
            wrong_names = any(v["type"] in ("missing", "extra_forbidden") for v in error.violations)
            if not route.chain and (wrong_names or not references):
                raise WorldBug(f"an event of the scenario has {error.message}") from None


def _call(engine: Engine, firing: Firing, tool: str, arguments: Any, actor: str) -> None:
    """Make an event's call within a deadline; or in a replay, up to where that stopped it."""
    schedule, call = engine.schedule, SupervisedCall()
    assert schedule is not None
    call.reading, call.progress = firing.reading, Progress()
    make = partial(engine.call_as_event, tool, arguments, actor, call.reading, firing.name, call)
    if schedule.recorded_stops is None:
        deadline = FiringDeadline(engine.stores)
        try:
            deadline.run(make)
        except CallTimeout:
            if deadline.has_passed and call.expired:
                raise firing._time_out(call.progress.commits) from None
            # If it was late only after its call had ended, that call stands.
            if not deadline.has_passed or call.record is None or call.record.error:
                raise
    elif (commits := schedule.recorded_stops.get(len(schedule.log))) is None:
        make()
    else:
        call.skip, call.progress.recorded_commits = commits == 0, commits
        with suppress(CallTimeout):
            make()
        raise firing._time_out(commits)


class EventQueue:
    """Each event is first `awaiting` a call if it has `on`, then `due`, and then gone."""

    def __init__(self, events: Sequence[Event], start: int) -> None:
        self.events = events
        self.awaiting = [number for number, event in enumerate(events) if event.on is not None]
        self.due = sorted(
            _DueEvent(start + span_ms(event.after, "after"), number, None)
            for number, event in enumerate(events)
            if event.on is None
        )

    def copy(self) -> EventQueue:
        twin = copy.copy(self)
        twin.awaiting, twin.due = self.awaiting.copy(), self.due.copy()
        return twin

    def note_call(
        self, call: CallRecord, result: Any, gather: Callable[[], Evidence]
    ) -> list[Firing]:
        """Start the countdown of each event that waits for `call`. Returns the failures to log."""
        failures = []
        for number in list(self.awaiting):
            event = self.events[number]
            if event._awaited_tool != call.tool:
                continue
            try:
                if isinstance(event.on, Trigger):
                    fits = event.on.is_set_off_by(call, gather())
                else:
                    fits = call.error is None
                if fits:
                    made = {"arguments": call.arguments, "result": copy.deepcopy(result)}
                    at = call.reading + span_ms(event.after, "after")
                    self.awaiting.remove(number)
                    bisect.insort(self.due, _DueEvent(at, number, made))
            except (Exception, SystemExit) as error:
                # The author's matcher failed. That must not fail the agent's call.
                failures.append(Firing("event", event.name or event.tool, call.reading, {}))
                failures[-1]._fail(error)
        return failures

    def fire_first(self, engine: Engine) -> Firing:
        """Make the call of the event that is due first."""
        at, number, call = self.due.pop(0)
        event = self.events[number]
        firing = Firing("event", event.name or event.tool, at, {"tool": event.tool})
        actor = firing.actor = event.actor or WORLD
        position = len(engine.calls)
        try:
            arguments = _fill(event.arguments, lambda result: result.read({"call": call}))
            firing.given["arguments"] = copy.deepcopy(arguments)
            with own_ids(engine, f"event {number}"):
                _call(engine, firing, event.tool, arguments, actor)
        except Exception as error:
            firing._fail(error)
        if len(engine.calls) > position:
            firing.i, firing.records = position, engine.calls[position].records
        return firing
