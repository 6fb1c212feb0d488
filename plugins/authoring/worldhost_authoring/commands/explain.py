"""`worldhost explain`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any

import typer

from worldhost import command, hookimpl
from worldhost.command import print_json, print_table, printable


def _mermaid_text(text: str) -> str:
    return "".join(each if each.isalnum() or each in " /._" else f"#{ord(each)};" for each in text)


def _print_mermaid(nodes: list[dict[str, Any]]) -> None:
    ids = {node["path"]: f"n{index}" for index, node in enumerate(nodes)}
    print("flowchart TD")
    for node in nodes:
        lines = [node["path"], f"{node['world']} {node['world_version']}"]
        lines += [f"scope {node['scope']}"] if node["scope"] else []
        print(f'    {ids[node["path"]]}["{"<br/>".join(map(_mermaid_text, lines))}"]')
    for node in nodes:
        for name, path in node["adds"].items():
            print(f'    {ids[node["path"]]} -->|"{name}"| {ids[path]}')


def _print_text(plan: dict[str, Any]) -> None:
    nodes = [["NODE", "WORLD", "SCOPE", "ALIASES"]]
    for node in plan["nodes"]:
        world = f"{node['world']} {node['world_version']}"
        nodes.append([node["path"], world, node["scope"] or "-", ", ".join(node["aliases"]) or "-"])
    print_table(nodes)
    print(f"\nStartup order: {', '.join(plan['startup_order'])}")
    if plan["config_middleware"]:
        print(printable(f"Outermost, from config: {' > '.join(plan['config_middleware'])}"))
    print()
    tools = [["TOOL", "ROUTE", "MIDDLEWARE, OUTERMOST FIRST"]]
    for tool in plan["tools"]:
        chain = " > ".join(f"{layer['node']}:{layer['middleware']}" for layer in tool["chain"])
        tools.append([tool["name"], " > ".join(tool["route"]), chain or "-"])
    print_table(tools)


def explain(
    name: command.WorldArgument = None,
    world: command.WorldOption = None,
    config: command.ConfigOption = None,
    as_json: command.JsonOption = False,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print a Mermaid diagram.")] = False,
) -> None:
    """Show a world's nodes, their startup order, and each tool's route and middleware.

    Example: worldhost explain projecttracker --json
    """
    if as_json and mermaid:
        raise typer.BadParameter("choose one of --json and --mermaid")
    settings = command.load_config(config)
    plan = command.find_world(name, world, settings).plan().to_dict()
    plan["config_middleware"] = list(settings.middleware)
    if as_json:
        print_json(plan)
    elif mermaid:
        _print_mermaid(plan["nodes"])
    else:
        _print_text(plan)


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return explain
