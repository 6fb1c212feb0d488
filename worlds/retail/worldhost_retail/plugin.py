from worldhost import World, hookimpl
from worldhost_retail import world


@hookimpl
def worldhost_world() -> World:
    return world
