"""WH701 and WH702: `worldhost check` on a world's HTTP API."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from types import CodeType
from typing import Any

from worldhost import Scenario, World, WorldBug, hookimpl
from worldhost.lint import Finding, Rule, Subject
from worldhost_http.endpoint import Endpoint, endpoint_of
from worldhost_http.services import routes, services_of


def handlers_get_round_no_tool(subject: Subject) -> Iterator[Finding]:
    world = subject.world
    try:
        exposed, handlers = _tools_behind_handlers(world)
        scenarios = world.scenarios() if exposed else []
    except Exception:
        # Other rules report a world that does not seal, and scenarios that do not load.
        return
    naming: dict[str, list[Scenario]] = {}
    for scenario in scenarios:
        named = set(_tools_in(scenario.expectations))
        for patterns in _fault_patterns(scenario.reset.get("middleware")):
            # A fault that strikes the handlers too cannot be got round.
            if not all(_matches(each, patterns) for each in handlers):
                named |= {tool for tool in exposed if _matches(tool, patterns)}
        for tool in sorted(named & exposed):
            naming.setdefault(tool, []).append(scenario)
    for tool, (first, *others) in naming.items():
        who = f"and {len(others)} more name" if others else "names"
        yield Finding(
            f"scenario '{first.id}' {who} '{tool}' in a call expectation or a fault, but a request "
            f"to the HTTP handler is logged as '{handlers[0]}' and gets round it",
            f"route '{tool}' with worldhost_http.Api, and take it out of the handler",
            *(first.origin or (None, None)),
        )


def _tools_behind_handlers(world: World) -> tuple[set[str], list[str]]:
    """The tools whose work a served handler may do, and the names of those handlers."""
    exposed: set[str] = set()
    handlers = []
    routed = {route.name for route in routes(world)}
    for service in services_of(world):
        endpoint, tool = endpoint_of(service.node.world), service.handler_tool
        if endpoint is None or tool is None:
            continue
        handlers.append(service.name_of(tool) or tool.name)
        called = _functions_behind(endpoint)
        for name, route in {**service.plan.hidden_routes(), **service.plan.routes}.items():
            is_below = service.node in route.hosts and not isinstance(route.tool.fn, Endpoint)
            if is_below and (name not in routed or route.tool.fn in called):
                exposed.add(name)
    return exposed, handlers


def _functions_behind(endpoint: Endpoint) -> list[Any]:
    """The handler, the functions that its code names, and so on within the handler's package."""
    found: list[Any] = [endpoint.handler]
    package = _package(endpoint.handler)
    for function in found:
        if not inspect.isfunction(function) or _package(function) != package:
            continue
        names = _names_in(function.__code__)
        values = [function.__globals__.get(name) for name in names]
        values += inspect.getclosurevars(function).nonlocals.values()
        for holder in list(values):
            if inspect.ismodule(holder):
                values += [vars(holder).get(name) for name in names]
            elif isinstance(holder, dict):
                values += holder.values()
        found += [each for each in values if inspect.isfunction(each) and each not in found]
    return found


def _package(function: object) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _tools_in(value: object) -> Iterator[str]:
    """The `tool` field of each expectation, and of those inside it."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _tools_in(item)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        for field in dataclasses.fields(value):
            member = getattr(value, field.name, None)
            if field.name == "tool" and isinstance(member, str):
                yield member
            else:
                yield from _tools_in(member)


def _fault_patterns(middleware: object) -> Iterator[list[str]]:
    """The `tools` of each rule of `faults`."""
    for entry in middleware if isinstance(middleware, list | tuple) else [middleware]:
        options = entry.get("faults") if isinstance(entry, Mapping) else None
        rules = options.get("rules", [options]) if isinstance(options, Mapping) else []
        for rule in rules if isinstance(rules, list | tuple) else []:
            if isinstance(rule, Mapping) and isinstance(rule.get("tools"), list | tuple):
                yield [str(each) for each in rule["tools"]]


def _matches(tool: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(tool, pattern) for pattern in patterns)


def routes_are_written(subject: Subject) -> Iterator[Finding]:
    try:
        served = routes(subject.world)
    except WorldBug:
        # WH504 or WH703 reports it.
        return
    for route in served:
        if route.unwritten:
            yield Finding(
                f"'{route.name}' is unwritten: {' '.join(route.methods)} {route.path} answers 501",
                "write the tool, then remove unwritten=True and hidden=True; or delete it",
                *route.origin,
            )


def routes_can_be_served(subject: Subject) -> Iterator[Finding]:
    try:
        subject.world.plan()
    except WorldBug:
        # WH504 reports it.
        return
    try:
        routes(subject.world)
    except WorldBug as error:
        cause, _, fix = str(error).rpartition("; ")
        yield Finding(cause, fix)


@hookimpl
def worldhost_lint_rules() -> list[Rule]:
    return [
        Rule(
            "WH701",
            "warning",
            "An HTTP handler gets round no tool that a scenario names",
            handlers_get_round_no_tool,
            "Every request to a mounted or fallback handler is a call to http_request, whatever it "
            "does. So not_called passes an agent that made the attempt over HTTP, called and "
            "in_order fail a correct one, and a fault never strikes. A tool is reported if it has "
            "no route, or if the handler's code names its function.",
        ),
        Rule(
            "WH702",
            "warning",
            "Every route is written",
            routes_are_written,
            "A route declared with unwritten=True has a signature but no behaviour. It answers "
            "501, and agents are not offered its tool.",
        ),
        Rule(
            "WH703",
            "error",
            "Included APIs can be served together",
            routes_can_be_served,
            "The server refuses to start if routes of two APIs take the same requests, or if an "
            "added world's hidden tool has a name that is taken, so that its calls could not be "
            "told from another's.",
        ),
    ]
