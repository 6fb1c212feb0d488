"""Sealing: turning what a world and its added worlds declare into one frozen `Plan`."""

from __future__ import annotations

from types import MappingProxyType

from worldhost.world.nodes import find_nodes, hosts_first
from worldhost.world.plan import Layer, Node, Plan, Route, own_chain
from worldhost.world.surface import Surfaces


def seal(root: Node) -> Plan:
    """The plan of the world at `root`, as it is declared now. Nothing is changed or run."""
    nodes = find_nodes(root)
    surfaces = Surfaces()
    for node in nodes:
        for added in node.world.added_worlds:
            surfaces.check_lists(added)
    chains: dict[tuple[Node, ...], tuple[Layer, ...]] = {}
    routes = {}
    for name, offer in surfaces.of(root.world).items():
        hosts: tuple[Node, ...] = (nodes[0],)
        for added in offer.through:
            hosts += (nodes[hosts[-1].children[added.name]],)
        if hosts not in chains:
            chains[hosts] = tuple(layer for host in hosts for layer in own_chain(host))
        chain = chains[hosts] if offer.tool.use_middleware else ()
        routes[name] = Route(name, offer.tool, hosts, chain)
    return Plan(nodes, hosts_first(nodes), MappingProxyType(routes))
