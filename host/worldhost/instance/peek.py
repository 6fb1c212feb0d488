"""Letting world code read an instance between calls, in a way that no replay needs to repeat."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any, cast

from worldhost.errors import WorldBug, did_you_mean
from worldhost.instance.context import Ctx
from worldhost.instance.engine import Engine
from worldhost.store.capture import ChangeSet


@contextmanager
def peek(engine: Engine, path: str, actor: str | None = None) -> Iterator[Ctx[Any]]:
    """The `ctx` of the node at `path`. Rows written and ids drawn are undone, and then raise."""
    indexes = {node.path: node.index for node in engine.chains.plan.nodes}
    if path not in indexes:
        raise WorldBug(f"this instance has no node {path!r}.{did_you_mean(str(path), indexes)}")
    changes = ChangeSet(None)
    changes.actor = actor
    with engine.block(commit=False, changes=changes):
        states = [ctx.state for ctx in engine.contexts]
        marks = [(store, store.touch_count, store.ids._position()) for store in engine.stores]
        try:
            for ctx in engine.contexts:
                ctx.state = cast(Any, MappingProxyType(ctx.state))
            yield engine.contexts[indexes[path]]
        finally:
            for ctx, state in zip(engine.contexts, states, strict=True):
                ctx.state = state
            drew = [store.ids._rewind(position) for store, _, position in marks]
        if any(drew) or any(store.touch_count != touched for store, touched, _ in marks):
            raise WorldBug(
                "code that runs between calls, such as `authenticate`, may only read, but it wrote "
                "rows or drew ids; do that in a tool or in middleware"
            )
