"""Running a recipe, and freezing what it leaves."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from datetime import UTC, datetime
from typing import Any

from worldhost import Clock, Fixture, World, WorldBug
from worldhost.command import failing_line, import_object
from worldhost_authoring.remaking.memory import remember


def _guarded(recipe: Callable[[Any], object], name: str) -> Callable[[Any], None]:
    def run(target: Any) -> None:
        try:
            # What a recipe prints must not mix with the JSON on stdout.
            with redirect_stdout(sys.stderr):
                recipe(target)
        except Exception as error:
            place = " at {}:{}".format(*where) if (where := failing_line(error)) else ""
            raise WorldBug(
                f"the recipe {name} failed{place}: {type(error).__name__}: {error}. "
                "No fixture was made; fix it and run this again"
            ) from error

    return run


def run_recipe(
    world: World, fixture_id: str, run: str, description: str | None, options: Mapping[str, Any]
) -> Fixture:
    """Make a fixture that remembers its recipe, `run`. `options` are reset options."""
    recipe = import_object(run)
    runs_later = (inspect.iscoroutinefunction, inspect.isgeneratorfunction)
    try:
        if any(test(recipe) for test in (*runs_later, inspect.isasyncgenfunction)):
            raise TypeError("it is async or a generator")
        [parameter] = inspect.signature(recipe).bind(None).arguments
    except (TypeError, ValueError) as error:
        raise WorldBug(
            f"{run} cannot be a recipe ({error}); write it as `def recipe(instance): ...`"
        ) from error
    usual = inspect.getdoc(recipe) or f"Made by {run}."
    fill = _guarded(recipe, run)
    # With a fixed clock and seed, running a recipe again gives the same rows.
    options = {"clock_mode": "fixed", "seed": 0, **options}
    if "fixture" not in options and (options["clock_mode"] != "wall" or parameter == "ctx"):
        options.setdefault("now", Clock(datetime.now(UTC)).iso())
    if parameter == "ctx":
        parent, now, seed = map(options.get, ("fixture", "now", "seed"))
        fixture = world.build_fixture(
            fixture_id, description or usual, fill, parent=parent, now=now, seed=seed
        )
    else:
        with world.instance(**options) as instance:
            fill(instance)
            fixture = instance.freeze(fixture_id, description or usual)
    options.pop("fixture", None)
    remember(fixture, {"recipe": run, "options": options, "docstring": usual})
    return fixture
