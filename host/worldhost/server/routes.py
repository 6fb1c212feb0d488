"""The routing table: the host's routes and each enabled transport's, for one world or several."""

from __future__ import annotations

from collections.abc import Sequence

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route

from worldhost.errors import ConfigError
from worldhost.server.agents import AgentRouter
from worldhost.server.harness import Harness
from worldhost.server.metrics import metrics_route
from worldhost.server.openapi import describe_api
from worldhost.server.overview import Overview
from worldhost.server.site import Server, Site
from worldhost.server.transport import Enabled, Transport
from worldhost.server.web import json_response


def all_routes(server: Server, agents: AgentRouter, enabled: list[Enabled]) -> list[BaseRoute]:
    """The app's routes. With several worlds, each world's are mounted under its name."""
    if len(server.sites) == 1:
        routes = _site_routes(next(iter(server.sites.values())), agents, enabled)
    else:
        routes = _host_routes(server, None, agents, enabled)
    routes.append(agents.mount())
    for _, transport, options in enabled:
        if transport.server_routes:
            routes += _noting_first_worker(
                server, transport, transport.server_routes(server, options)
            )
    taken = {getattr(route, "path", "/").split("/")[1] for route in routes}
    for name, site in server.sites.items():
        if site.prefix and name in taken:
            raise ConfigError(f"/{name} is the server's own, so serve world '{name}' alone")
        if site.prefix:
            routes.append(Mount(site.prefix, routes=_site_routes(site, agents, enabled)))
    # Last, so that a transport's own `/metrics`, or a world of that name, keeps its place.
    return [*routes, metrics_route(server)]


def _noting_first_worker(
    server: Server, transport: Transport, routes: Sequence[BaseRoute]
) -> Sequence[BaseRoute]:
    """`routes`, after noting those that must stay in the first worker."""
    if not transport.any_worker:
        server._first_workers_routes.update(dict.fromkeys(map(id, routes), transport))
    return routes


def open_paths(server: Server, enabled: list[Enabled]) -> list[str]:
    """The paths that need no token."""
    health = [f"{site.prefix}/health" for site in server.sites.values()]
    static = [path for each in enabled for path in each.transport.static_paths]
    return ["/agent/*", "/health", *health, *static]


def _host_routes(
    server: Server, site: Site | None, agents: AgentRouter, enabled: list[Enabled]
) -> list[BaseRoute]:
    routes = [*Overview(server, site).routes(), *Harness(server, site, agents).routes()]
    at_root = site is None or not site.prefix
    described = [
        transport
        for _, transport, _ in enabled
        if (site and transport.routes) or (at_root and transport.server_routes)
    ]
    own = [*routes, metrics_route(server)] if at_root else routes
    api = describe_api(site.world.name if site else "worldhost", own, described)

    async def openapi(_: Request) -> Response:
        return json_response(api)

    return [*routes, Route("/openapi.json", openapi)]


def _site_routes(site: Site, agents: AgentRouter, enabled: list[Enabled]) -> list[BaseRoute]:
    routes = _host_routes(site.server, site, agents, enabled)
    apps = agents.apps[site.world.name] = {}
    for name, transport, options in enabled:
        clashes = site.world.plan().routes.keys() & set(transport.reserved_tools)
        if clashes:
            tool = min(clashes)
            raise ConfigError(
                f"world '{site.world.name}' offers a tool named '{tool}', which the {name} "
                f"transport reserves; rename the tool, or serve with --disable {name}"
            )
        if transport.routes:
            routes += _noting_first_worker(site.server, transport, transport.routes(site, options))
        app = transport.agent_app(site, options) if transport.agent_app else None
        if app:
            apps[name] = app
    return routes
