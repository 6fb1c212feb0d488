"""Merging the config's sources: the defaults, a file, `WORLDHOST_*` variables, then flags."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from worldhost.errors import ConfigError
from worldhost.plugins.project import read_toml, table_at

# The path to a setting, such as ("server", "port").
Key = tuple[str, ...]
# Where each setting came from, with the one that was set last at the end.
Sources = dict[Key, str]

_PREFIX = "WORLDHOST_"
_TEXT_RESET_OPTIONS = (
    "fixture",
    "scenario",
    "now",
    "clock_mode",
    "setup_sql",
    "state_format",
    "actor",
)


@cache
def default_config() -> Mapping[str, Any]:
    """The contents of `defaults.toml`. It is shared, so callers must not change it."""
    return read_toml(Path(__file__).with_name("defaults.toml"))


def source_of(sources: Sources, key: Key) -> str:
    """The last source to set `key`, a table around it, or a key inside it."""
    related = [each for each in sources if each[: len(key)] == key or key[: len(each)] == each]
    return sources[related[-1]] if related else "the config"


def leaves(table: Mapping[str, Any], at: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Each value in nested tables, with its path. An empty table counts as a value."""
    for name, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from leaves(value, (*at, name))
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


def _from_environment(
    host_keys: Collection[str], plugin_tables: Collection[str]
) -> Iterator[tuple[Key, Any, str]]:
    # A variable's name can hold no hyphen and has lost its case, so `[my-table]` is MY_TABLE.
    tables = {name.lower().replace("-", "_"): name for name in plugin_tables}
    for variable, text in sorted(os.environ.items()):
        if not variable.startswith(_PREFIX):
            continue
        key = tuple(variable.removeprefix(_PREFIX).lower().split("__"))
        if key[0] not in host_keys:
            # Any other variable belongs to a world or a plugin, even one named like a table.
            if key[0] not in tables or (len(key) == 1 and not text.startswith("{")):
                continue
            key = (tables[key[0]], *key[1:])
        value: Any = text
        is_text = key == ("server", "token") or (
            key[0] == "reset" and len(key) == 2 and key[1] in _TEXT_RESET_OPTIONS
        )
        if not is_text and (text.startswith(("[", "{")) or key[0] in ("middleware", "reset")):
            with suppress(ValueError):
                value = json.loads(text)
        for leaf, each in leaves({key[-1]: value}, key[:-1]):
            yield leaf, each, variable


def merge_sources(
    path: Path | str | None,
    flags: Mapping[str, Any] | None,
    host_keys: Collection[str],
    plugin_tables: Collection[str],
) -> tuple[dict[str, Any], Sources]:
    """The settings as nested tables, not yet checked, and where each came from."""
    settings = [(key, value, "defaults") for key, value in leaves(default_config())]
    found = _from_file(None if path is None else Path(path).expanduser())
    if found is not None:
        file, contents = found
        settings += [(key, value, str(file)) for key, value in leaves(contents)]
    settings += _from_environment(host_keys, plugin_tables)
    settings += [(k, v, "the command line") for k, v in leaves(flags or {}) if v is not None]
    values: dict[str, Any] = {}
    sources: Sources = {}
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
    return values, sources
