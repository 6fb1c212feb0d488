"""Worlds by name."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from worldhost.errors import PluginError
from worldhost.plugins.contexts import remember_context
from worldhost.plugins.discovery import find_plugin, find_plugins
from worldhost.plugins.importing import import_whole, load_failure
from worldhost.plugins.project import nearest_project
from worldhost.world.declarations import Declarations

if TYPE_CHECKING:
    from worldhost.instance.world import World


def import_object(name: str) -> Any:
    """The object that `module:attribute` names. The working folder is searched too."""
    module_name, _, attribute = name.partition(":")
    if not attribute or not all(map(str.isidentifier, module_name.split("."))):
        raise PluginError(f"{name!r} does not name an object; write it as package.module:name")
    project = nearest_project(Path.cwd())
    for folder in [*(project.import_folders if project else ()), os.getcwd()]:
        if folder not in sys.path:
            sys.path.append(folder)
    try:
        found: Any = import_whole(module_name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(
            f"{error.name}."
        ):
            raise PluginError(
                f"there is no module named '{module_name}'; install it, run this from its "
                "project, or name another (for a world, with --world)"
            ) from error
        raise load_failure(f"'{name}'", error) from error
    path = getattr(found, "__file__", None)
    for part in attribute.split("."):
        if not hasattr(found, part):
            fix = "define it there, or name another"
            if attribute == "world":
                fix = "add `from .world import world` to it, or name the world with --world"
            raise PluginError(f"module '{module_name}' has no '{attribute}'; {fix}", path)
        found = getattr(found, part)
    return found


def default_world_name() -> str:
    """The name of the world of the project around the working folder. Raises `PluginError`."""
    project = nearest_project(Path.cwd())
    if project is None or project.package is None:
        installed = ", ".join(plugin.name for plugin in find_plugins("worlds")) or "none"
        raise PluginError(
            "no world was named, and this folder is not in a world's project; name one with "
            f"--world, or set `worlds` in worldhost.toml. Installed: {installed}"
        )
    return f"{project.package}:world"


def load_world(name: str | None = None) -> World:
    """Load a world by name. Raises `PluginError` if it is missing or fails to import.

    `name` is a world plugin's name, `plugin/argument` or `module:attribute`. With none, it is the
    world of the project around the working folder.
    """
    name = name or default_world_name()
    plugin, _, argument = name.partition("/")
    if ":" in plugin:
        world = import_object(name)
    elif not plugin.strip(".") or plugin.endswith(".py"):
        raise PluginError(
            f"{name!r:.80} is a path, and a world is named as module:attribute; run this from "
            "its folder, as in --world my_world:world"
        )
    else:
        found = find_plugin("worlds", plugin)
        if argument and not found.takes_argument():
            raise PluginError(f"{found} takes nothing after a slash; name it as '{plugin}'")
        world = found.load(argument=argument or None)
    if not isinstance(world, Declarations):
        raise PluginError(
            f"'{name}' is a {type(world).__name__}, not a World; name the object that "
            "worldhost.World(...) returns, as in `from .world import world`"
        )
    remember_context(world)
    return cast("World", world)
