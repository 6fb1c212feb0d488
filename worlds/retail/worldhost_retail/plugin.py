from worldhost import PluginError, World, hookimpl
from worldhost_retail import world


@hookimpl
def worldhost_world(argument: str | None = None) -> World:
    if argument is None:
        return world
    if argument != "conversation":
        raise PluginError(
            "retail takes nothing after a slash but 'conversation'; "
            "name it as 'retail' or 'retail/conversation'"
        )
    from worldhost_retail import conversation

    return conversation.world
