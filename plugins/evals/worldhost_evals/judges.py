"""Who judges a run's rollouts."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from worldhost import OptionError
from worldhost.command import read_config
from worldhost.hooks import call_hook
from worldhost.models import ModelSettings
from worldhost_evals.users import model_of

if TYPE_CHECKING:
    from worldhost.command import Config
    from worldhost.scenarios import Judge

SETTINGS = ("judge", "judge_api", "judge_options")


class JudgeFlags(NamedTuple):
    model: str | None
    api: str | None
    base_url: str | None
    options_json: str | None

    def table(self, config: Path | None, defaults: Mapping[str, Any]) -> dict[str, Any]:
        """What the flags add to the config's `[judge]`, with `defaults` for what neither names."""
        table: dict[str, Any] = {"model": self.model, "api": self.api, "base_url": self.base_url}
        if self.options_json is not None:
            table["options"] = _options(self.options_json)
        chosen = read_config(config, {"judge": table}).table("judge")
        if chosen.model:
            return table | {k: v for k, v in defaults.items() if k not in chosen.model_fields_set}
        if self.api or self.base_url or self.options_json:
            raise OptionError(
                "--judge-api, --judge-base-url and --judge-options need --judge-model"
            )
        return table


def _options(text: str) -> dict[str, Any]:
    try:
        options = json.loads(text)
        json.dumps(options, allow_nan=False)
    except ValueError:
        options = None
    if not isinstance(options, dict) or options.keys() & {"model", "messages", "tools", "stream"}:
        raise OptionError(
            "--judge-options is a JSON object, such as '{\"temperature\": 0}', and cannot set "
            "model, messages, tools or stream"
        )
    return options


def endpoint_of_agent(agent: object) -> dict[str, Any]:
    """The defaults of a judge in a new run."""
    names = ("api", "base_url", "retries", "timeout") if isinstance(agent, ModelSettings) else ()
    return {name: getattr(agent, name) for name in names}


def endpoint_of_run(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults of a judge that grades a run again: its judge's endpoint, or its agent's."""
    prefix = "judge_" if "judge_api" in manifest["settings"] else ""
    api, address = manifest["settings"].get(f"{prefix}api"), manifest.get(f"{prefix}base_url")
    return {"api": api, "base_url": address}


def judge_for(config: Config) -> Judge | None:
    """Raises `OptionError` if the config names a judge that cannot be used."""
    judge: Judge | None = call_hook("judges", config=config)
    return judge


def with_judge(manifest: Mapping[str, Any], judge: Judge | None) -> dict[str, Any]:
    """A run's manifest that names `judge`, if there is one."""
    if judge is None:
        return dict(manifest)
    settings = {k: v for k, v in manifest["settings"].items() if k not in SETTINGS}
    settings["judge"], model = judge.name, model_of(judge)
    if model is not None:
        settings |= {"judge_api": model.settings.api, "judge_options": dict(model.settings.options)}
    return {**manifest, "settings": settings, "judge_base_url": model and model.settings.address}
