"""`worldhost call`."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from worldhost import ToolError, WorldBug, command, hookimpl
from worldhost.command import find_plugins, format_change, print_json

Words = Annotated[
    list[str],
    typer.Argument(
        metavar="[WORLD] TOOL [name=value ...]",
        help="A value is text where the tool takes text, and JSON elsewhere.",
    ),
]


def _types(schema: dict[str, Any], definitions: dict[str, Any]) -> set[str]:
    """The JSON types that a parameter takes."""
    if "$ref" in schema:
        # Each definition is followed once, since a type may refer to itself.
        others = dict(definitions)
        return _types(others.pop(schema["$ref"].rpartition("/")[2], {}), others)
    own = schema.get("type", [])
    return {*([own] if isinstance(own, str) else own)}.union(
        *(_types(each, definitions) for each in schema.get("anyOf", ()))
    )


def _arguments(words: list[str], schema: dict[str, Any]) -> dict[str, Any]:
    """The arguments that `name=value` words give, read by the tool's input schema."""
    arguments = {}
    for name, _, text in (word.partition("=") for word in words):
        if name in arguments:
            raise typer.BadParameter(f"{name!r} is given twice; write a list as JSON: [1, 2]")
        parameter = schema.get("properties", {}).get(name, {})
        arguments[name] = _value(text, _types(parameter, schema.get("$defs", {})))
    return arguments


def _value(text: str, types: set[str]) -> Any:
    """Text stays text where the parameter takes it. Otherwise it is read as JSON, if it can be."""
    if "string" in types and not (text == "null" and "null" in types):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text


def call(
    words: Words,
    world: command.WorldOption = None,
    fixture: command.FixtureOption = None,
    seed: command.SeedOption = None,
    now: command.NowOption = None,
    clock_mode: command.ClockModeOption = None,
    extra: command.ResetOptionsOption = None,
    config: command.ConfigOption = None,
    as_json: command.JsonOption = False,
) -> None:
    """Make one call on a throwaway instance; show its result and the rows it changed.

    Example: worldhost call projecttracker get_issue key=ENG-12 --fixture small_startup
    """
    from worldhost.recordings import with_defaults

    names = [word for word in words if "=" not in word]
    if not 1 <= len(names) <= 2 or words[: len(names)] != names:
        raise typer.BadParameter("write WORLD TOOL, then each argument as name=value")
    settings = command.load_config(config)
    is_world = names[0] in (plugin.name for plugin in find_plugins("worlds"))
    if len(names) == 1 and is_world and not world:
        raise typer.BadParameter(f"name a tool too; `worldhost tools {names[0]}` lists them")
    chosen = command.find_world(names[0] if len(names) == 2 else None, world, settings)
    route = chosen.plan().routes.get(names[-1])
    arguments = _arguments(words[len(names) :], route.tool.input_schema if route else {})
    given = command.reset_options(
        fixture=fixture, seed=seed, now=now, clock_mode=clock_mode, extra=extra
    )
    result = error = None
    options = with_defaults(chosen, given, settings)
    with redirect_stdout(sys.stderr), chosen.instance(**options) as instance:
        try:
            result = instance.invoke(names[-1], arguments)
        except ToolError as failure:
            error = failure
        changes = [record.to_dict() for record in instance.change_log()]
    if as_json:
        print_json({"result": result, "error": error and error.to_dict(), "changes": changes})
    elif error is None or changes:
        print_json(result)
        print(f"{len(changes)} {'row' if len(changes) == 1 else 'rows'} changed")
        for change in changes:
            print(f"  {format_change(change)}")
    if error is not None:
        # A failure that is not about the call's own form may just mean that there were no rows.
        is_bad_call = error.code.lower().startswith(("unknown_", "invalid_"))
        known = [] if instance.fixture or is_bad_call else chosen.fixture_ids()
        hint = f" (the instance was empty; try --fixture {known[-1]})" if known else ""
        raise WorldBug(f"{error.code}: {error}{hint}")


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return call
