"""A plan's middleware chains, each folded once into one callable that every instance shares."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from worldhost.errors import WorldBug, did_you_mean
from worldhost.world.call import Call, Handler, Middleware
from worldhost.world.plan import Layer, Node, Plan, own_chain
from worldhost.world.results import check_result
from worldhost.world.shapes import label
from worldhost.world.tool import Tool

if TYPE_CHECKING:
    from worldhost.instance.context import Ctx


class Target(NamedTuple):
    tool: Tool
    node: Node
    handler: Handler


def run_tool(ctx: Ctx[Any], call: Call) -> Any:
    """The end of every chain: validation, transaction, tool, result check, commit."""
    tool, engine, store = call.tool, ctx._engine, ctx._store
    keywords = tool._arguments.validate(call.arguments)
    outer_call, engine.current_call = engine.current_call, call
    depth, touched = len(store.levels), store.touch_count
    transaction = tool.transaction or tool.read_only
    try:
        if transaction:
            store.begin()
        result = tool.fn(ctx, **keywords)
        if len(store.levels) != depth + transaction:
            raise WorldBug(f"tool '{tool.name}' left ctx.db.transaction() open; use it in `with`")
        if tool.read_only and store.touch_count != touched:
            raise WorldBug(f"tool '{tool.name}' is read_only but wrote rows; remove one of the two")
        check_result(result, tool.name, store.activity.limits.result_bytes)
        if transaction:
            store.commit()
    except BaseException:
        store.rollback_to(depth)
        raise
    finally:
        engine.current_call = outer_call
    engine.checked_result = result
    return result


def wrap(middleware: Middleware, next_: Handler) -> Handler:
    return lambda ctx, call: middleware(ctx, call, next_)


def _at_node(index: int, next_: Handler) -> Handler:
    return lambda ctx, call: next_(ctx._engine.contexts[index], call)


def _fold(chain: Sequence[Layer], start: Node, owner: Node) -> Handler:
    """`chain` around the tool, for a caller that holds the `ctx` of `start`."""
    handler: Handler = run_tool
    inside = owner
    for layer in reversed(chain):
        if layer.node is not inside:
            handler, inside = _at_node(inside.index, handler), layer.node
        handler = wrap(layer.middleware, handler)
    return handler if inside is start else _at_node(inside.index, handler)


class Chains:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # Instances can move to a later plan only if this is the same.
        self.shape = [(node.path, node.world, node.scope) for node in plan.nodes]
        self._own: dict[Node, Handler] = {}
        folded: dict[tuple[tuple[Node, ...], bool], Handler] = {}
        self.surface: dict[str, Target] = {}
        for name, route in plan.routes.items():
            key = route.hosts, route.tool.use_middleware
            if key not in folded:
                folded[key] = _fold(route.chain, plan.nodes[0], route.node)
            self.surface[name] = Target(route.tool, route.node, folded[key])

    def own(self, node: Node, tool: Tool) -> Target:
        """`tool` behind its owner's middleware alone."""
        if node not in self._own:
            self._own[node] = _fold(own_chain(node), node, node)
        return Target(tool, node, self._own[node] if tool.use_middleware else run_tool)

    def surface_name(self, function: Callable[..., Any]) -> str:
        """The name that offers `function`. Over a diamond, that of the shortest route."""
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
        """What a call through the handle on node `index` runs."""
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
