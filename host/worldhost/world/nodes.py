"""Finding a world's nodes, and the order in which they start."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from types import MappingProxyType

from worldhost.names import schema_name
from worldhost.world.added import AddedWorld
from worldhost.world.declarations import Declarations
from worldhost.world.plan import Node

# The most databases that SQLite can attach to one connection, as `inspect()` does.
MOST_ADDED_STORES = 125


@dataclass
class _Draft:
    """A node, and what is still being learned about it."""

    node: Node
    aliases: list[str] = field(default_factory=list)
    children: dict[str, int] = field(default_factory=dict)
    bound_by: dict[str, AddedWorld] = field(default_factory=dict)

    def bind(self, added: AddedWorld) -> None:
        for keyword, value in added.startup.items():
            first = self.bound_by.setdefault(keyword, added)
            if first is not added and first.startup[keyword] != value:
                raise added.error(
                    f"it binds startup keyword '{keyword}' of node '{self.node.path}' to "
                    f"{value!r}, but {first.place} binds it to {first.startup[keyword]!r}; "
                    "make them agree, or give one its own store="
                )

    def freeze(self) -> Node:
        bound = {keyword: added.startup[keyword] for keyword, added in self.bound_by.items()}
        return replace(
            self.node,
            aliases=tuple(self.aliases),
            children=MappingProxyType(self.children),
            bound=MappingProxyType(bound),
        )


def find_nodes(root: Node) -> tuple[Node, ...]:
    """`root` and every node below it. The search is breadth first, so each path is the shortest."""
    drafts = [_Draft(root)]
    known: dict[tuple[Declarations, str | None], _Draft] = {}
    sql_names: set[str] = set()
    for host in drafts:  # The list grows as nodes are found.
        for added in host.node.world.added_worlds:
            scope = host.node.scope if added.store is None else added.store
            path = added.name if host.node is root else f"{host.node.path}/{added.name}"
            child = known.get((added.world, scope))
            if child is not None:
                child.aliases.append(path)
            elif len(drafts) > MOST_ADDED_STORES:
                raise added.error(
                    f"SQLite can attach at most {MOST_ADDED_STORES} added stores; "
                    "add fewer worlds, or let them share a scope"
                )
            elif schema_name(path) in sql_names:
                raise added.error(f"another store is '{schema_name(path)}' in SQL; rename one")
            else:
                node = Node(len(drafts), path, added.world, scope, (), {}, {})
                child = known[added.world, scope] = _Draft(node)
                drafts.append(child)
                sql_names.add(schema_name(path))
            host.children[added.name] = child.node.index
            child.bind(added)
    return tuple(draft.freeze() for draft in drafts)


def hosts_first(nodes: tuple[Node, ...]) -> tuple[Node, ...]:
    """The startup order: depth first, with a shared node after all the nodes that add it."""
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
