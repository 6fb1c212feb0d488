"""The functions that a world registers: their names, and checks of their signatures."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from worldhost.errors import WorldBug


def defined(function: Any) -> Any:
    """The function that a `functools.partial` stands for, which has the name and the docstring."""
    return function.func if isinstance(function, partial) else function


def label(function: object) -> str:
    """A name for `function` in messages, even if it is a partial or a callable object."""
    if not hasattr(function, "__name__"):
        function = defined(function)
    return str(getattr(function, "__name__", type(function).__name__))


def signature(function: Callable[..., Any], what: str) -> inspect.Signature:
    """The signature of a plain function. `what` names it in errors."""
    if not callable(function):
        raise WorldBug(f"{what} must be a function, not {type(function).__name__}")
    for body in (function, inspect.unwrap(function), type(function).__call__):
        if inspect.iscoroutinefunction(body) or inspect.isasyncgenfunction(body):
            raise WorldBug(f"{what} is `async def`; world code is synchronous, so remove `async`")
    if inspect.isgeneratorfunction(function):
        raise WorldBug(f"{what} is a generator; return a value instead of yielding")
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def check_positional(function: Callable[..., Any], kind: str, *names: str) -> None:
    """Raise `WorldBug` unless `function` can be called with one argument for each of `names`."""
    what = f"{kind} '{label(function)}'"
    try:
        signature(function, what).bind(*names)
    except TypeError:
        raise WorldBug(f"{what} must take ({', '.join(names)}); change its signature") from None
