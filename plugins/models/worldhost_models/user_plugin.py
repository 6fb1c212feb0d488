"""The `[user]` table of the config, and the player that it names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, Field

from worldhost import OptionError, hookimpl

if TYPE_CHECKING:
    from worldhost.command import Config
    from worldhost.users import Player


class UserConfig(BaseModel):
    """Who plays the users of scenarios: a `player`, or else a `model`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    player: str | None = None
    model: str | None = None
    api: str = "chat"
    base_url: str | None = Field(default=None, repr=False)
    api_key: str | None = Field(default=None, repr=False)
    options: dict[str, Any] = {}
    retries: int = Field(default=5, ge=0)
    timeout: float = Field(default=600, gt=0)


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
    from worldhost.models import ModelSettings, open_model
    from worldhost_models.user import ModelUser

    fields = table.model_dump(exclude={"player", "model"})
    try:
        return ModelUser(open_model(ModelSettings(table.model, **fields)))
    except OptionError as error:
        cause = str(error).replace("--base-url", "--user-base-url or user.base_url")
        raise OptionError(f"the user's model cannot be used: {cause}") from None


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
