"""The APIs that a world serves: its own, and those of the added worlds that it includes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from worldhost import Node, Plan, Tool, World, WorldBug
from worldhost_http.api import Api, api_of
from worldhost_http.endpoint import TOOL_NAME, endpoint_of
from worldhost_http.route import Route


@dataclass(frozen=True)
class Service:
    """The `Api` or the handler of one node, served under `prefix`."""

    plan: Plan
    node: Node
    prefix: str

    @property
    def api(self) -> Api | None:
        return api_of(self.node.world)

    @property
    def routes(self) -> list[Route]:
        return [] if self.api is None else self.api._routes

    @property
    def handler_tool(self) -> Tool | None:
        world = self.node.world
        return None if endpoint_of(world) is None else world.tools[TOOL_NAME]

    def name_of(self, tool: Tool) -> str | None:
        """The name by which the root world calls `tool`; None if `add_world` leaves it out."""
        if self.node.index == 0:
            return tool.name
        reachable = self.plan.hidden_routes() if tool.hidden else self.plan.routes
        for name, route in reachable.items():
            if route.tool is tool and route.node is self.node:
                return name
        if tool.hidden:
            raise WorldBug(
                f"the hidden tool '{tool.name}' of '{self.node.path}' cannot be served, because "
                "another tool has its name; give its add_world a tool_prefix"
            )
        return None


def services_of(world: World) -> list[Service]:
    """The longest prefix first. It is empty for a world that has no HTTP API."""
    if api_of(world) is None and endpoint_of(world) is None:
        return []
    plan = world.plan()
    found = _with_included(Service(plan, plan.nodes[0], ""))
    return sorted(found, key=lambda service: -len(service.prefix))


def _with_included(service: Service) -> Iterator[Service]:
    yield service
    for name, prefix in () if service.api is None else service.api._included:
        node = service.plan.nodes[service.node.children[name]]
        yield from _with_included(Service(service.plan, node, service.prefix + prefix))


def routes(world: World) -> list[Route]:
    """Every route that `world` serves, by path. An added world's have its prefixes.

    Raises `WorldBug` if two of them take the same requests, or a hidden tool's name is taken.
    """
    served: list[Route] = []
    taken: dict[tuple[str, str], Route] = {}
    for service in services_of(world):
        if service.handler_tool is not None:
            service.name_of(service.handler_tool)
        for route in service.routes:
            name = service.name_of(route.tool)
            if name is not None:
                served.append(replace(route, name=name, path=service.prefix + route.path))
    for route in served:
        for method in route.methods:
            first = taken.setdefault((method, route._shape), route)
            if first is not route:
                raise WorldBug(
                    f"{method} {route.path} goes to both '{first.name}' and '{route.name}'; "
                    "include the added world under another prefix"
                )
    return sorted(served, key=lambda route: route.path)
