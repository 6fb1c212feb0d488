"""The module that the `worldhost.worlds` entry point names."""

from worldhost import World, hookimpl
from worldhost_teamchat import world


@hookimpl
def worldhost_world() -> World:
    return world
