"""`worldhost mcp`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

from worldhost import command, hookimpl


def mcp(
    name: command.WorldArgument = None,
    world: command.WorldOption = None,
    fixture: command.FixtureOption = None,
    seed: command.SeedOption = None,
    now: command.NowOption = None,
    clock_mode: command.ClockModeOption = None,
    extra: command.ResetOptionsOption = None,
    scenario: Annotated[
        str | None, Option(metavar="ID", help="Set this scenario's task, and add a submit tool.")
    ] = None,
    state_out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the state document here at the end.")
    ] = None,
    config: command.ConfigOption = None,
    data_dir: command.DataDirOption = None,
    record: Annotated[
        bool | None, Option("--record/--no-record", help="Record the episode.")
    ] = None,
    print_config: Annotated[
        bool, Option("--print-config", help="Print the block for an MCP client's settings.")
    ] = False,
) -> None:
    """Serve one recorded episode to an MCP client over stdio.

    Example: worldhost mcp projecttracker --fixture small_startup --print-config
    """
    import asyncio
    import logging

    from worldhost_mcp import episode
    from worldhost_mcp.client_config import client_entry, folders_in_use
    from worldhost_mcp.pipes import Pipes

    options = command.reset_options(
        fixture=fixture, seed=seed, now=now, clock_mode=clock_mode, extra=extra
    )
    if scenario is not None:
        options["scenario"] = scenario
    settings = command.load_config(config, {"server": {"data_dir": data_dir, "record": record}})
    path_before = set(sys.path) - {str(Path.cwd())}
    # Before the world is imported, which may print.
    with Pipes() as pipes:
        source = command.world_name(name, world, settings)
        if not print_config:
            logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
            logging.getLogger("worldhost").setLevel(logging.INFO)
            target = state_out and state_out.absolute()
            asyncio.run(episode.serve(pipes, source, settings, options, target))
            return
        title = asyncio.run(episode.rehearse(source, settings, options))
    flags = {
        "--fixture": fixture,
        "--seed": seed,
        "--now": now,
        "--clock-mode": clock_mode,
        "--reset-options": extra,
        "--scenario": scenario,
        "--state-out": state_out,
        "--config": config,
        "--data-dir": data_dir,
        "--record" if record else "--no-record": None if record is None else True,
    }
    found_in = folders_in_use(folder for folder in sys.path if folder not in path_before)
    command.print_json({"mcpServers": {title: client_entry(source, flags, settings, found_in)}})


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return mcp
