"""The five hooks. An entry point names a module that implements one with `@worldhost.hookimpl`.

A hook may leave out the arguments that it does not use. None runs per call.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from typer import Typer

    from worldhost.instance.world import World
    from worldhost.lint import Rule
    from worldhost.server.transport import Transport
    from worldhost.world.call import Middleware

hookspec = pluggy.HookspecMarker("worldhost")
hookimpl = pluggy.HookimplMarker("worldhost")

# By the last part of the entry-point group, as in `worldhost.worlds`.
HOOKS = {
    "worlds": "worldhost_world",
    "middleware": "worldhost_middleware",
    "lints": "worldhost_lint_rules",
    "transports": "worldhost_transport",
    "commands": "worldhost_command",
}


@hookspec(firstresult=True)
def worldhost_world(argument: str | None) -> World | None:
    """The world that the entry point names. `argument` is what follows `name/`, if anything."""


@hookspec(firstresult=True)
def worldhost_middleware() -> Mapping[str, Callable[..., Middleware]] | None:
    """Factories by name. Each takes its options as keywords."""


@hookspec(firstresult=True)
def worldhost_lint_rules() -> Iterable[Rule] | None:
    """Rules for `worldhost check`."""


@hookspec(firstresult=True)
def worldhost_transport() -> Transport | None:
    """A way to reach episodes. Config enables it by the entry point's name."""


@hookspec(firstresult=True)
def worldhost_command() -> Callable[..., Any] | Typer | None:
    """A Typer command function or group. `--help` imports its module, so keep that light."""
