"""The reset options, checked and with the scenario's and the world's defaults filled in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from worldhost.clock import ClockMode, to_ms
from worldhost.errors import OptionError, did_you_mean
from worldhost.instance.delivery import checked_actor
from worldhost.names import RESET_OPTIONS
from worldhost.plugins.middleware import make_middleware
from worldhost.world.call import Middleware
from worldhost.world.functions import check_positional
from worldhost.world.plan import Plan

if TYPE_CHECKING:
    from worldhost.instance.world import World
    from worldhost.scenario.scenario import Scenario

_TYPES: dict[str, tuple[type, str]] = {
    "fixture": (str, "the id of a fixture"),
    "seed": (int, "a whole number"),
    "clock_mode": (str, "fixed, tick, running or wall"),
    "startup": (Mapping, "an object of startup keywords"),
    "setup_sql": (str, "SQL text"),
    "state_format": (str, "the name of a state format"),
}


@dataclass(frozen=True, slots=True)
class Options:
    fixture: str | None
    seed: int | None
    now: int | None
    clock_mode: ClockMode
    startup: dict[str, Any]
    setup_sql: str | None
    state_format: str
    middleware: list[Any]
    scenario: Scenario | None
    actor: str | None


def check_names(given: Mapping[str, Any], also: tuple[str, ...] = ()) -> None:
    known = (*RESET_OPTIONS, *also)
    for name in given:
        if name not in known:
            raise OptionError(
                f"unknown reset option {name!r:.80}."
                + (did_you_mean(str(name)[:80], known) or f" Allowed: {', '.join(known)}")
            )


def resolve(world: World, given: Mapping[str, Any]) -> Options:
    """An option that is None was not given."""
    chosen = {name: value for name, value in given.items() if value is not None}
    scenario = chosen.get("scenario")
    if scenario is not None:
        if not hasattr(scenario, "reset"):
            scenario = world.scenario(scenario)
        check_names(scenario.reset)
        own = {name: value for name, value in scenario.reset.items() if value is not None}
        # Middleware adds up: losing a scenario's faults would change its task.
        both = as_list(chosen.get("middleware")) + as_list(own.get("middleware"))
        chosen = own | chosen | {"middleware": both}
    for name, value in chosen.items():
        kind, wanted = _TYPES.get(name, (object, ""))
        if wanted and (not isinstance(value, kind) or isinstance(value, bool)):
            raise OptionError(f"{name} is a {type(value).__name__}; it must be {wanted}")
    if chosen.get("seed", 0).bit_length() > 128:
        raise OptionError("seed is too large; use at most 128 bits")
    return Options(
        fixture=chosen.get("fixture"),
        seed=chosen.get("seed"),
        now=to_ms(chosen["now"]) if "now" in chosen else None,
        clock_mode=chosen.get("clock_mode", world.default_clock_mode),
        startup=dict(chosen.get("startup", ())),
        setup_sql=chosen.get("setup_sql"),
        state_format=chosen.get("state_format", world.default_state_format),
        middleware=as_list(chosen.get("middleware")),
        scenario=scenario,
        actor=checked_actor(chosen.get("actor")),
    )


def as_list(middleware: Any) -> list[Any]:
    if middleware is None:
        return []
    return list(middleware) if isinstance(middleware, list | tuple) else [middleware]


def outer_middleware(entries: list[Any]) -> list[Middleware]:
    """Each entry is a name, a `{name: options}` object, or a function."""
    made: list[Middleware] = []
    for entry in entries:
        if callable(entry):
            check_positional(entry, "middleware", "ctx", "call", "next_")
            made.append(entry)
            continue
        for name, options in entry.items() if isinstance(entry, Mapping) else [(entry, None)]:
            if not isinstance(name, str) or not isinstance(options, Mapping | None):
                raise OptionError(
                    'middleware must list names or {name: options}, as in ["trace", '
                    '{"call_budget": {...}}]'
                )
            made.append(make_middleware(name, options or {}))
    return made


def check_startup(plan: Plan, startup: Mapping[str, Any]) -> None:
    hooks = [(node, hook) for node in plan.nodes for hook in node.world._startup]
    for keyword in startup:
        if not isinstance(keyword, str) or not any(hook.accepts(keyword) for _, hook in hooks):
            known = sorted({each for _, hook in hooks for each in hook.keywords})
            raise OptionError(
                f"no startup hook takes {keyword!r:.80}. Allowed: {', '.join(known) or 'none'}."
                + did_you_mean(str(keyword)[:80], known)
            )
    for node, hook in hooks:
        for keyword in sorted(hook.required - startup.keys() - node.bound.keys()):
            raise OptionError(
                f"world '{node.world.name}' needs the startup keyword '{keyword}'; "
                f'pass startup={{"{keyword}": ...}}'
            )
