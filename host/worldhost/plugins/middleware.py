"""Middleware by name."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from worldhost.errors import OptionError, WorldBug, did_you_mean
from worldhost.plugins.calling import gather
from worldhost.plugins.discovery import Plugin, find_plugins

if TYPE_CHECKING:
    from worldhost.world.call import Middleware


@lru_cache(maxsize=256)
def _factory(
    name: str, _plugins: tuple[Plugin, ...]
) -> tuple[Callable[..., Any], inspect.Signature]:
    # `_plugins` is only a cache key: the hook runs again when a plugin comes or goes.
    factory = gather("middleware").find(name, missing=OptionError)
    return factory, inspect.signature(factory)


def make_middleware(name: str, options: Mapping[str, Any]) -> Middleware:
    """Build the named middleware. Raises `OptionError` for an unknown name or a bad option."""
    factory, signature = _factory(name, tuple(find_plugins("middleware")))
    parameters = signature.parameters
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        for option in options.keys() - parameters.keys():
            raise OptionError(
                f"middleware '{name}' has no option {option!r:.80}. "
                f"It takes: {', '.join(parameters) or 'none'}."
                + did_you_mean(str(option), parameters)
            )
    try:
        made: Middleware = factory(**options)
    except OptionError:
        raise
    except (TypeError, ValueError, WorldBug) as error:
        raise OptionError(f"middleware '{name}': {' '.join(str(error).split())}") from error
    return made
