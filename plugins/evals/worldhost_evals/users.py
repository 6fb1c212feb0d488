"""Who plays the users of a run's scenarios."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worldhost import OptionError, Scenario
from worldhost.command import read_config
from worldhost.hooks import call_hook
from worldhost.models import Model, ModelSettings

if TYPE_CHECKING:
    from worldhost.command import Config
    from worldhost.users import Player


def user_table(
    config: Path | None,
    agent: ModelSettings | None,
    *,
    player: str | None,
    model: str | None,
    api: str | None,
    base_url: str | None,
    options_json: str | None,
) -> dict[str, Any]:
    """What the flags add to the config's `[user]`. What neither names is as for the `agent`."""
    if player and model:
        raise OptionError("give either --user or --user-model")
    table: dict[str, Any] = {"player": player, "model": model, "api": api, "base_url": base_url}
    if model:
        # The flag wins over a player that the config names.
        table["player"] = ""
    if options_json is not None:
        try:
            table["options"] = json.loads(options_json)
        except ValueError:
            table["options"] = None
        if not isinstance(table["options"], dict):
            raise OptionError("--user-options is a JSON object, such as '{\"temperature\": 0}'")
    chosen = read_config(config, {"user": table}).table("user")
    if (api or base_url or options_json) and (chosen.player or not chosen.model):
        raise OptionError("--user-api, --user-base-url and --user-options need --user-model")
    if agent is not None and chosen.model:
        for name in {"api", "base_url", "retries", "timeout"} - chosen.model_fields_set:
            table[name] = getattr(agent, name)
    return table


def player_for(config: Config, scenarios: Iterable[Scenario]) -> Player | str | None:
    """None if no scenario has a user. Raises `OptionError` if the player cannot be used here."""
    if not any(each.user for each in scenarios):
        return None
    player: Player | str = call_hook("users", config=config) or "script"
    if player == "person":
        raise OptionError("a person plays the user in the console; run `worldhost serve`")
    return player


def model_of(player: object) -> Model | None:
    """The model behind a player or a judge, if there is one."""
    model: Model | None = getattr(player, "model", None)
    return model if isinstance(getattr(model, "settings", None), ModelSettings) else None


def describe_user(
    config: Config, scenarios: Iterable[Scenario]
) -> tuple[dict[str, Any], str | None]:
    """The user's part of a run's settings, and its endpoint's address. Raises `OptionError`."""
    talking = [each for each in scenarios if each.user]
    player = player_for(config, talking)
    if player is None:
        return {}, None
    unscripted = [each.id for each in talking if each.user and not each.user.script]
    if player == "script" and unscripted:
        raise OptionError(
            f"the user of scenario '{unscripted[0]}' has no script, so someone must play it; give "
            "--user-model NAME or --user module:function"
        )
    model = model_of(player)
    if model is None:
        name = config.table("user").player or getattr(player, "name", None)
        return {
            "user": name or (player if isinstance(player, str) else type(player).__name__)
        }, None
    settings = model.settings
    described = {"user": settings.name, "user_api": settings.api, "user_options": settings.options}
    return described, settings.address
