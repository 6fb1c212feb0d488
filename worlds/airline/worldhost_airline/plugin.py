from worldhost import World, hookimpl
from worldhost_airline import world


@hookimpl
def worldhost_world() -> World:
    return world
