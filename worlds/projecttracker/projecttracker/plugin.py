"""The module that the `worldhost.worlds` entry point names."""

from projecttracker import world
from worldhost import World, hookimpl


@hookimpl
def worldhost_world() -> World:
    return world
