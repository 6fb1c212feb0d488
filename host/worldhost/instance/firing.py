"""`Firing`: one thing that the world did by itself, and running a timer or a hook as one."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Literal

from worldhost.clock import Clock
from worldhost.errors import CallTimeout, ToolError
from worldhost.instance.calllog import INTERNAL_ERROR
from worldhost.instance.firing_deadline import FiringDeadline
from worldhost.jsontext import jsonable
from worldhost.names import ROOT, WORLD
from worldhost.store.capture import ChangeSet

if TYPE_CHECKING:
    from worldhost.instance.engine import Engine

log = logging.getLogger("worldhost")
# The key that tells a replay where a firing was stopped.
STOPPED = "stopped_after_commits"


class Firing(ChangeSet):
    """One entry of `Instance.world_log()`: something that happened, and no agent did.

    Attributes:
        kind: "timer", "event", or "on_advance" for those hooks.
        name: The timer's function, or the event's name or else its tool.
        world: The path of the world that declares it.
        actor: The event's actor, or else "world".
        reading: What the clock read, in milliseconds since 1970.
        given: The timer's row, or the event's `{tool, arguments}`.
        i: An event's number in the call log, or else None.
        records: The rows that it changed.
        scheduled_by_agent: Whether the timer's row, or the first of its chain, became due through
            the agent's call.
        error: `{code, message, details}` if it failed or was stopped, or else None.
    """

    __slots__ = (
        "_ids_key",
        "_parent",
        "_source",
        "_stopped",
        "error",
        "given",
        "kind",
        "name",
        "reading",
        "scheduled_by_agent",
        "world",
    )

    def __init__(
        self,
        kind: Literal["timer", "event", "on_advance"],
        name: str,
        reading: int,
        given: dict[str, Any],
        world: str = ROOT,
    ) -> None:
        super().__init__(None)
        self.actor = WORLD
        self.kind = kind
        self.name = name
        self.reading = reading
        self.given = given
        self.world = world
        self.error: dict[str, Any] | None = None
        self.scheduled_by_agent = False
        # The firing that scheduled this one.
        self._parent: Firing | None = None
        # What it takes to run it again in an experiment: its timer, and the seed of its ids.
        self._source: Any = None
        self._ids_key = ""
        # If its deadline stopped it: how many commits it had made by then.
        self._stopped: int | None = None

    def to_dict(self) -> dict[str, Any]:
        """`{kind, name, world, actor, clock, given, error, changes}`, as JSON data."""
        stopped = {} if self._stopped is None else {STOPPED: self._stopped}
        return {
            "kind": self.kind,
            "name": self.name,
            "world": self.world,
            "actor": self.actor,
            "clock": self.reading,
            "given": jsonable(self.given),
            "error": self.error,
            "changes": [record.to_dict() for record in self.records],
            **stopped,
        }

    def _fail(self, error: BaseException) -> None:
        """Note a failure. A crash is logged as a tool's is, and only the log's id is kept."""
        if isinstance(error, ToolError):
            self.error = jsonable(error.to_dict())
            log.info("%s '%s' failed: %s", self.kind, self.name, error)
            return
        error_id = os.urandom(6).hex()
        log.error("internal error %s in %s '%s'", error_id, self.kind, self.name, exc_info=error)
        message = f"{INTERNAL_ERROR} (id {error_id})"
        self.error = {"code": "internal_error", "message": message, "details": {"id": error_id}}

    def _time_out(self, commits: int) -> CallTimeout:
        """Note that its deadline stopped it, and return the error that it fails with."""
        self._stopped = commits
        log.error("%s '%s' was stopped: it ran past limits.call_seconds", self.kind, self.name)
        return CallTimeout(commits > 0)

    def _stop(self, reason: str) -> None:
        """Note that the host stopped this timer."""
        message = f"timer '{self.name}' was stopped: {reason}"
        log.error("%s", message)
        self.error = ToolError("timer_stopped", message).to_dict()

    def __repr__(self) -> str:
        return f"Firing({', '.join(f'{k}={v!r}' for k, v in self.to_dict().items())})"


@contextmanager
def own_ids(engine: Engine, key: str) -> Iterator[None]:
    """Draw ids from streams named by `key`, so that the world and the agent never shift each
    other's."""
    with ExitStack() as stack:
        for store in engine.stores:
            stack.enter_context(store.ids._apart(key))
        yield


def run_firing(engine: Engine, firing: Firing, work: Callable[[], object]) -> None:
    """Run `work` in a transaction of its own, at the firing's time. If it raises, it is undone."""
    schedule, deadline = engine.schedule, FiringDeadline(engine.stores)
    recorded_stops = None if schedule is None else schedule.recorded_stops
    if schedule is not None and len(schedule.log) in (recorded_stops or ()):
        raise firing._time_out(0)
    with engine.block(firing.reading, changes=firing):
        try:
            if recorded_stops is None:
                deadline.run(work)
            else:
                work()
        except Exception as error:
            if deadline.has_passed:
                raise firing._time_out(0) from None
            # A veto is the cause, and whatever the world raised after it only a symptom.
            veto = engine.activity.veto
            if veto is None or veto is error:
                raise
            raise veto from error


def run_advance_hooks(engine: Engine, since: int, until: int) -> None:
    """Call each world's `on_advance` hooks, in a block that is open already."""
    for node in engine.chains.plan.startup_order:
        for hook in node.world._advance:
            hook(engine.contexts[node.index], Clock(since).now(), Clock(until).now())
