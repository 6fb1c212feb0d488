"""Middleware by name."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from worldhost.errors import OptionError, PluginError, WorldBug, did_you_mean
from worldhost.plugins.discovery import Plugin, find_plugins

if TYPE_CHECKING:
    from worldhost.world.call import Middleware


@cache
def factories_of(plugin: Plugin) -> Mapping[str, Callable[..., Middleware]]:
    offered = plugin.load()
    if not isinstance(offered, Mapping):
        raise PluginError(f"{plugin} must return a dict of factories by name")
    return offered


@lru_cache(maxsize=256)
def _factory(
    name: str, plugins: tuple[Plugin, ...]
) -> tuple[Callable[..., Any], inspect.Signature]:
    owners, known, broken = [], list[str](), []
    for plugin in plugins:
        try:
            known += factories_of(plugin)
            if name in factories_of(plugin):
                owners.append(plugin)
        except PluginError as error:
            if plugin.name == name:
                raise
            broken.append(f" Perhaps it is in this one: {error}")
    if len(owners) > 1:
        both = " and ".join(plugin.distribution for plugin in owners)
        raise PluginError(f"{both} both offer a middleware named '{name}'; uninstall one")
    if not owners:
        raise OptionError(
            f"no middleware named {name!r:.80}. Installed: {', '.join(sorted(known)) or 'none'}."
            + (did_you_mean(name, known) or "".join(broken))
        )
    factory = factories_of(owners[0])[name]
    return factory, inspect.signature(factory)


def make_middleware(name: str, options: Mapping[str, Any]) -> Middleware:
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
