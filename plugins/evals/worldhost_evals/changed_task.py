"""Whether today's scenario starts its agent where a recording's agent started."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from worldhost import Scenario, World
from worldhost.recordings import Header, jsonable

# A recording holds these reset options as they were given.
_AS_GIVEN = ("fixture", "startup", "setup_sql", "actor")
# What a recording holds for a middleware that was given as a function.
_FUNCTION = "<function>"


def changed_option(
    world: World, scenario: Scenario, header: Header, settings: Mapping[str, Any]
) -> str | None:
    """The first reset option that differs. `settings` are the run's, whose flags override some."""
    recorded: Mapping[str, Any] = header["options"]
    own, flags = scenario.reset, settings["reset_options"]
    differs = {
        name: (jsonable(own.get(name)) or None) != (recorded.get(name) or None)
        for name in _AS_GIVEN
    }
    # With no seed of its own, a scenario is the same task under any.
    differs["seed"] = own.get("seed") not in (None, recorded["seed"])
    usual_mode = settings["config_reset"].get("clock_mode") or world.default_clock_mode
    differs["clock_mode"] = (own.get("clock_mode") or usual_mode) != recorded["clock_mode"]
    for name in differs:
        if differs[name] and name not in flags:
            return name
    if "now" not in flags and _starts_at_another_time(world, own.get("now"), recorded):
        return "now"
    # The config's middleware and that of the flags come before the scenario's.
    added = bool(settings["middleware"]) + len(_entries(flags.get("middleware")))
    if _entries(own.get("middleware")) != _entries(recorded["middleware"][added:]):
        return "middleware"
    return None


def _starts_at_another_time(
    world: World, now: datetime | str | None, recorded: Mapping[str, Any]
) -> bool:
    if recorded["now"] is None:
        return now is not None
    if now is None and recorded["fixture"] is not None:
        now = world.fixture(recorded["fixture"]).now
    if now is None:
        # The scenario starts at the real time, so it is the same task at any.
        return False
    moment = datetime.fromisoformat(now) if isinstance(now, str) else now
    return abs(moment - datetime.fromisoformat(recorded["now"])) >= timedelta(milliseconds=1)


def _entries(middleware: Any) -> list[Any]:
    """In one spelling: a list of `{name: options}`."""
    if middleware is None:
        return []
    entries = []
    for entry in middleware if isinstance(middleware, list | tuple) else [middleware]:
        if isinstance(entry, Mapping):
            entries.append({name: jsonable(options or {}) for name, options in entry.items()})
        else:
            entries.append({_FUNCTION if callable(entry) else entry: {}})
    return entries
