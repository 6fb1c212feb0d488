"""The config: the host's own tables, and those that plugins declare."""

from __future__ import annotations

import copy
import dataclasses
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr

from worldhost.clock import CLOCK_MODES, to_ms
from worldhost.errors import ConfigError, OptionError, PluginError
from worldhost.limits import Limits, default_limits, get_limits
from worldhost.names import RESET_OPTIONS
from worldhost.plugins import config_checks
from worldhost.plugins.config_checks import Model, apply_conventions, check, split_commas
from worldhost.plugins.config_sources import (
    Key,
    Sources,
    default_config,
    leaves,
    merge_sources,
    source_of,
)
from worldhost.plugins.discovery import find_plugin, find_plugins

_USUAL_CALL_SECONDS = Limits().call_seconds
_MOST_WORKERS = 1024


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


def _worker_count(value: Any) -> Any:
    if value == "auto":
        return value
    if not (str(value).isascii() and str(value).isdigit() and 1 <= int(value) <= _MOST_WORKERS):
        raise ValueError(f'it should be a number from 1 to {_MOST_WORKERS}, or "auto"')
    return int(value)


def _base_of_addresses(url: str) -> str:
    is_plain = re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w.~%/-]*)?", url, re.ASCII)
    if not is_plain or not urlsplit(url).hostname or urlsplit(url).port == 0:
        raise ValueError("it should look like https://worlds.example.com or http://host:8080/path")
    return url.rstrip("/")


