"""Config: flags, then `WORLDHOST_*` variables, then a file, then the defaults."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, ValidationError

from worldhost.clock import CLOCK_MODES, to_ms
from worldhost.errors import ConfigError, OptionError, did_you_mean
from worldhost.limits import Limits
from worldhost.names import RESET_OPTIONS
from worldhost.plugins.project import read_toml, table_at

Model = TypeVar("Model", bound=BaseModel)
Key = tuple[str, ...]

BUNDLED_TRANSPORTS = ("openenv", "mcp", "http", "threads", "console")
_PREFIX = "WORLDHOST_"
_TEXT_RESET_OPTIONS = ("fixture", "scenario", "now", "clock_mode", "setup_sql", "state_format")


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


Names = Annotated[list[str], BeforeValidator(_listed)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class ServerConfig(_Table):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: Count = Field(default=8000, le=65535)
    token: str | None = Field(default=None, pattern=r"^[!-~]+$", repr=False)
    allowed_hosts: Names = []
    allowed_origins: Names = []
    max_episodes: Count = Field(default=2000, ge=1)
    session_timeout: Annotated[float, BeforeValidator(_not_boolean)] = Field(default=0, ge=0)
    concurrency: Count = 0
    record: bool = True
    data_dir: Path | None = None
    scenarios: Names = []
    tags: Names = []


class LintsConfig(_Table):
    disable: Names = []
    severity: dict[str, Literal["error", "warning"]] = {}


class _Toggle(BaseModel):
    model_config = ConfigDict(defer_build=True)
    enabled: bool = False


class _Seed(BaseModel):
    model_config = ConfigDict(defer_build=True)
    seed: Annotated[int, BeforeValidator(_not_boolean)]


class Config(_Table):
    worlds: Names = []
    middleware: dict[str, dict[str, Any]] = {}
    reset: dict[str, Any] = {}
    server: ServerConfig = Field(default_factory=ServerConfig)
    transports: dict[str, dict[str, Any]] = {name: {"enabled": True} for name in BUNDLED_TRANSPORTS}
    limits: Limits = Limits()
    lints: LintsConfig = Field(default_factory=LintsConfig)
    _sources: dict[Key, str] = PrivateAttr(default_factory=dict)

    def source(self, *key: str) -> str:
        """Where a setting came from: a file, a variable or a flag."""
        return _source(self._sources, key)

    def enabled_transports(self) -> list[str]:
        for name, table in self.transports.items():
            # Other keys wait for the transport's own model, which loads only if it is on.
            misspelt = [key for key in table if key.lower() in ("enable", "disable", "disabled")]
            misspelt += [key for key in table if key != "enabled" == key.lower()]
            _refuse_unknown(
                dict.fromkeys(misspelt), ["enabled"], ("transports", name), self._sources
            )
        return [
            name
            for name, table in self.transports.items()
            if _check(_Toggle, table, ("transports", name), self._sources).enabled
        ]

    def transport_options(self, name: str, model: type[Model]) -> Model:
        """The table of one transport, checked by that transport's own model."""
        table = {key: value for key, value in self.transports[name].items() if key != "enabled"}
        _refuse_unknown(
            table, [*model.model_fields, "enabled"], ("transports", name), self._sources
        )
        return _check(model, table, ("transports", name), self._sources)


def _source(sources: dict[Key, str], key: Key) -> str:
    related = [each for each in sources if each[: len(key)] == key or key[: len(each)] == each]
    return sources[related[-1]] if related else "the config"


def _refuse_unknown(table: Any, known: list[str], at: Key, sources: dict[Key, str]) -> None:
    for name in table if isinstance(table, dict) else ():
        if name not in known:
            hint = did_you_mean(name.lower(), known)
            if not at and name in ServerConfig.model_fields:
                hint = " Put it under [server]."
            elif at and name in Config.model_fields:
                hint = " Put it above the first table."
            elif not at and name in ("tool", "worldhost"):
                hint = " Only pyproject.toml has a prefix: write [server], [lints] and so on."
            raise ConfigError(
                f"{_source(sources, (*at, name))}: unknown key '{'.'.join((*at, name))}'."
                + (hint or f" Allowed: {', '.join(known)}")
            )


