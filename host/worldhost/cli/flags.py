"""The flags that commands share, and what they resolve to."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from worldhost.errors import OptionError
from worldhost.limits import set_command_limits

if TYPE_CHECKING:
    from worldhost.instance.world import World
    from worldhost.plugins.config import Config

_WORLD = "An installed world, plugin/argument or module:attribute."

WorldArgument = Annotated[
    str | None,
    typer.Argument(metavar="[WORLD]", help=f"{_WORLD} By default, the config's or this project's."),
]
WorldOption = Annotated[str | None, typer.Option("--world", metavar="WORLD", help=_WORLD)]
ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Read this, not worldhost.toml.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
FixtureOption = Annotated[
    str | None, typer.Option("--fixture", metavar="ID", help="Start from this fixture.")
]
SeedOption = Annotated[int | None, typer.Option("--seed", help="Seed the ids and randomness.")]
NowOption = Annotated[
    str | None, typer.Option("--now", metavar="TIME", help="Start at this time, with its zone.")
]
ClockModeOption = Annotated[
    str | None, typer.Option("--clock-mode", metavar="MODE", help="fixed, tick, running or wall.")
]
ResetOptionsOption = Annotated[
    str | None, typer.Option("--reset-options", metavar="JSON", help="Any reset options.")
]
DataDirOption = Annotated[
    Path | None, typer.Option("--data-dir", metavar="DIR", help="The folder of recordings.")
]
TokenOption = Annotated[
    str | None,
    typer.Option("--token", help="The server's token. WORLDHOST_SERVER__TOKEN also sets it."),
]


def reset_options(
    *,
    fixture: str | None = None,
    seed: int | None = None,
    now: str | None = None,
    clock_mode: str | None = None,
    extra: str | None = None,
) -> dict[str, Any]:
    """Collect the reset options from a command's flags. Raises `OptionError`.

    `extra` is the JSON text of `--reset-options`. The other arguments override it, unless None.
    """
    from worldhost.instance.options import check_names

    try:
        options = json.loads(extra or "{}")
        if not isinstance(options, dict):
            raise ValueError("it is not an object")
    except ValueError as error:
        raise OptionError(
            f"--reset-options is not valid: {error}; write it like '{{\"seed\": 7}}'"
        ) from None
    check_names(options)
    flags = {"fixture": fixture, "seed": seed, "now": now, "clock_mode": clock_mode}
    return options | {name: value for name, value in flags.items() if value is not None}


def read_config(path: Path | str | None = None, flags: Mapping[str, Any] | None = None) -> Config:
    """Read and check the config, and change nothing in this process. Raises `ConfigError`.

    `path` is the file; by default, the nearest `worldhost.toml` or `pyproject.toml`. `flags` has
    the shape of the file and overrides it. A None in it is a flag that was not given.
    """
    from worldhost.plugins import config

    return config.read_config(path, flags)


def load_config(path: Path | str | None = None, flags: Mapping[str, Any] | None = None) -> Config:
    """`read_config` for a command: the config's limits also apply to `world.instance()`."""
    config = read_config(path, flags)
    set_command_limits(config.limits)
    return config


def world_name(argument: str | None, option: str | None, config: Config) -> str:
    """The name of the world that a command acts on, for `load_world`.

    It is the WORLD argument, else `--world`, else the config's world, else this project's. Raises
    `OptionError` if the config lists several and neither of the first two chooses.
    """
    from worldhost.plugins.worlds import default_world_name

    if argument and option and argument != option:
        raise typer.BadParameter(f"the world is named twice: '{argument}' and --world '{option}'")
    if not (argument or option) and len(config.worlds) > 1:
        raise OptionError(f"the config lists {', '.join(config.worlds)}; choose one with --world")
    return argument or option or next(iter(config.worlds), None) or default_world_name()


def find_world(argument: str | None, option: str | None, config: Config) -> World:
    """Load the world that `world_name` chooses. Raises `PluginError` if it cannot be loaded."""
    from worldhost.plugins.worlds import load_world

    # What a world prints as it is imported must not mix with a command's output.
    with redirect_stdout(sys.stderr):
        return load_world(world_name(argument, option, config))


def import_object(name: str) -> Any:
    """Import `module:attribute`, searching the working folder too. Raises `PluginError`."""
    from worldhost.plugins import worlds

    return worlds.import_object(name)
