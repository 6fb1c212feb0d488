"""The context variables that a world's episodes start with, such as `decimal`'s rounding."""

from __future__ import annotations

import sys
from contextvars import Context, copy_context
from weakref import WeakKeyDictionary

_after_import: WeakKeyDictionary[object, Context] = WeakKeyDictionary()


def remember_context(world: object) -> None:
    """Keep the current context as the one that `world`'s import left, unless it has one."""
    if world not in _after_import:
        _after_import[world] = copy_of(copy_context())


def new_context(world: object) -> Context:
    """A copy of the context that `remember_context` kept."""
    return copy_of(_after_import[world])


def copy_of(context: Context) -> Context:
    """A copy of `context` that does not share `decimal`'s settings, which are changed in place."""
    twin = context.copy()
    decimal = sys.modules.get("decimal")
    if decimal is not None:
        for variable, value in context.items():
            if isinstance(value, decimal.Context):
                twin.run(variable.set, value.copy())
    return twin
