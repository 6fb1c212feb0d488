"""`Ctx`: all that world code is given, and its handles on added worlds."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, cast, overload

from typing_extensions import TypeVar

from worldhost.clock import Clock
from worldhost.errors import WorldBug, did_you_mean
from worldhost.ids import Ids
from worldhost.limits import Limits
from worldhost.store.db import Db, StoreDb
from worldhost.store.store import Store
from worldhost.world.call import Call

if TYPE_CHECKING:
    from worldhost.instance.engine import Engine

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True, slots=True)
class InstanceInfo:
    id: str
    fixture: str | None
    seed: int | None


class _Lease:
    """Access to one node, for the call or block that is running on this thread."""

    def __init__(self, engine: Engine, index: int) -> None:
        self._engine = engine
        self._index = index
        self._during = engine.activity.serial, threading.get_ident()

    def _ctx(self) -> Ctx[Any]:
        activity = self._engine.activity
        if activity.step is None or self._during != (activity.serial, threading.get_ident()):
            raise WorldBug(
                "a world handle was used outside the call it belongs to; "
                "take it from ctx.worlds in each call"
            )
        return self._engine.contexts[self._index]


class Worlds(_Lease):
    """The worlds that a world adds. To type them, subclass this and annotate `ctx: Ctx[Sub]`."""

    def __getitem__(self, name: str) -> WorldHandle:
        self._ctx()
        node = self._engine.chains.plan.nodes[self._index]
        if name not in node.children:
            raise WorldBug(
                f"world '{node.world.name}' adds no world named '{name}'. "
                f"It adds: {', '.join(node.children) or 'none'}.{did_you_mean(name, node.children)}"
            )
        return WorldHandle(self._engine, node.children[name])

    # Hidden from type checkers, so that they catch a name that a subclass does not declare.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            return self[name]


class _AnyWorlds(Worlds):
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> WorldHandle: ...


W = TypeVar("W", bound=Worlds, default=_AnyWorlds, covariant=True)


class WorldHandle(_Lease):
    """An added world. A call through it commits in that world's store, apart from the caller."""

    @overload
    def call(self, tool: str, /, **arguments: Any) -> Any: ...
    @overload
    def call(
        self, tool: Callable[Concatenate[Any, P], R], /, *args: P.args, **arguments: P.kwargs
    ) -> R: ...
    def call(self, tool: Any, /, *args: Any, **arguments: Any) -> Any:
        """Call one of the world's own tools by name, or any tool below it by function."""
        self._ctx()
        if args:
            raise WorldBug("a tool takes named arguments; write name=value")
        return self._engine.call_inside(self._index, tool, arguments)

    @property
    def db(self) -> Db:
        return self._ctx().db

    @property
    def state(self) -> dict[str, Any]:
        return self._ctx().state

    @property
    def worlds(self) -> _AnyWorlds:
        self._ctx()
        return _AnyWorlds(self._engine, self._index)


class Ctx(Generic[W]):
    """One node of one instance. Its `db` works only while a call, hook or `bulk()` runs."""

    __slots__ = ("_engine", "_index", "_store", "clock", "db", "ids", "instance", "state")

    def __init__(self, engine: Engine, index: int, store: Store, state: dict[str, Any]) -> None:
        self._engine = engine
        self._index = index
        self._store = store
        self.db: Db = StoreDb(store)
        self.clock: Clock = store.activity.clock
        self.ids: Ids = store.ids
        self.instance: InstanceInfo = engine.info
        self.state = state

    @property
    def call(self) -> Call:
        call = self._engine.current_call
        if call is None:
            raise WorldBug("ctx.call exists only during a call, not in a hook or in bulk()")
        return call

    @property
    def limits(self) -> Limits:
        return self._store.activity.limits

    @property
    def worlds(self) -> W:
        return cast(W, _AnyWorlds(self._engine, self._index))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        raise TypeError("a ctx belongs to one instance")
