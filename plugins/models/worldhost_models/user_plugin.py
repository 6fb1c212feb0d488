"""The `[user]` table of the config, and the player that it names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from worldhost import OptionError, hookimpl
from worldhost_models.model_table import ModelTable

if TYPE_CHECKING:
    from worldhost.command import Config
    from worldhost.users import Player


class UserConfig(ModelTable):
    """Who plays the users of scenarios: a `player`, or else a `model`."""

    player: str | None = None


@hookimpl
def worldhost_config() -> type[UserConfig]:
    return UserConfig


@hookimpl
def worldhost_user(config: Config) -> Player | str | None:
    table: UserConfig = config.table("user")
    if table.player:
        return _named(table.player)
    if not table.model:
        return None
    from worldhost_models.user import ModelUser

    return ModelUser(table.open("user"))


def _named(name: str) -> Player | str:
    import inspect

    from worldhost.command import import_object

    if name in ("script", "person"):
        return name
    if ":" not in name:
        raise OptionError(f"'{name}' cannot play a user; give script, person or module:function")
    player: Player = import_object(name)
    try:
        inspect.signature(player).bind("turn")
    except (TypeError, ValueError):
        raise OptionError(
            f"'{name}' cannot play a user; write a function that takes one argument, the turn, "
            "and returns the reply"
        ) from None
    return player
