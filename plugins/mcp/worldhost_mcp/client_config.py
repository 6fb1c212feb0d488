"""The block that makes an MCP client start `worldhost mcp`.

A client starts it in another folder and with few variables, so nothing is left to be found.
"""

from __future__ import annotations

import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from worldhost.command import Config


def _keys(table: Mapping[str, Any], at: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for name, value in table.items():
        yield from _keys(value, (*at, name)) if isinstance(value, dict) and value else [(*at, name)]


def _program() -> list[str]:
    script = Path(sysconfig.get_path("scripts"), "worldhost")
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "worldhost"]


def folders_in_use(folders: Iterable[str]) -> list[str]:
    """Those from which a module was imported. Any other could only shadow an installed one."""
    homes: set[str] = set()
    for name, module in list(sys.modules.items()):
        if "." not in name and (spec := getattr(module, "__spec__", None)):
            places = spec.submodule_search_locations or [spec.origin or ""]
            homes.update(map(os.path.dirname, places))
    return [folder for folder in folders if folder in homes]


def client_entry(
    world: str, flags: Mapping[str, object], config: Config, import_folders: Sequence[str]
) -> dict[str, Any]:
    """A flag's value is None if it was not given, and True if it takes none."""
    keys = _keys(config.model_dump(exclude={"server": {"token"}}))
    sources = sorted({config.source(*key) for key in keys})
    files = [Path(each) for each in sources if os.path.isfile(each)]
    command, *arguments = [*_program(), "mcp", world]
    for flag, value in {**flags, "--config": flags["--config"] or next(iter(files), None)}.items():
        if value is True:
            arguments.append(flag)
        elif value is not None:
            arguments += [flag, str(value.absolute() if isinstance(value, Path) else value)]
    variables = {name: os.environ[name] for name in sources if name in os.environ}
    folders = [*import_folders, *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    if folders:
        variables["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(map(os.path.abspath, folders)))
    return {"command": command, "args": arguments} | ({"env": variables} if variables else {})
