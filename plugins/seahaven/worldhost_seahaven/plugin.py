"""The entry point: `seahaven/PACKAGE[:ATTRIBUTE][+MODULE:HANDLER]`."""

from __future__ import annotations

import copy
from functools import cache

import worldhost_http
from worldhost import PluginError, World, hookimpl
from worldhost.command import import_object
from worldhost_seahaven import http, imports


@hookimpl
def worldhost_world(argument: str | None) -> World:
    if not argument:
        raise PluginError(
            "'seahaven' runs worlds written for Seahaven; name one as seahaven/PACKAGE"
        )
    imports.install()
    target, plus, handler = argument.partition("+")
    package, _, attribute = target.partition(":")
    package = package.replace("-", "_")
    world = import_object(f"{package}:{attribute or 'world'}")
    if not isinstance(world, World):
        if type(world).__module__.partition(".")[0] == "seahaven":
            raise PluginError(
                f"'{package}' was imported with the real Seahaven before it was named; "
                f"call worldhost.load_world('seahaven/{target}') before importing it"
            )
        raise PluginError(
            f"'{package}:{attribute or 'world'}' is a {type(world).__name__}, not a "
            "seahaven.World; name the world as seahaven/MODULE:ATTRIBUTE"
        )
    if not plus:
        return world
    return _with_handler(world, package + handler if handler.startswith(".") else handler)


@cache
def _with_handler(world: World, name: str) -> World:
    """A copy, so that the plain name goes on meaning the world without its HTTP API."""
    handler = import_object(name)
    if not callable(handler):
        raise PluginError(f"'{name}' is not an HTTP handler; name a function of (ctx, request)")
    served = copy.copy(world)
    worldhost_http.mount(served, http.adapt(handler), use_middleware=False)
    return served
