"""Startup hooks, and the copies of their keywords that keep instances apart."""

from __future__ import annotations

import contextlib
import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from worldhost.errors import WorldBug
from worldhost.world.functions import defined, label, signature


@dataclass(frozen=True, slots=True)
class StartupHook:
    """A function `(ctx, *, keywords)`."""

    fn: Callable[..., Any]
    keywords: frozenset[str]
    required: frozenset[str]
    # Whether it has `**keywords`.
    takes_any: bool
    # The defaults that each instance needs a copy of, such as that of `basket: list = []`.
    mutable_defaults: Mapping[str, Any]

    @classmethod
    def of(cls, function: Callable[..., Any]) -> StartupHook:
        """Read the signature of `function`. Raises `WorldBug` if it has another form."""
        what = f"startup hook '{label(function)}'"
        parameters = list(signature(function, what).parameters.values())
        rest = parameters[1:]
        if (
            not parameters
            or parameters[0].kind > inspect.Parameter.POSITIONAL_OR_KEYWORD
            or any(each.kind < each.KEYWORD_ONLY for each in rest)
        ):
            raise WorldBug(f"{what} must take (ctx, *, keywords); put `*` after ctx")
        named = [each for each in rest if each.kind is each.KEYWORD_ONLY]
        defaults = {each.name: each.default for each in named if each.default is not each.empty}
        return cls(
            function,
            keywords=frozenset(each.name for each in named),
            required=frozenset(each.name for each in named if each.name not in defaults),
            takes_any=len(named) < len(rest),
            mutable_defaults={
                name: default
                for name, default in defaults.items()
                if _needs_copy(default, function) and _can_be_given(function, name)
            },
        )

    def accepts(self, keyword: str) -> bool:
        """Whether the hook can be given `keyword`."""
        return self.takes_any or keyword in self.keywords

    def run(self, ctx: Any, given: Mapping[str, Any]) -> None:
        """Call the hook with those of `given` that it accepts, and its own copy of all data."""
        keywords = {name: _own(value) for name, value in given.items() if self.accepts(name)}
        for name, default in self.mutable_defaults.items():
            if name not in keywords:
                keywords[name] = _copy_if_possible(default)
        self.fn(ctx, **keywords)


def _own(value: Any) -> Any:
    """A copy of mutable data. Any other object, such as a client, is passed on as it is."""
    if isinstance(value, dict | list | set):
        return copy.deepcopy(value)
    return _copy_if_possible(value) if _is_mutable_data(value) else value


def _is_mutable_data(value: Any) -> bool:
    """Python makes mutable data unhashable: a deque, a dataclass, a tuple that holds a list."""
    try:
        hash(value)
    except TypeError:
        return True
    return False


def _copy_if_possible(value: Any) -> Any:
    # What cannot be copied holds something like a lock or a socket, which is meant to be shared.
    with contextlib.suppress(Exception):
        return copy.deepcopy(value)
    return value


def _needs_copy(default: Any, function: Callable[..., Any]) -> bool:
    """True for mutable data, and for an object made in the signature, as in `cart=Cart()`.

    Any other object that the function knows by a name is left alone. It may be a sentinel that is
    compared with `is`, or a service that all instances are meant to share.
    """
    if _is_mutable_data(default):
        return True
    if callable(default) or not getattr(default, "__dict__", None):
        return False
    body = inspect.unwrap(defined(function))
    named = list(getattr(body, "__globals__", {}).values())
    for cell in getattr(body, "__closure__", None) or ():
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            named.append(cell.cell_contents)
    return not any(each is default for each in named)


def _can_be_given(function: Callable[..., Any], keyword: str) -> bool:
    """False if a decorator shows the hook's signature but does not pass `keyword` on."""
    code = getattr(function, "__code__", None)
    if code is None or code.co_flags & inspect.CO_VARKEYWORDS:
        return True
    return keyword in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
