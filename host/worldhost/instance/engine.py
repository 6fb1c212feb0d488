"""The one path of a call, from the gate to its middleware and back to the log."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from worldhost.errors import ArgumentError, CallTimeout, UnknownTool, WorldBug
from worldhost.instance import blocks
from worldhost.instance.caches import keep_cache
from worldhost.instance.calllog import CallRecord
from worldhost.instance.chains import Chains, Target, wrap
from worldhost.instance.context import Ctx, InstanceInfo
from worldhost.instance.delivery import Delivery
from worldhost.instance.gate import here
from worldhost.instance.supervised import SupervisedCall
from worldhost.store.capture import ChangeSet
from worldhost.store.log_space import LOG_FULL
from worldhost.store.records import sort_records
from worldhost.store.store import Store
from worldhost.world.argument_limits import Refused, admit_for_log, find_room
from worldhost.world.call import Call, Handler, Middleware
from worldhost.world.results import check_result
from worldhost.world.tool import Tool

if TYPE_CHECKING:
    from worldhost.instance.schedule import Schedule


class Sealable(Protocol):
    """What an engine needs of its `World`."""

    name: str
    _sealed: Any

    @property
    def tools(self) -> Mapping[str, Tool]: ...
    def _chains(self) -> Chains: ...


class Engine:
    """Runs the calls of one instance, one at a time, and keeps their log.

    `Instance` is its public face. Others read its fields, but only its own methods change them,
    together with its parts in `running.py` and `blocks.py`.
    """

    def __init__(
        self,
        world: Sealable,
        info: InstanceInfo,
        stores: Sequence[Store],
        states: Sequence[dict[str, Any]],
        outer: Sequence[Middleware],
        actor: str | None,
        forked_from: Engine | None = None,
    ) -> None:
        self._world = world
        self.info = info
        self.chains = world._chains()
        # One store and one context for each node of the plan, the root first.
        self.stores = stores
        self.contexts: list[Ctx[Any]] = [
            Ctx(self, index, store, states[index]) for index, store in enumerate(stores)
        ]
        self.activity = stores[0].activity
        # The `middleware` reset option, which runs outside the world's own chains.
        self.outer = outer
        # The `actor` reset option, who makes each call that names no other.
        self.actor = actor
        self.lock = threading.RLock()
        self.calls: list[CallRecord] = forked_from.calls.copy() if forked_from else []
        # The calls and blocks that changed rows, in order.
        self.change_sets: list[ChangeSet] = forked_from.change_sets.copy() if forked_from else []
        # None while there is no timer or event, and the clock was never moved.
        self.schedule: Schedule | None = None
        if forked_from and forked_from.schedule:
            self.schedule = forked_from.schedule.copy()
        # How many of `calls` were made by events.
        self.event_calls: int = forked_from.event_calls if forked_from else 0
        # How long the running call has asked to wait.
        self.wait_ms = 0
        self.current_call: Call | None = None
        self.destroyed = False
        # The change sets of the running call or block, whose rows have not been read yet.
        self._unfinished: list[ChangeSet] = []
        # The result that `run_tool` checked. If middleware returns another, that is checked too.
        self._checked_result: Any = None
        self._has_cache = False
        self._with_outer: dict[Handler, Handler] = {}

    def check_usable(self) -> None:
        """Raise if the instance cannot run. If its world has declared more, adopt the new plan."""
        if self.destroyed:
            raise WorldBug("this instance was destroyed; make a new one")
        if self._world._sealed is not self.chains:
            chains = self._world._chains()
            if chains.shape != self.chains.shape:
                raise WorldBug(
                    f"world '{self._world.name}' gained a store after this instance was made; "
                    "call add_world before making instances, or make a new instance"
                )
            self.chains = chains
            if chains.timers:
                self.need_schedule()

    def need_schedule(self, events: Sequence[Any] = (), start: int | None = None) -> Schedule:
        """The instance's schedule, which is made with `events` if it has none yet."""
        if self.schedule is None:
            from worldhost.instance.schedule import Schedule

            self.schedule = Schedule(events, self.activity.clock.ms() if start is None else start)
        return self.schedule

    def call(
        self,
        name: str,
        arguments: Any,
        hidden: bool = False,
        supervised: SupervisedCall | None = None,
        delivery: Delivery | None = None,
    ) -> Any:
        """Wait for the gate and for the instance's lock, find the tool, and run the call."""
        if not self.activity.folder.ours:
            self.activity.check_process()
        gate, past_gate, in_call = here.gate, here.past_gate, here.in_call
        uses_gate = gate.limit and not past_gate
        if uses_gate:
            gate.enter()
        try:
            here.past_gate = here.in_call = True
            with self.lock:
                if self._world._sealed is not self.chains or self.destroyed:
                    self.check_usable()
                if not self._has_cache:
                    self._has_cache = True
                    keep_cache(self)
                target = self.chains.surface.get(name) if type(name) is str else None
                if hidden and type(name) is str and name in self._world.tools:
                    target = self.chains.own(self.chains.plan.nodes[0], self._world.tools[name])
                elif hidden and type(name) is str and target is None:
                    target = self.chains.hidden(name)
                if target is None or target.tool.actors is not None:
                    target = self._if_permitted(name, target, delivery)
                if self.schedule is None or self.activity.changes is not None:
                    result = self._run(name, target, arguments, supervised, delivery)
                else:
                    run = partial(self._run, name, target, arguments, supervised, delivery)
                    result = self.schedule.around_call(self, run, supervised)
                if self.wait_ms:
                    self.need_schedule().finish_wait(self, supervised)
                return result
        finally:
            here.past_gate, here.in_call = past_gate, in_call
            if uses_gate:
                gate.leave()

    def _if_permitted(self, name: str, target: Target | None, delivery: Delivery | None) -> Target:
        """Raise `UnknownTool` if there is no such tool for the caller, and hint at no other's."""
        actor = (delivery and delivery.actor) or self.actor
        # A call that its transport has refused is logged, and never reaches the tool.
        is_refused = delivery is not None and delivery.refusal is not None
        if target is None or not (is_refused or target.tool.is_open_to(actor)):
            raise UnknownTool(name, self.chains.plan.routes_for(actor))
        return target

    def call_as_event(
        self,
        name: str,
        arguments: Any,
        actor: str,
        at: int,
        event: str,
        call: SupervisedCall | None = None,
    ) -> Any:
        """Make a scenario's call at the time `at`. The harness's own middleware is left out."""
        chains = self.chains
        target = chains.surface.get(name) or chains.hidden(name)
        if target is None:
            raise UnknownTool(name, chains.surface)
        return self._run(name, target, arguments, call, Delivery(actor, None, None), at, event)

    def wait_after_call(self, ms: int) -> None:
        """Move the clock on by `ms` once the running call has succeeded."""
        call = self.current_call
        if call is None or call.number is None or len(self._unfinished) != 1:
            raise WorldBug("only an agent's call can wait, not an event, a timer or bulk()")
        self.wait_ms += ms

    def _run(
        self,
        name: str,
        target: Target,
        arguments: Any,
        supervised: SupervisedCall | None,
        delivery: Delivery | None,
        reading: int | None = None,
        event: str | None = None,
    ) -> Any:
        """Number the call, hold the clock, run the middleware chain, and log what happened."""
        activity = self.activity
        if self.current_call is not None:
            raise WorldBug("a tool cannot call its own instance; call the function, or a handle")
        refused = None
        actor, refusal, size = delivery or (None, None, None)
        try:
            logged_arguments = admit_for_log(arguments, activity.limits, size)
            if activity.space.limit is not None:
                find_room(logged_arguments, activity.space)
        except Refused as error:
            refused, logged_arguments = error.with_traceback(None), error.shown
        record = CallRecord(len(self.calls), name, logged_arguments, actor or self.actor)
        self.wait_ms = 0
        if event is not None:
            record.event, record._number = event, None
            self.event_calls += 1
        elif self.event_calls:
            record._number = len(self.calls) - self.event_calls
        if supervised is None:
            record.reading = activity.clock._hold(reading, tick=True)
        else:
            record.reading = supervised.start(activity, record, refused)
        in_block = activity.changes is not None
        tool, node, handler = target
        try:
            try:
                activity.log_to(record)
                self.calls.append(record)
                self._unfinished.append(record)
                if supervised is not None and supervised.skip:
                    activity.cancel()
                    raise CallTimeout
                if refused is not None and refused.violation["type"] == LOG_FULL:
                    raise activity.space.full()
                if refused is not None:
                    raise ArgumentError(name, [refused.violation])
                if refusal is not None:
                    raise refusal
                if self.outer and event is None:
                    handler = self._inside_outer_middleware(handler)
                call = self.current_call = Call(name, arguments, tool, node.path, record)
                result = handler(self.contexts[0], call)
                if activity.veto is not None:
                    raise activity.veto
                if result is not self._checked_result:
                    check_result(result, name, activity.limits.result_bytes)
            finally:
                self.current_call = self._checked_result = None
                if supervised is not None:
                    supervised.stop(self.stores, record)
            return result
        except BaseException as error:
            for_caller = record._note_failure(error, activity)
            try:
                if for_caller is error:
                    raise
                raise for_caller from error
            finally:
                # Its traceback holds this frame. That cycle would keep the arguments in memory.
                del for_caller
        finally:
            if in_block:
                self._start_block_changes()
            else:
                try:
                    self._finish()
                except BaseException:
                    # Once more: a Ctrl-C must not leave committed rows out of the log.
                    self._finish()
                    raise

    def call_inside(self, index: int, wanted: Any, arguments: dict[str, Any]) -> Any:
        """A call through a handle: part of the running call, with no number of its own."""
        tool, node, handler = self.chains.below(index, wanted)
        outer_call = self.current_call
        record = None if outer_call is None else outer_call._record
        call = self.current_call = Call(tool.name, arguments, tool, node.path, record)
        try:
            return handler(self.contexts[node.index], call)
        finally:
            self.current_call = outer_call

    def _inside_outer_middleware(self, inner: Handler) -> Handler:
        if inner not in self._with_outer:
            handler = inner
            for middleware in reversed(self.outer):
                handler = wrap(middleware, handler)
            self._with_outer[inner] = handler
        return self._with_outer[inner]

    def _finish(self) -> None:
        """Log the rows that were committed. If this is interrupted, it can run again."""
        activity = self.activity
        try:
            if activity.used:
                activity.finish_stores()
            changed = []
            for changes in self._unfinished:
                if changes.records:
                    sort_records(changes.records)
                    changed.append(changes)
            self.change_sets += changed
            self._unfinished = []
        finally:
            activity.end()

    block = blocks.block

    def _start_block_changes(self, changes: ChangeSet | None = None) -> None:
        """Log what the block writes from here on under no call's number."""
        changes = changes or ChangeSet(None)
        self.activity.log_to(changes)
        self._unfinished.append(changes)

    def rename(self, instance_id: str) -> None:
        """Change the id that world code reads from `ctx.instance`."""
        self.info = dataclasses.replace(self.info, id=instance_id)
        for ctx in self.contexts:
            ctx.instance = self.info

    def release_cache(self) -> None:
        """Free SQLite's page caches, unless a call is running. Any thread may ask."""
        if not self.activity.folder.ours:
            return
        self._has_cache = False
        if self.lock.acquire(blocking=False):
            try:
                for store in self.stores:
                    if store.connection is not None:
                        store.connection.release_memory()
            finally:
                self.lock.release()

    def destroy(self) -> None:
        """Close the stores and delete their files. Hold `lock`. The logs stay readable."""
        if not self.destroyed:
            self.destroyed = True
            for store in self.stores:
                store.destroy()
            # Each context refers back to this engine. Without them, memory is freed at once.
            self.contexts = []
