"""The frozen plan of a world: its nodes, their startup order, and each tool's route."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from worldhost.world.call import Middleware
from worldhost.world.tool import Tool

if TYPE_CHECKING:
    from worldhost.instance.world import World


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """One world in one scope, with one store. `index` is its place in `Plan.nodes`."""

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
    """How `name` reaches `tool`: through `hosts`, from the root to the owner, `node`."""

    name: str
    tool: Tool
    hosts: tuple[Node, ...]
    chain: tuple[Layer, ...]

    @property
    def node(self) -> Node:
        return self.hosts[-1]

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "tool": self.tool.name,
            "node": self.node.path,
            "route": [node.path for node in self.hosts],
            "chain": [{"node": layer.node.path, "middleware": layer.name} for layer in self.chain],
        }


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    """`nodes` has the root first. `routes` is the agent's surface, in the order it is listed."""

    nodes: tuple[Node, ...]
    startup_order: tuple[Node, ...]
    routes: Mapping[str, Route]

    def to_dict(self) -> dict[str, Any]:
        return {
            "nodes": [
                node.to_dict()
                | {"adds": {name: self.nodes[index].path for name, index in node.children.items()}}
                for node in self.nodes
            ],
            "startup_order": [node.path for node in self.startup_order],
            "tools": [route.to_dict() for route in self.routes.values()],
        }


def own_chain(node: Node) -> tuple[Layer, ...]:
    return tuple(Layer(node, name, function) for name, function in node.world._middleware)
