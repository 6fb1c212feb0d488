"""`seahaven.Ctx` over the host's, and functions that are given one in its place."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from types import GenericAlias
from typing import Any, cast

import worldhost
from worldhost_seahaven.lacking import lacks
from worldhost_seahaven.sql_time import with_canonical_now


@dataclass(frozen=True, slots=True)
class InstanceInfo:
    id: str
    fixture: str | None
    seed: bytes


class _Handle:
    def __init__(self, native: worldhost.WorldHandle, clock: worldhost.Clock) -> None:
        self._native, self._clock = native, clock
        self.call = native.call

    @property
    def db(self) -> worldhost.Db:
        return with_canonical_now(self._native.db, self._clock)

    @property
    def state(self) -> dict[str, Any]:
        return self._native.state

    @property
    def worlds(self) -> _Worlds:
        return _Worlds(self._native.worlds, self._clock)


class _Worlds:
    def __init__(self, native: worldhost.Worlds, clock: worldhost.Clock) -> None:
        self._native, self._clock = native, clock

    def __getitem__(self, name: str) -> _Handle:
        return _Handle(self._native[name], self._clock)

    def __getattr__(self, name: str) -> _Handle:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]


class Ctx:
    """Unlike the host's, `call` is None outside a call, and `instance.seed` is bytes."""

    def __init__(self, native: worldhost.Ctx[Any], call: worldhost.Call | None) -> None:
        self.native = native
        self.call = call
        self.clock, self.ids, self.state = native.clock, native.ids, native.state

    def __class_getitem__(cls, worlds: Any) -> GenericAlias:
        return GenericAlias(cls, worlds)

    @functools.cached_property
    def db(self) -> worldhost.Db:
        return with_canonical_now(self.native.db, self.clock)

    @property
    def instance(self) -> InstanceInfo:
        info = self.native.instance
        seed = hashlib.sha256(repr((info.fixture, info.seed)).encode()).digest()
        return InstanceInfo(info.id, info.fixture, seed)

    @property
    def worlds(self) -> _Worlds:
        return _Worlds(self.native.worlds, self.clock)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(lacks(f"ctx.{name}"))


class Adapted:
    """A world's function, as the host calls it. It has the function's signature and equals it."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        functools.update_wrapper(cast(Any, self), fn, updated=())
        self.fn = fn

    def __eq__(self, other: object) -> bool:
        # `inst.call(function)` finds a tool by comparing functions.
        return self.fn == (other.fn if isinstance(other, Adapted) else other)

    def __hash__(self) -> int:
        return hash(self.fn)


class AdaptedTool(Adapted):
    def __call__(self, ctx: worldhost.Ctx[Any] | Ctx, /, *args: Any, **arguments: Any) -> Any:
        # World code may call another tool's `fn` with the context that it was given.
        if not isinstance(ctx, Ctx):
            ctx = Ctx(ctx, ctx.call.with_arguments(**arguments))
        return self.fn(ctx, *args, **arguments)


class AdaptedHook(Adapted):
    def __call__(self, ctx: worldhost.Ctx[Any], /, **keywords: Any) -> Any:
        return self.fn(Ctx(ctx, None), **keywords)


class AdaptedMiddleware(Adapted):
    def __call__(
        self, ctx: worldhost.Ctx[Any], call: worldhost.Call, next_: worldhost.Handler
    ) -> Any:
        return self.fn(Ctx(ctx, call), call, lambda ctx, call: next_(ctx.native, call))
