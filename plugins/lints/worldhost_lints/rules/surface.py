"""WH205 to WH207 and WH504: the tools that an agent is shown, and the seal that lists them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from worldhost import AddedWorld, CompositionError, Route, World
from worldhost.lint import Finding, Rule, Subject
from worldhost_lints.code import code_of
from worldhost_lints.worlds import own_worlds, plan_of

_WORD = re.compile(r"[\w-]+")


def tools_are_described(subject: Subject) -> Iterator[Finding]:
    for world in own_worlds(subject):
        for tool in world.tools.values():
            if not tool.hidden and not tool.description.strip():
                yield Finding(
                    f"tool '{tool.name}' has no description",
                    "give its function a docstring, or pass description=",
                    *_written_at(subject, tool.fn, world),
                )


def _written_at(subject: Subject, function: object, world: World) -> tuple[Path | str, int]:
    if found := code_of(subject).definition(function):
        return found[0].path, found[1].lineno
    # A tool from another package's factory is described where this world is put together.
    return world.origin


def descriptions_name_callable_tools(subject: Subject) -> Iterator[Finding]:
    plan = plan_of(subject.world)
    for route in plan.routes.values() if plan else ():
        if plan is None or route.name == route.tool.name:
            continue
        owner = route.node.world
        own_plan = plan_of(owner)
        siblings = {*owner.tools, *(own_plan.routes if own_plan else ())} - {route.tool.name}
        for word in dict.fromkeys(_WORD.findall(route.tool.description)):
            if word in siblings and word not in plan.routes:
                renamed = route.name.removesuffix(route.tool.name) + word
                hint = f" (it is offered as '{renamed}')" if renamed in plan.routes else ""
                edges = _edges(route)
                yield Finding(
                    f"the description of '{route.name}' names '{word}', which the agent cannot "
                    f"call{hint}",
                    "drop the tool_prefix, or word the description without that name",
                    *_blame(subject, edges, next(edge for edge in edges if edge.tool_prefix)),
                )


def tools_have_one_name(subject: Subject) -> Iterator[Finding]:
    plan = plan_of(subject.world)
    firsts: dict[tuple[str, str], Route] = {}
    for route in plan.routes.values() if plan else ():
        first = firsts.setdefault((route.node.path, route.tool.name), route)
        if first is not route:
            edges = _edges(route)
            fork = next(b for a, b in zip(_edges(first), edges, strict=False) if a is not b)
            chains = "the same" if first.chain == route.chain else "different"
            yield Finding(
                f"tool '{route.tool.name}' of '{route.node.path}' is offered as '{first.name}' and "
                f"as '{route.name}', which write to one store and run {chains} middleware",
                "leave one out with tool_block_list, or give one its own store=",
                *_blame(subject, edges, fork),
            )


def _edges(route: Route) -> tuple[AddedWorld, ...]:
    """The `add_world` calls of a route. A host may add one node twice, so the name decides."""
    trails: list[tuple[str, tuple[AddedWorld, ...]]] = [(route.name, ())]
    for host, child in pairwise(route.hosts):
        trails = [
            (inner, (*edges, added))
            for name, edges in trails
            for added in host.world.added_worlds
            if host.children[added.name] == child.index and name.startswith(added.tool_prefix)
            if added.lets_through(inner := name.removeprefix(added.tool_prefix))
        ]
    return next(edges for name, edges in trails if name == route.tool.name)


def _blame(subject: Subject, edges: Sequence[AddedWorld], cause: AddedWorld) -> tuple[str, int]:
    """The `add_world` at fault, or the root's own if that one is in somebody else's package."""
    return (cause if Path(cause.origin[0]) in subject.paths else edges[0]).origin


def composition_seals(subject: Subject) -> Iterator[Finding]:
    try:
        subject.world.plan()
    except CompositionError as error:
        path, line = error.path, error.line
        message, _, fix = str(error).replace(f" at {path}:{line}:", ":", 1).partition("; ")
        yield Finding(message, fix or "correct this add_world", path, line)


RULES = [
    Rule(
        "WH205",
        "warning",
        "Every tool has a description",
        tools_are_described,
        "An agent chooses a tool by its description, so one without is skipped or misused, and "
        "the score then measures the world and not the agent. The description is the function's "
        "docstring, or description=. Hidden tools need none.",
    ),
    Rule(
        "WH206",
        "warning",
        "A prefixed tool's description names only tools that the agent can call",
        descriptions_name_callable_tools,
        "A tool_prefix changes names and never descriptions. One that says 'call create_customer "
        "first' still says so when the tool is offered as pay_create_customer, and an agent that "
        "obeys gets unknown_tool. Whole words are matched, so a tool with a plain name such as "
        "'search' also matches that word in a sentence; ignore those on the add_world line.",
    ),
    Rule(
        "WH207",
        "warning",
        "A shared tool is offered under one name",
        tools_have_one_name,
        "Two hosts that add one world share its store. If both offer its tools, the agent sees "
        "what look like two accounts and are one. Middleware belongs to the route, so the two "
        "names may also run different middleware and answer the same call differently.",
    ),
    Rule(
        "WH504",
        "error",
        "The composition seals",
        composition_seals,
        "Some mistakes show only when every world is put together, which is at first use and not "
        "at import: two tools with one name, an invalid prefixed name, a list that names no tool, "
        "a startup keyword bound to two values, or more stores than SQLite can attach. Until it "
        "is mended, the rules that need the plan (WH206, WH207, WH406 and WH601 to WH604) wait.",
    ),
]