def _check(model: type[Model], values: Any, at: Key, sources: dict[Key, str]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = (*at, *map(str, first["loc"]))
        given = f" is {first['input']!r:.80}"
        allowed = first["msg"].replace("Input should", "it should").removeprefix("Value error, ")
        if key[-1:] == ("token",):
            given, allowed = " is not valid", "it should be text: ASCII, with no spaces"
        elif first["type"] in ("dict_type", "model_type", "dataclass_type"):
            named = ".NAME" if key in (("middleware",), ("transports",)) else ""
            given, allowed = " is not a table", f"write [{'.'.join(key)}{named}], and keys under it"
        raise ConfigError(f"{_source(sources, key)}: {'.'.join(key)}{given}; {allowed}") from None
    except ConfigError as error:
        raise ConfigError(f"{_source(sources, ('limits',))}: {error}") from None


def _checked_reset(reset: dict[str, Any], sources: dict[Key, str]) -> dict[str, Any]:
    """What can be checked with no world at hand, so that a mistake names its source."""
    _refuse_unknown(reset, list(RESET_OPTIONS), ("reset",), sources)
    checked = dict(reset)
    if "seed" in reset:
        checked["seed"] = _check(_Seed, reset, ("reset",), sources).seed
    if isinstance(reset.get("now"), date):
        checked["now"] = reset["now"].isoformat()
    try:
        if "now" in reset:
            to_ms(checked["now"])
    except OptionError as error:
        raise ConfigError(f"{_source(sources, ('reset', 'now'))}: reset.now: {error}") from None
    if "clock_mode" in reset and reset["clock_mode"] not in CLOCK_MODES:
        raise ConfigError(
            f"{_source(sources, ('reset', 'clock_mode'))}: reset.clock_mode is "
            f"{reset['clock_mode']!r:.80}; use one of {', '.join(CLOCK_MODES)}"
        )
    return checked


def _leaves(table: Mapping[str, Any], at: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from _leaves(value, (*at, name))
        else:
            yield (*at, name), value


def _from_file(path: Path | None) -> tuple[Path, dict[str, Any]] | None:
    is_named = path is not None
    if path is None:
        folders = (Path.cwd(), *Path.cwd().parents)
        files = (each / name for each in folders for name in ("worldhost.toml", "pyproject.toml"))
        path = next(filter(Path.is_file, files), None)
    if path is None:
        return None
    table = read_toml(path)
    if path.name == "pyproject.toml" or list(table) == ["tool"]:
        table = _tool_table(path, table, required=is_named or path.name != "pyproject.toml")
    server = table.get("server")
    if isinstance(server, dict) and isinstance(server.get("data_dir"), str):
        server["data_dir"] = path.parent / os.path.expanduser(server["data_dir"])
    return path, table


def _tool_table(path: Path, document: dict[str, Any], *, required: bool) -> dict[str, Any]:
    near = [*document, *(f"tool.{name}" for name in table_at(document, "tool"))]
    for name in near:
        letters = "".join(filter(str.isalpha, name.lower()))
        if name != "tool.worldhost" and letters in ("worldhost", "toolworldhost"):
            raise ConfigError(f"{path}: [{name}] is not read; write [tool.worldhost]")
    if required and "tool.worldhost" not in near:
        raise ConfigError(f"{path} has no [tool.worldhost] table; add it, or use another file")
    return table_at(document, "tool", "worldhost")


def _from_environment() -> Iterator[tuple[Key, Any, str]]:
    for variable, text in sorted(os.environ.items()):
        key = tuple(variable.removeprefix(_PREFIX).lower().split("__"))
        # Other variables with this prefix belong to worlds and plugins.
        if not variable.startswith(_PREFIX) or key[0] not in Config.model_fields:
            continue
        value: Any = text
        is_text = key == ("server", "token") or (
            key[0] == "reset" and len(key) == 2 and key[1] in _TEXT_RESET_OPTIONS
        )
        if not is_text and (text.startswith(("[", "{")) or key[0] in ("middleware", "reset")):
            with suppress(ValueError):
                value = json.loads(text)
        for leaf, each in _leaves({key[-1]: value}, key[:-1]):
            yield leaf, each, variable


def read_config(path: Path | str | None = None, flags: Mapping[str, Any] | None = None) -> Config:
    """`flags` has the shape of the file; a None in it is a flag that was not given."""
    settings: list[tuple[Key, Any, str]]
    settings = [(("transports", name, "enabled"), True, "defaults") for name in BUNDLED_TRANSPORTS]
    if found := _from_file(None if path is None else Path(path).expanduser()):
        settings += [(key, value, str(found[0])) for key, value in _leaves(found[1])]
    settings += _from_environment()
    settings += [(k, v, "the command line") for k, v in _leaves(flags or {}) if v is not None]
    values: dict[str, Any] = {}
    sources: dict[Key, str] = {}
    for key, value, source in settings:
        table = values
        for name in key[:-1]:
            if not isinstance(table.get(name), dict):
                table[name] = {}
            table = table[name]
        if not (isinstance(value, Mapping) and isinstance(table.get(key[-1]), dict)):
            table[key[-1]] = dict(value) if isinstance(value, Mapping) else value
        sources.pop(key, None)
        sources[key] = source
    _refuse_unknown(values, list(Config.model_fields), (), sources)
    for name, known in (
        ("server", list(ServerConfig.model_fields)),
        ("lints", list(LintsConfig.model_fields)),
        ("limits", [field.name for field in dataclasses.fields(Limits)]),
    ):
        _refuse_unknown(values.get(name), known, (name,), sources)
    for key, value in _leaves(values):
        # pydantic would read it as 1 or 0.
        if key[0] == "limits" and isinstance(value, bool):
            raise ConfigError(f"{sources[key]}: {'.'.join(key)} is {value}; it should be a number")
    if isinstance(values.get("reset"), dict):
        values["reset"] = _checked_reset(values["reset"], sources)
    config = _check(Config, values, (), sources)
    config._sources = sources
    return config
