"""The frozen plan of a world: its nodes, their startup order, and each tool's route."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from worldhost.names import ROOT
from worldhost.world.call import Middleware
from worldhost.world.tool import Tool

if TYPE_CHECKING:
    from worldhost.instance.world import World


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """One world in a composition, which gets one store in each instance.

    `path` is `main` for the root, and otherwise the `add_world` names that lead to it, joined by
    `/`. Worlds added twice in one `scope` share a node, whose other paths are its `aliases`.
    `index` is its place in `Plan.nodes`.
    """

    index: int
    path: str
    world: World = field(repr=False)
    scope: str | None
    aliases: tuple[str, ...]
    # Indexes of the nodes that it adds, by the names it gives them.
    children: Mapping[str, int] = field(repr=False)
    # Startup keywords bound by `add_world`.
    bound: Mapping[str, Any] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The node as JSON data, as fixtures store it."""
        return {
            "path": self.path,
            "world": self.world.name,
            "world_version": self.world.version,
            "schema_hash": self.world.schema_hash,
            "scope": self.scope,
            "aliases": list(self.aliases),
        }


class Layer(NamedTuple):
    """One middleware, and the node whose `ctx` it is given."""

    node: Node
    name: str
    middleware: Middleware


@dataclass(frozen=True, slots=True, eq=False)
class Route:
    """How the `name` that an agent calls reaches `tool`.

    `hosts` are the nodes on the way, from the root to the tool's owner. `chain` is their
    middleware, outermost first.
    """

    name: str
    tool: Tool
    hosts: tuple[Node, ...]
    chain: tuple[Layer, ...]

    @property
    def node(self) -> Node:
        """The node that owns the tool."""
        return self.hosts[-1]

    def to_dict(self) -> dict[str, Any]:
        """The route as JSON data, with nodes given by their paths."""
        return {
            "name": self.name,
            "tool": self.tool.name,
            "node": self.node.path,
            "route": [node.path for node in self.hosts],
            "chain": [{"node": layer.node.path, "middleware": layer.name} for layer in self.chain],
            **({"actors": list(self.tool.actors)} if self.tool.actors else {}),
        }


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    """A world and all that it adds, resolved and frozen. `World.plan()` gives it.

    `nodes` has the root first. `routes` has the tools that an agent sees, by name and in the order
    that they are listed. `startup_order` is the order in which the nodes' hooks run.
    """

    nodes: tuple[Node, ...]
    startup_order: tuple[Node, ...]
    routes: Mapping[str, Route]

    def routes_for(self, actor: str | None) -> dict[str, Route]:
        """Those of `routes` that `actor` sees. None stands for an agent with no name."""
        return {name: route for name, route in self.routes.items() if route.tool.is_open_to(actor)}

    def warnings(self, outer: Iterable[Middleware] | None = None) -> list[str]:
        """What the worlds' own middleware, or else `outer`, says is amiss with its options.

        A middleware says so through an attribute `warnings`, which takes the tools' names.
        """
        own = (layer.middleware for node in self.nodes for layer in own_chain(node))
        asking = [getattr(each, "warnings", None) for each in (own if outer is None else outer)]
        if not any(map(callable, asking)):
            return []
        names = [*self.routes, *self.hidden_routes()]
        if outer is None:
            # A call through a handle has the tool's own name, with no prefix.
            names += [name for node in self.nodes for name in node.world.tools]
        return list(dict.fromkeys(text for ask in asking if callable(ask) for text in ask(names)))

    def hidden_routes(self) -> dict[str, Route]:
        """The hidden tools of every node, by the names that `invoke(hidden=True)` takes.

        An added world's have the `tool_prefix`es of its path. One whose name is taken is left out.
        """
        found: dict[str, Route] = {}
        ways: dict[int, tuple[tuple[Node, ...], str]] = {0: ((self.nodes[0],), "")}
        for node in self.nodes:
            hosts, prefix = ways[node.index]
            for added in node.world.added_worlds:
                child = self.nodes[node.children[added.name]]
                ways.setdefault(child.index, ((*hosts, child), prefix + added.tool_prefix))
            chain = tuple(layer for host in hosts for layer in own_chain(host))
            for tool in node.world.tools.values():
                name = prefix + tool.name
                if tool.hidden and name not in found and not (node.index and name in self.routes):
                    found[name] = Route(name, tool, hosts, chain if tool.use_middleware else ())
        return found

    def to_dict(self) -> dict[str, Any]:
        """The plan as JSON data."""
        return {
            "nodes": [
                node.to_dict()
                | {"adds": {name: self.nodes[index].path for name, index in node.children.items()}}
                for node in self.nodes
            ],
            "startup_order": [node.path for node in self.startup_order],
            "tools": [route.to_dict() for route in self.routes.values()],
        }


def root_node(world: World) -> Node:
    """`world` as the root of a composition, before its children are known."""
    return Node(0, ROOT, world, scope=None, aliases=(), children={}, bound={})


def own_chain(node: Node) -> tuple[Layer, ...]:
    """The middleware that the node's own world declares, outermost first."""
    return tuple(Layer(node, name, function) for name, function in node.world._middleware)
