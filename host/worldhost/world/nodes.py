"""Finding a world's nodes, and the order in which they start."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from worldhost.names import ROOT, schema_name
from worldhost.world.added import AddedWorld
from worldhost.world.plan import Node

if TYPE_CHECKING:
    from worldhost.instance.world import World

# SQLite's own ceiling, which apsw's build allows in full.
MOST_ADDED_STORES = 125


@dataclass
class _Draft:
    index: int
    path: str
    world: World
    scope: str | None
    aliases: list[str] = field(default_factory=list)
    children: dict[str, int] = field(default_factory=dict)
    bound_by: dict[str, AddedWorld] = field(default_factory=dict)

    def bind(self, added: AddedWorld) -> None:
        for keyword, value in added.startup.items():
            first = self.bound_by.setdefault(keyword, added)
            if first is not added and first.startup[keyword] != value:
                raise added.error(
                    f"it binds startup keyword '{keyword}' of node '{self.path}' to {value!r}, but "
                    f"{first.place} binds it to {first.startup[keyword]!r}; make them agree, or "
                    "give one its own store="
                )

    def freeze(self) -> Node:
        bound: dict[str, Any] = {key: added.startup[key] for key, added in self.bound_by.items()}
        children, aliases = MappingProxyType(self.children), tuple(self.aliases)
        return Node(
            self.index,
            self.path,
            self.world,
            self.scope,
            aliases,
            children,
            MappingProxyType(bound),
        )


def find_nodes(root: World) -> tuple[Node, ...]:
    """Breadth first, so that each node's path is its shallowest route."""
    drafts = [_Draft(0, ROOT, root, None)]
    known: dict[tuple[World, str | None], _Draft] = {}
    sql_names: set[str] = set()
    for host in drafts:
        for added in host.world.added_worlds:
            scope = host.scope if added.store is None else added.store
            path = f"{host.path}/{added.name}" if host.index else added.name
            if child := known.get((added.world, scope)):
                child.aliases.append(path)
            elif len(drafts) > MOST_ADDED_STORES:
                raise added.error(
                    f"SQLite can attach at most {MOST_ADDED_STORES} added stores; "
                    "add fewer worlds, or let them share a scope"
                )
            elif schema_name(path) in sql_names:
                raise added.error(f"another store is '{schema_name(path)}' in SQL; rename one")
            else:
                child = known[added.world, scope] = _Draft(len(drafts), path, added.world, scope)
                drafts.append(child)
                sql_names.add(schema_name(path))
            host.children[added.name] = child.index
            child.bind(added)
    return tuple(draft.freeze() for draft in drafts)


def hosts_first(nodes: tuple[Node, ...]) -> tuple[Node, ...]:
    """Depth first; a shared node waits for the last of its hosts."""
    waiting_for = Counter(child for node in nodes for child in set(node.children.values()))
    order: list[Node] = []

    def visit(node: Node) -> None:
        order.append(node)
        for child in dict.fromkeys(node.children.values()):
            waiting_for[child] -= 1
            if not waiting_for[child]:
                visit(nodes[child])

    visit(nodes[0])
    return tuple(order)
