"""`worldhost hub`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from worldhost import WorldBug, hookimpl
from worldhost.command import (
    ConfigOption,
    JsonOption,
    WorldArgument,
    WorldOption,
    load_config,
    print_json,
    printable,
    world_name,
)


def hub(
    name: WorldArgument = None,
    world: WorldOption = None,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--dir",
            metavar="DIR",
            help="Where to write. By default, the world's project, else here.",
        ),
    ] = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write what `docker build` and `openenv push` need for a world. It never overwrites.

    Example: worldhost hub projecttracker --dir space
    """
    from worldhost_openenv.space import Space

    space = Space(world_name(name, world, load_config(config)), folder, config)
    try:
        files = space.write()
    except OSError as error:
        raise WorldBug(
            f"cannot write {error.filename or space.folder}: {error.strerror}; choose another --dir"
        ) from error
    if as_json:
        print_json({"world": space.world.name, "directory": str(space.folder), "files": files})
        return
    for path, outcome in files.items():
        print(printable(f"{outcome:<9}{space.folder / path}"))
    if "kept" in files.values():
        print("What was kept is unchanged; delete a file to have it written again.")


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return hub
