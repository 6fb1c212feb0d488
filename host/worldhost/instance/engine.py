"""The one path of a call, and the blocks in which the harness writes."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from worldhost.errors import ArgumentError, CallTimeout, DbError, ToolError, UnknownTool, WorldBug
from worldhost.instance.caches import keep_cache
from worldhost.instance.calllog import INTERNAL_ERROR, CallRecord
from worldhost.instance.chains import Target, wrap
from worldhost.instance.context import Ctx, InstanceInfo
from worldhost.instance.gate import gate, here
from worldhost.jsontext import jsonable
from worldhost.store.capture import Step
from worldhost.store.records import sort_records
from worldhost.store.store import Store
from worldhost.world.argument_limits import Refused, admit
from worldhost.world.call import Call, Handler, Middleware
from worldhost.world.results import check_result

if TYPE_CHECKING:
    from worldhost.instance.world import World


class Attempt:
    """A served or replayed call: what the server may do to it, and what it learns from it."""

    # Given, the clock is set to it; afterwards it is what the call read.
    reading: int | None = None
    expired = False
    # Set to replay a call that timed out: it takes its number and its tick, and does not run.
    skip = False
    record: CallRecord | None = None
    refused: Refused | None = None


class Engine:
    def __init__(
        self,
        world: World,
        info: InstanceInfo,
        stores: Sequence[Store],
        states: Sequence[dict[str, Any]],
        outer: Sequence[Middleware],
    ) -> None:
        self.world = world
        self.info = info
        self.chains = world._chains()
        self.stores = stores
        self.activity = stores[0].activity
        self.contexts: list[Ctx[Any]] = [
            Ctx(self, index, store, states[index]) for index, store in enumerate(stores)
        ]
        self.outer = outer
        self.lock = threading.RLock()
        self.calls: list[CallRecord] = []
        # The steps that changed rows, in order.
        self.steps: list[Step] = []
        self.current_call: Call | None = None
        self.checked_result: Any = None
        self.destroyed = False
        self.has_cache = False
        self._open_steps: list[Step] = []
        self._attempt: Attempt | None = None
        self._wrapped: dict[Handler, Handler] = {}

    def check_usable(self) -> None:
        if self.destroyed:
            raise WorldBug("this instance was destroyed; make a new one")
        if self.world._sealed is not self.chains:
            chains = self.world._chains()
            if chains.shape != self.chains.shape:
                raise WorldBug(
                    f"world '{self.world.name}' gained a store after this instance was made; "
                    "call add_world before making instances, or make a new instance"
                )
            self.chains = chains

    def call(
        self, name: str, arguments: Any, hidden: bool = False, attempt: Attempt | None = None
    ) -> Any:
        if not self.activity.folder.ours:
            self.activity.check_process()
        past_gate, in_call = here.past_gate, here.in_call
        queued = gate.limit and not past_gate
        if queued:
            gate.enter()
        try:
            here.past_gate = here.in_call = True
            with self.lock:
                if self.world._sealed is not self.chains or self.destroyed:
                    self.check_usable()
                if not self.has_cache:
                    keep_cache(self)
                target = self.chains.surface.get(name) if type(name) is str else None
                if hidden or target is None:
                    target = self._other_target(name, hidden, target)
                return self._run(name, target, arguments, attempt)
        finally:
            here.past_gate, here.in_call = past_gate, in_call
            if queued:
                gate.leave()

    def _other_target(self, name: str, hidden: bool, offered: Target | None) -> Target:
        if hidden and type(name) is str and name in self.world.tools:
            return self.chains.own(self.chains.plan.nodes[0], self.world.tools[name])
        if offered is None:
            raise UnknownTool(name, self.chains.surface)
        return offered

    def _run(self, name: str, target: Target, arguments: Any, attempt: Attempt | None) -> Any:
        activity = self.activity
        if self.current_call is not None:
            raise WorldBug("a tool cannot call its own instance; call the function, or a handle")
        refused = None
        try:
            logged = admit(arguments, activity.limits)
        except Refused as refusal:
            refused, logged = refusal, refusal.shown
        record = CallRecord(len(self.calls), name, logged)
        if attempt is None:
            record.reading = activity.clock._hold(None, tick=True)
        else:
            self._start(attempt, record, refused)
        in_block = activity.step is not None
        tool, node, handler = target
        try:
            try:
                activity.step = record
                self.calls.append(record)
                self._open_steps.append(record)
                if attempt is not None and attempt.skip:
                    activity.cancelled = True
                    raise CallTimeout
                if refused is not None:
                    raise ArgumentError(name, [refused.violation])
                if self.outer:
                    handler = self._with_outer(handler)
                call = self.current_call = Call(name, arguments, tool, node.path, record)
                result = handler(self.contexts[0], call)
                if activity.veto is not None:
                    raise activity.veto
                if result is not self.checked_result:
                    check_result(result, name, activity.limits.result_bytes)
            finally:
                self.current_call = self.checked_result = None
                if attempt is not None:
                    self._stop(record)
            return result
        except BaseException as error:
            told = self._note_failure(record, error)
            if told is error:
                raise
            raise told from error
        finally:
            if in_block:
                self._open_step()
            else:
                try:
                    self._finish()
                except BaseException:
                    # Ctrl-C must not leave what was committed out of the log.
                    self._finish()
                    raise

    def _with_outer(self, inner: Handler) -> Handler:
        if inner not in self._wrapped:
            handler = inner
            for middleware in reversed(self.outer):
                handler = wrap(middleware, handler)
            self._wrapped[inner] = handler
        return self._wrapped[inner]

    def _start(self, attempt: Attempt, record: CallRecord, refused: Refused | None) -> None:
        with self.activity.commit_lock:
            if attempt.expired:
                raise CallTimeout
            attempt.reading = record.reading = self.activity.clock._hold(attempt.reading, tick=True)
            attempt.record, attempt.refused, self._attempt = record, refused, attempt
            self.activity.committed = False

    def _stop(self, record: CallRecord) -> None:
        activity = self.activity
        with activity.commit_lock:
            self._attempt = None
            cancelled, activity.cancelled = activity.cancelled, False
        if cancelled:
            # How far the tool drew from its streams is unknown, so a replay could not follow it.
            for store in self.stores:
                store.ids._restart(f"timeout {record.i}")
            activity.veto = CallTimeout(activity.committed)
            raise activity.veto

    def expire(self, attempt: Attempt) -> CallTimeout | None:
        """Stop `attempt` from any thread. None means that it had ended already."""
        with self.activity.commit_lock:
            if attempt.record is None:
                attempt.expired = True
                return CallTimeout()
            if self._attempt is not attempt:
                return None
            self.activity.cancelled = attempt.expired = True
            for store in self.stores:
                store.interrupt()
            return CallTimeout(self.activity.committed)

    def _note_failure(self, record: CallRecord, error: BaseException) -> BaseException:
        """Log a failure, and return the error that the caller should get."""
        if isinstance(error, SystemExit):
            error = WorldBug(f"tool '{record.tool}' raised SystemExit; raise a ToolError instead")
        elif isinstance(error, Exception) and not isinstance(error, ToolError):
            error = self.activity.veto or error
        elif isinstance(error, ToolError) and isinstance(self.activity.veto, WorldBug):
            error = self.activity.veto
        if isinstance(error, ToolError):
            try:
                check_result(
                    error.to_dict(), record.tool, self.activity.limits.result_bytes, "error"
                )
            except (WorldBug, ToolError) as worse:
                error = worse
        record.error = INTERNAL_ERROR
        if isinstance(error, ToolError):
            record.error, record._tool_error = error.message, jsonable(error.to_dict())
        return error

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

    def _open_step(self) -> None:
        self.activity.step = step = Step(None)
        self._open_steps.append(step)

    def _finish(self) -> None:
        """Log what the activity committed. If this is interrupted, it can run again."""
        activity = self.activity
        try:
            while activity.used:
                activity.used[-1].finish()
                del activity.used[-1]
            changed = []
            for step in self._open_steps:
                if step.records:
                    sort_records(step.records)
                    changed.append(step)
            self.steps += changed
            self._open_steps = []
        finally:
            activity.step = activity.veto = activity.clock._held = None
            activity.serial += 1

    @contextmanager
    def block(self, reading: int | None = None, *, logging: bool = True) -> Iterator[Ctx[Any]]:
        """One transaction per store, with no number and no tick."""
        self.activity.check_process()
        activity = self.activity
        with self.lock:
            self.check_usable()
            if self.current_call is not None:
                raise WorldBug("bulk() and advance() cannot run inside a call; use ctx.db")
            outermost = activity.step is None
            depths = [len(store.levels) for store in self.stores]
            past_gate, here.past_gate = here.past_gate, True
            try:
                if outermost:
                    activity.logging = logging
                    activity.clock._hold(reading)
                    self._open_step()
                for store in self.stores:
                    store.begin()
                yield self.contexts[0]
                self._commit_all(depths, outermost)
            finally:
                here.past_gate = past_gate
                try:
                    self._end_block(depths, outermost)
                except BaseException:
                    self._end_block(depths, outermost)
                    raise

    def _end_block(self, depths: list[int], outermost: bool) -> None:
        for store, depth in zip(self.stores, depths, strict=True):
            store.rollback_to(depth)
        if outermost:
            self._finish()
            self.activity.logging = True

    def _commit_all(self, depths: list[int], outermost: bool) -> None:
        for store, depth in zip(self.stores, depths, strict=True):
            if len(store.levels) != depth + 1:
                raise WorldBug("ctx.db.transaction() was left open; use it in a `with` block")
            if outermost and store.breaks_foreign_key():
                raise DbError(f"FOREIGN KEY constraint failed in store '{store.path}'")
            store.check_transaction()
        for store in self.stores:
            store.commit()
