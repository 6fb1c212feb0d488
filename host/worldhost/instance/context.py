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
    """`ctx.instance`: the instance's id, and the fixture and seed that it started from."""

    id: str
    fixture: str | None
    seed: int | None


class _NodeAccess:
    """Access to one node. It works only on the thread, and in the call or block, that made it."""

    def __init__(self, engine: Engine, index: int) -> None:
        self._engine = engine
        self._index = index
        self._valid_in = engine.activity.serial, threading.get_ident()

    def _ctx(self) -> Ctx[Any]:
        """The node's context. Raises `WorldBug` if this access is no longer valid."""
        activity = self._engine.activity
        if activity.changes is None or self._valid_in != (activity.serial, threading.get_ident()):
            raise WorldBug(
                "a world handle was used outside the call it belongs to; "
                "take it from ctx.worlds in each call"
            )
        return self._engine.contexts[self._index]


class Worlds(_NodeAccess):
    """`ctx.worlds`: a `WorldHandle` on each added world, by attribute or by `[name]`.

    For type checking, subclass this with `name: WorldHandle` lines and annotate `ctx: Ctx[Sub]`.
    """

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
    """The default for `Ctx`, on which type checkers accept any name."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> WorldHandle: ...


W = TypeVar("W", bound=Worlds, default=_AnyWorlds, covariant=True)


class WorldHandle(_NodeAccess):
    """An added world, as its host's code sees it. Take it from `ctx.worlds` anew in each call.

    What is written through it commits in that world's store at once, and stays if the caller then
    fails. A `read_only` tool may only read through it.
    """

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
        """The added world's database."""
        return self._ctx().db

    @property
    def state(self) -> dict[str, Any]:
        """The added world's `ctx.state`."""
        return self._ctx().state

    @property
    def worlds(self) -> _AnyWorlds:
        """The worlds that the added world itself adds."""
        self._ctx()
        return _AnyWorlds(self._engine, self._index)


class Ctx(Generic[W]):
    """The first argument of every tool, middleware and hook: one world's part of one instance.

    - `db` is the world's database. It works only while a call, a hook or `bulk()` runs.
    - `clock` and `ids` give the time and new ids in a way that replays exactly.
    - `state` is a dict that lasts as long as the instance. It is not logged or rolled back.
    - `instance` has the instance's id, fixture and seed.
    """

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
        """The running call. Raises `WorldBug` in a hook or in `bulk()`, where there is none."""
        call = self._engine.current_call
        if call is None:
            raise WorldBug("ctx.call exists only during a call, not in a hook or in bulk()")
        return call

    @property
    def actor(self) -> str | None:
        """Who is acting: the actor named for this call, else the `actor` reset option, or None."""
        changes = self._engine.activity.changes
        return (None if changes is None else changes.actor) or self._engine.actor

    @property
    def limits(self) -> Limits:
        """The limits that this instance runs under."""
        return self._store.activity.limits

    @property
    def worlds(self) -> W:
        """Handles on the worlds that this one adds, as in `ctx.worlds.chat.call(...)`."""
        return cast(W, _AnyWorlds(self._engine, self._index))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        raise TypeError("a ctx belongs to one instance")
