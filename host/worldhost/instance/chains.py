"""A plan's middleware chains, each folded once into one callable that every instance shares."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from worldhost.errors import WorldBug, did_you_mean, printable
from worldhost.world.call import Handler, Middleware
from worldhost.world.functions import label
from worldhost.world.plan import Layer, Node, Plan, own_chain
from worldhost.world.tool import Tool

_MOST_WARNINGS = 100


class Target(NamedTuple):
    """What a call runs: `handler` is the middleware chain around `tool`, which `node` owns."""

    tool: Tool
    node: Node
    handler: Handler


def wrap(middleware: Middleware, next_: Handler) -> Handler:
    """`middleware` around `next_`, as one handler."""
    return lambda ctx, call: middleware(ctx, call, next_)


def _at_node(index: int, next_: Handler) -> Handler:
    """A handler that calls `next_` with the `ctx` of node `index`, whichever it is given."""
    return lambda ctx, call: next_(ctx._engine.contexts[index], call)


def _fold(chain: Sequence[Layer], run_tool: Handler, start: Node, owner: Node) -> Handler:
    """`chain` around `run_tool`, as one handler that takes the `ctx` of `start`.

    Each middleware is given the `ctx` of its own node, and the tool that of `owner`.
    """
    handler: Handler = run_tool
    inside = owner
    for layer in reversed(chain):
        if layer.node is not inside:
            handler, inside = _at_node(inside.index, handler), layer.node
        handler = wrap(layer.middleware, handler)
    return handler if inside is start else _at_node(inside.index, handler)


class Chains:
    """A plan, ready to run. `surface` has a target for each tool that an agent sees, by name."""

    def __init__(self, plan: Plan, run_tool: Handler) -> None:
        self.plan = plan
        self._run_tool = run_tool
        self._warned: set[str] | None = None
        # The stores that the plan needs. A live instance can adopt a newer plan of the same shape.
        self.shape = [(node.path, node.world, node.scope) for node in plan.nodes]
        self.timers = [(node, timer) for node in plan.startup_order for timer in node.world._timers]
        self.timers_are_checked = False
        self._own: dict[Node, Handler] = {}
        self._hidden: dict[str, Target] = {}
        folded: dict[tuple[tuple[Node, ...], bool], Handler] = {}
        self.surface: dict[str, Target] = {}
        for name, route in plan.routes.items():
            key = route.hosts, route.tool.use_middleware
            if key not in folded:
                folded[key] = _fold(route.chain, run_tool, plan.nodes[0], route.node)
            self.surface[name] = Target(route.tool, route.node, folded[key])

    def log_warnings(self, outer: Sequence[Middleware]) -> None:
        """Log each warning of the worlds' middleware and of `outer`, once for all instances."""
        found = self.plan.warnings(outer) if outer else []
        if self._warned is None:
            self._warned = set()
            found += self.plan.warnings()
        for text in found:
            if text not in self._warned and len(self._warned) < _MOST_WARNINGS:
                self._warned.add(text)
                logging.getLogger("worldhost").warning("%s", printable(text, 500))

    def own(self, node: Node, tool: Tool) -> Target:
        """`tool` behind its owner's middleware alone."""
        if node not in self._own:
            self._own[node] = _fold(own_chain(node), self._run_tool, node, node)
        return Target(tool, node, self._own[node] if tool.use_middleware else self._run_tool)

    def hidden(self, name: str) -> Target | None:
        """The hidden tool of an added world, behind the middleware of that world and its hosts."""
        if name not in self._hidden:
            route = self.plan.hidden_routes().get(name)
            if route is None:
                return None
            handler = _fold(route.chain, self._run_tool, self.plan.nodes[0], route.node)
            self._hidden[name] = Target(route.tool, route.node, handler)
        return self._hidden[name]

    def surface_name(self, function: Callable[..., Any]) -> str:
        """The name under which agents see `function`: that of its shortest route."""
        routes = [route for route in self.plan.routes.values() if route.tool.fn == function]
        if not routes:
            raise WorldBug(
                f"function '{label(function)}' is not a tool that this world offers; "
                "register it, or let it through add_world's list"
            )
        if len({(route.node, route.tool) for route in routes}) > 1:
            places = [f"{route.name} at {route.node.path}" for route in routes]
            raise _ambiguous(function, places, "call it by one of those names")
        return min(routes, key=lambda route: len(route.hosts)).name

    def below(self, index: int, wanted: str | Callable[..., Any]) -> Target:
        """The target of a call through a handle on node `index`.

        A name must be one of that world's own tools. A function may also be of a world that it
        adds.
        """
        start = self.plan.nodes[index]
        if isinstance(wanted, str):
            tools = start.world.tools
            if wanted not in tools:
                raise WorldBug(
                    f"world '{start.world.name}' has no tool of its own named '{wanted}'; use the "
                    f"name without any prefix.{did_you_mean(wanted, tools)}"
                )
            return self.own(start, tools[wanted])
        reached = [start]
        for node in reached:
            children = dict.fromkeys(self.plan.nodes[child] for child in node.children.values())
            reached += [child for child in children if child not in reached]
        found = [(n, t) for n in reached for t in n.world.tools.values() if t.fn == wanted]
        if not found:
            raise WorldBug(
                f"function '{label(wanted)}' is not a tool of '{start.path}' or of a world that "
                "it adds; call it through the handle of its own world"
            )
        if len(found) > 1:
            places = [f"{tool.name} at {node.path}" for node, tool in found]
            raise _ambiguous(wanted, places, "call it through the handle of one, or by name")
        return self.own(*found[0])


def _ambiguous(function: Callable[..., Any], candidates: list[str], fix: str) -> WorldBug:
    return WorldBug(f"function '{label(function)}' is ambiguous: {', '.join(candidates)}; {fix}")
