"""`worldhost tools`."""

from __future__ import annotations

from collections.abc import Callable

from worldhost import hookimpl
from worldhost.command import (
    ConfigOption,
    JsonOption,
    WorldArgument,
    WorldOption,
    find_world,
    load_config,
    print_json,
    printable,
)


def tools(
    name: WorldArgument = None,
    world: WorldOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the tools that an agent sees. A parameter with ? is optional.

    Example: worldhost tools projecttracker
    """
    listed = find_world(name, world, load_config(config)).list_tools()
    if as_json:
        print_json(listed)
        return
    for tool in listed:
        required = tool["input_schema"].get("required", ())
        parameters = [
            parameter if parameter in required else f"{parameter}?"
            for parameter in tool["input_schema"].get("properties", ())
        ]
        print(printable(f"{tool['name']}({', '.join(parameters)})"))
        if summary := " ".join(tool["description"].split("\n\n")[0].split()):
            print(f"    {printable(summary)}")


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return tools