Names = Annotated[list[str], BeforeValidator(split_commas)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class ServerConfig(_Table):
    """The `[server]` table. The config reference explains each key."""

    host: str = Field(default="127.0.0.1", min_length=1)
    port: Count = Field(default=8000, le=65535)
    token: str | None = Field(default=None, pattern=r"^[!-~]+$", repr=False)
    public_url: Annotated[str, AfterValidator(_base_of_addresses)] | None = None
    workers: Annotated[int | Literal["auto"], BeforeValidator(_worker_count)] = 1
    allowed_hosts: Names = []
    allowed_origins: Names = []
    max_episodes: Count = Field(default=2000, ge=1)
    session_timeout: Annotated[float, BeforeValidator(_not_boolean)] = Field(default=0, ge=0)
    concurrency: Count = 0
    reset_seconds: Annotated[float, BeforeValidator(_not_boolean)] = Field(default=600, gt=0)
    log_bytes: Count = Field(default=1024**3, ge=1)
    record: bool = True
    data_dir: Path | None = None
    scenarios: Names = []
    tags: Names = []


class _Toggle(BaseModel):
    model_config = ConfigDict(defer_build=True)
    enabled: bool = False


class _Seed(BaseModel):
    model_config = ConfigDict(defer_build=True)
    seed: Annotated[int, BeforeValidator(_not_boolean)]


class Config(_Table):
    """The checked settings. A table that a plugin declares is an attribute too, by its name."""

    # The extra keys are plugins' tables as they were written. `table` checks them.
    model_config = ConfigDict(extra="allow")

    worlds: Names = []
    middleware: dict[str, dict[str, Any]] = {}
    reset: dict[str, Any] = {}
    server: ServerConfig = Field(default_factory=ServerConfig)
    transports: dict[str, dict[str, Any]] = Field(
        default_factory=lambda: copy.deepcopy(default_config()["transports"])
    )
    limits: Limits = Field(default_factory=get_limits)
    _sources: Sources = PrivateAttr(default_factory=dict)
    _limits_as_read: Limits | None = PrivateAttr(default=None)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and name in _plugin_tables():
            return self.table(name)
        return super().__getattr__(name)  # type: ignore[misc]

    def __repr_args__(self) -> Any:
        # A plugin's table may hold a secret, and only its own model knows what to hide.
        return [each for each in super().__repr_args__() if each[0] in Config.model_fields]

    def table(self, name: str) -> Any:
        """The table that a plugin declares, as an instance of that plugin's model.

        Raises `ConfigError` for a mistake in it, and `PluginError` for a missing or broken plugin.
        """
        plugin = find_plugin("config", name)
        model = plugin.load()
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise PluginError(f"{plugin} must return a subclass of pydantic.BaseModel")
        written = (self.model_extra or {}).get(name, {})
        at, sources = (name,), self._sources
        return check(model, apply_conventions(model, written, at, sources, _hints(at)), at, sources)

    def source(self, *key: str) -> str:
        """Where a setting came from: a file, a variable or a flag."""
        return source_of(self._sources, key)

    def instance_limits(self) -> Limits:
        """The limits for an instance made now: those named here, and `set_limits` for the rest."""
        if "limits" not in self.model_fields_set:
            return get_limits()
        default = default_limits()
        if self.limits is not self._limits_as_read or self.limits == default:
            return self.limits
        named = [key[1] for key in self._sources if key[0] == "limits" and len(key) == 2]
        return dataclasses.replace(default, **{name: getattr(self.limits, name) for name in named})

    def _chosen_call_seconds(self) -> float | None:
        """`limits.call_seconds` if someone has set it, here or with `set_limits`."""
        seconds = self.instance_limits().call_seconds
        is_set = seconds != _USUAL_CALL_SECONDS or ("limits", "call_seconds") in self._sources
        return seconds if is_set else None

    def enabled_transports(self) -> list[str]:
        """The names of the transports that are on. Raises `ConfigError` for a bad `enabled`."""
        for name, table in self.transports.items():
            # Only near misses of `enabled` are caught here. The transport's own model checks
            # the other keys, and is imported only if the transport is on.
            misspelt = [key for key in table if key.lower() in ("enable", "disable", "disabled")]
            misspelt += [key for key in table if key != "enabled" == key.lower()]
            _refuse_unknown(
                dict.fromkeys(misspelt), ["enabled"], ("transports", name), self._sources
            )
        return [
            name
            for name, table in self.transports.items()
            if check(_Toggle, table, ("transports", name), self._sources).enabled
        ]

    def transport_options(self, name: str, model: type[Model]) -> Model:
        """The table of one transport, checked by its own model. Raises `ConfigError`."""
        table = {key: value for key, value in self.transports[name].items() if key != "enabled"}
        _refuse_unknown(
            table, [*model.model_fields, "enabled"], ("transports", name), self._sources
        )
        return check(model, table, ("transports", name), self._sources)


def _plugin_tables() -> list[str]:
    names = (plugin.name for plugin in find_plugins("config"))
    return [name for name in dict.fromkeys(names) if name not in Config.model_fields]


def _hints(at: Key) -> dict[str, str]:
    """The fix for each key that is valid somewhere in the config, but not in the table at `at`."""
    if at:
        return dict.fromkeys(Config.model_fields, " Put it above the first table.")
    prefix = " Only pyproject.toml has a prefix: write [server], [limits] and so on."
    hints = dict.fromkeys(ServerConfig.model_fields, " Put it under [server].")
    return hints | {"tool": prefix, "worldhost": prefix}


def _refuse_unknown(table: Any, known: list[str], at: Key, sources: Sources) -> None:
    config_checks.refuse_unknown(table, known, at, sources, _hints(at))


def _checked_reset(reset: dict[str, Any], sources: Sources) -> dict[str, Any]:
    """Check the reset options that need no world. Done now, an error can name their source."""
    _refuse_unknown(reset, list(RESET_OPTIONS), ("reset",), sources)
    checked = dict(reset)
    if "seed" in reset:
        checked["seed"] = check(_Seed, reset, ("reset",), sources).seed
    if isinstance(reset.get("now"), date):
        checked["now"] = reset["now"].isoformat()
    try:
        if "now" in reset:
            to_ms(checked["now"])
    except OptionError as error:
        raise ConfigError(f"{source_of(sources, ('reset', 'now'))}: reset.now: {error}") from None
    if "clock_mode" in reset and reset["clock_mode"] not in CLOCK_MODES:
        raise ConfigError(
            f"{source_of(sources, ('reset', 'clock_mode'))}: reset.clock_mode is "
            f"{reset['clock_mode']!r:.80}; use one of {', '.join(CLOCK_MODES)}"
        )
    return checked


def read_config(path: Path | str | None = None, flags: Mapping[str, Any] | None = None) -> Config:
    """Read and check the config, and change nothing in this process. Raises `ConfigError`.

    `path` is the file; by default, the nearest `worldhost.toml` or `pyproject.toml`. `flags` has
    the shape of the file and overrides it. A None in it is a flag that was not given.
    """
    tables = _plugin_tables()
    values, sources = merge_sources(path, flags, Config.model_fields, tables)
    _refuse_unknown(values, [*Config.model_fields, *tables], (), sources)
    _refuse_unknown(values.get("server"), list(ServerConfig.model_fields), ("server",), sources)
    default = dataclasses.asdict(default_limits())
    limits = values.setdefault("limits", {})
    _refuse_unknown(limits, list(default), ("limits",), sources)
    if isinstance(limits, dict):
        for key, value in leaves(limits, ("limits",)):
            # pydantic would read a boolean as 1 or 0.
            if isinstance(value, bool):
                where = f"{sources[key]}: {'.'.join(key)}"
                raise ConfigError(f"{where} is {value}; it should be a number")
        values["limits"] = default | limits
    if isinstance(values.get("reset"), dict):
        values["reset"] = _checked_reset(values["reset"], sources)
    config = check(Config, values, (), sources)
    config._sources = sources
    if isinstance(limits, dict):
        config._limits_as_read = config.limits
    for name in sorted(values.keys() & tables):
        # A broken plugin's error waits until someone reads its table.
        with suppress(PluginError):
            config.table(name)
    return config
