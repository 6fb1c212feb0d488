"""What can be read of an instance: how it started, its logs and its rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Any,
    NamedTuple,
)

from worldhost.clock import Clock, to_iso
from worldhost.errors import WorldBug
from worldhost.instance.calllog import CallRecord
from worldhost.instance.engine import Engine
from worldhost.instance.firing import Firing
from worldhost.instance.gate import here
from worldhost.instance.options import Options
from worldhost.instance.state import NodeReport
from worldhost.limits import Limits
from worldhost.names import RESET_OPTIONS
from worldhost.store.db import Db
from worldhost.store.fixtures import Fixture
from worldhost.store.records import LogRecord, net_change
from worldhost.store.view import ReadOnlyDb

if TYPE_CHECKING:
    from worldhost.instance.world import World
    from worldhost.scenario.scenario import Scenario


class Origin(NamedTuple):
    """All that an instance started from."""

    world: World
    options: Options
    fixture: Fixture | None
    # When the clock started, in milliseconds since 1970.
    start: int


class Readable:
    """The half of `Instance` that only reads."""

    def __init__(self, engine: Engine, origin: Origin) -> None:
        self._engine = engine
        self._origin = origin
        self._view: ReadOnlyDb | None = None

    @property
    def id(self) -> str:
        """A unique id. World code reads it as `ctx.instance.id`."""
        return self._engine.info.id

    @property
    def world(self) -> World:
        """The world that this is an instance of."""
        return self._origin.world

    @property
    def fixture(self) -> str | None:
        """The id of the fixture that it started from, or None for the bare schema."""
        return self._engine.info.fixture

    @property
    def clock(self) -> Clock:
        """The instance's clock. Move it with `advance`."""
        return self._engine.activity.clock

    @property
    def warnings(self) -> list[str]:
        """What the `middleware` option has amiss, such as a fault for a tool that is not there."""
        return self.world.plan().warnings(self._engine.outer)

    @property
    def scenario(self) -> Scenario | None:
        """The scenario that it was started with, which `grade` scores."""
        return self._origin.options.scenario

    @property
    def options(self) -> dict[str, Any]:
        """The reset options in force. `now` is when the clock started; `actor` only if named."""
        options = {name: getattr(self._origin.options, name) for name in RESET_OPTIONS}
        if options["actor"] is None:
            del options["actor"]
        return options | {"now": None if self.clock.mode == "wall" else to_iso(self._origin.start)}

    @property
    def actor(self) -> str | None:
        """Who the agent is: the `actor` reset option, or None."""
        return self._engine.actor

    @property
    def limits(self) -> Limits:
        """The limits that this instance runs under."""
        return self._engine.activity.limits

    @property
    def call_count(self) -> int:
        """How many calls it has had, failed ones included."""
        return len(self._engine.calls)

    def tools(self, actor: str | None = None) -> list[dict[str, Any]]:
        """What the agent sees, or else `actor`: `[{name, description, input_schema}]`."""
        with self._exclusive():
            return self.world.list_tools_for(actor or self.actor)

    def change_log(self) -> list[LogRecord]:
        """One record for each row that each call changed, in order. It works after `destroy()`."""
        self._engine.activity.check_process()
        with self._engine.lock:
            return [record for changes in self._engine.change_sets for record in changes.records]

    def diff(self) -> list[LogRecord]:
        """One record for each row that is now different from how it started."""
        return net_change(self.change_log())

    def call_log(self) -> list[CallRecord]:
        """One record for each call, failed ones included, in order. It works after `destroy()`."""
        self._engine.activity.check_process()
        with self._engine.lock:
            return list(self._engine.calls)

    def world_log(self) -> list[Firing]:
        """One record for each timer, event or `on_advance` that has fired, in order."""
        self._engine.activity.check_process()
        with self._engine.lock:
            return list(self._engine.schedule.log) if self._engine.schedule else []

    def composition(self) -> list[NodeReport]:
        """A report on each of the instance's stores, the root's first."""
        fixture = self._origin.fixture
        frozen = {node.path: node.world_version for node in fixture.nodes} if fixture else {}
        return [
            NodeReport(
                node.path,
                node.world.name,
                node.world.version,
                node.scope,
                node.aliases,
                node.world.schema_hash,
                None if frozen.get(node.path) == node.world.version else frozen.get(node.path),
            )
            for node in self._engine.chains.plan.nodes
        ]

    def inspect(self) -> Db:
        """A read-only `Db` over what is committed, which stays current.

        An added world's tables are under its path, with `/` written as `__`, as in `chat.messages`.
        """
        with self._exclusive():
            if self._view is None:
                self._view = ReadOnlyDb(self._engine.stores, self._exclusive)
            return self._view

    @property
    def state_path(self) -> Path:
        """The root's database file, for other programs to read. It stays current."""
        with self._at_rest("state_path"):
            return Path(self._engine.stores[0].own_file())

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Keep calls on other threads out until the block ends."""
        self._engine.activity.check_process()
        with self._engine.lock:
            self._engine.check_usable()
            # A call made in the block must skip the gate, or it could deadlock: the calls that
            # fill the gate may all be waiting for this lock.
            past_gate, here.past_gate = here.past_gate, True
            try:
                yield
            finally:
                here.past_gate = past_gate

    @contextmanager
    def _at_rest(self, what: str) -> Iterator[None]:
        """Like `_exclusive`, for what cannot be done from inside a call or a `bulk()` block."""
        with self._exclusive():
            if self._engine.activity.changes is not None:
                raise WorldBug(f"{what} cannot run inside a call or bulk(); use it afterwards")
            yield
