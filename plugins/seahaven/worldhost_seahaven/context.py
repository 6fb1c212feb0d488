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


@dataclass(frozen=True, slots=True)
class InstanceInfo:
    id: str
    fixture: str | None
    seed: bytes


class Ctx:
    """Unlike the host's, `call` is None outside a call, and `instance.seed` is bytes."""

    def __init__(self, native: worldhost.Ctx[Any], call: worldhost.Call | None) -> None:
        self.native = native
        self.call, self.db = call, native.db
        self.clock, self.ids, self.state = native.clock, native.ids, native.state

    def __class_getitem__(cls, worlds: Any) -> GenericAlias:
        return GenericAlias(cls, worlds)

    @property
    def instance(self) -> InstanceInfo:
        info = self.native.instance
        seed = hashlib.sha256(repr((info.fixture, info.seed)).encode()).digest()
        return InstanceInfo(info.id, info.fixture, seed)

    @property
    def worlds(self) -> Any:
        return self.native.worlds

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
