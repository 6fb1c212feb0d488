"""`worldhost call`."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Annotated, Any

import typer

from worldhost.cli import flags
from worldhost.cli.output import format_change, print_json
from worldhost.errors import ToolError, WorldBug
from worldhost.plugins.specs import hookimpl

Words = Annotated[
    list[str],
    typer.Argument(
        metavar="[WORLD] TOOL [name=value ...]",
        help="A value is text where the tool takes text, and JSON elsewhere.",
    ),
]


def _takes_text(schema: dict[str, Any]) -> bool:
    return schema.get("type") == "string" or any(map(_takes_text, schema.get("anyOf", ())))


def _value(text: str, schema: dict[str, Any]) -> Any:
    if _takes_text(schema) and not (text == "null" and "anyOf" in schema):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text


def call(
    words: Words,
    world: flags.WorldOption = None,
    fixture: flags.FixtureOption = None,
    seed: flags.SeedOption = None,
    now: flags.NowOption = None,
    clock_mode: flags.ClockModeOption = None,
    extra: flags.ResetOptionsOption = None,
    config: flags.ConfigOption = None,
    as_json: flags.JsonOption = False,
) -> None:
    """Make one call on a throwaway instance; show its result and the rows it changed.

    Example: worldhost call projecttracker get_issue key=ENG-12 --fixture small_startup
    """
    from worldhost.episodes.reset import with_defaults

    names = [word for word in words if "=" not in word]
    if not 1 <= len(names) <= 2 or words[: len(names)] != names:
        raise typer.BadParameter("write WORLD TOOL, then each argument as name=value")
    settings = flags.load_config(config)
    chosen = flags.find_world(names[0] if len(names) == 2 else None, world, settings)
    route = chosen.plan().routes.get(names[-1])
    schemas = route.tool.input_schema.get("properties", {}) if route else {}
    pairs = (word.split("=", 1) for word in words[len(names) :])
    arguments = {name: _value(text, schemas.get(name, {})) for name, text in pairs}
    given = flags.reset_options(
        fixture=fixture, seed=seed, now=now, clock_mode=clock_mode, extra=extra
    )
    result = error = None
    with chosen.instance(**with_defaults(chosen, given, settings)) as instance:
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
        blank = not instance.fixture and not error.code.startswith(("unknown_", "invalid_"))
        known = chosen.fixture_ids() if blank else []
        hint = f" (the instance was empty; try --fixture {known[-1]})" if known else ""
        raise WorldBug(f"{error.code}: {error}{hint}")


@hookimpl
def worldhost_command() -> Callable[..., None]:
    return call
