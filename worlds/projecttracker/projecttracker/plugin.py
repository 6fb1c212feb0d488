"""The module that the `worldhost.worlds` entry point names."""

from projecttracker import world
from worldhost import PluginError, World, hookimpl


@hookimpl
def worldhost_world(argument: str | None = None) -> World:
    if argument is None:
        return world
    if argument != "generated":
        raise PluginError(
            "projecttracker takes nothing after a slash but 'generated'; "
            "name it as 'projecttracker' or 'projecttracker/generated'"
        )
    from projecttracker import generated

    return generated.world
