"""The app factory."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, NamedTuple

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import Receive, Scope, Send

from worldhost.episodes.journal import make_private_folder
from worldhost.errors import ConfigError, PluginError
from worldhost.limits import set_limits
from worldhost.plugins.config import Config, read_config
from worldhost.plugins.discovery import find_plugin
from worldhost.plugins.worlds import default_world_name, load_world
from worldhost.runtime.gate import set_concurrency
from worldhost.runtime.world import World
from worldhost.server.agents import AgentDoor
from worldhost.server.guard import Guard, refuse
from worldhost.server.harness import Harness
from worldhost.server.openapi import describe_api
from worldhost.server.site import Server, Site
from worldhost.server.transport import Transport
from worldhost.server.web import error_response, failure_response, json_response

_SHUTDOWN_SECONDS = 2


class Enabled(NamedTuple):
    name: str
    transport: Transport
    options: Any


def _load_transports(config: Config) -> list[Enabled]:
    enabled, found = config.enabled_transports(), []
    for name in config.transports:
        try:
            plugin = find_plugin("transports", name)
        except PluginError as error:
            raise ConfigError(f"{config.source('transports', name)}: {error}") from error
        if name in enabled:
            transport = plugin.load()
            if not isinstance(transport, Transport):
                raise PluginError(f"{plugin} must return a worldhost.transport.Transport")
            found.append(
                Enabled(name, transport, config.transport_options(name, transport.options))
            )
    return found


def _source_of(world: World | str) -> tuple[str, World]:
    if isinstance(world, str):
        return world, load_world(world)
    return f"{world.package}:world" if world.package else world.name, world


def _host_routes(
    server: Server, site: Site | None, door: AgentDoor, enabled: list[Enabled]
) -> list[BaseRoute]:
    routes = Harness(server, site, door).routes()
    described = [each.transport for each in enabled if site or each.transport.routes is None]
    api = describe_api(site.world.name if site else "worldhost", routes, described)

    async def openapi(_: Request) -> Response:
        return json_response(api)

    return [*routes, Route("/openapi.json", openapi)]


def _site_routes(site: Site, door: AgentDoor, enabled: list[Enabled]) -> list[BaseRoute]:
    routes = _host_routes(site.server, site, door, enabled)
    apps = door.apps[site.world.name] = {}
    for name, transport, options in enabled:
        for tool in sorted(site.world.plan().routes.keys() & set(transport.reserved_tools)):
            raise ConfigError(
                f"world '{site.world.name}' offers a tool named '{tool}', which the {name} "
                f"transport reserves; rename the tool, or serve with --disable {name}"
            )
        routes += transport.routes(site, options) if transport.routes else ()
        if transport.agent_app and (app := transport.agent_app(site, options)):
            apps[name] = app
    return routes


async def _not_found(scope: Scope, receive: Receive, send: Send) -> None:
    message = "nothing is served here; /openapi.json lists the routes that are on"
    await refuse(error_response(404, "not_found", message), scope, receive, send)


def create_app(*worlds: World | str, config: Config | Mapping[str, Any] | None = None) -> Starlette:
    """An ASGI app for `worlds`, else for the config's. `app.state.server` is its `Server`.

    A mapping for `config` has the shape of the config file, and overrides it. The config's limits
    and concurrency apply to the whole process.
    """
    settings = config if isinstance(config, Config) else read_config(None, config)
    set_limits(settings.limits)
    if settings.server.concurrency:
        set_concurrency(settings.server.concurrency)
    enabled = _load_transports(settings)
    server = Server(
        list(map(_source_of, worlds or settings.worlds or [default_world_name()])), settings
    )
    server.transports = [each.name for each in enabled]
    if settings.server.record:
        try:
            make_private_folder(str(server.recordings.data_dir / "episodes"))
        except OSError as error:
            raise ConfigError(
                f"cannot record in {server.recordings.data_dir}: {error.strerror}; "
                "choose another --data-dir, or pass --no-record"
            ) from error

    door = AgentDoor()
    routes: list[BaseRoute] = []
    if len(server.sites) == 1:
        routes += _site_routes(next(iter(server.sites.values())), door, enabled)
    else:
        routes += _host_routes(server, None, door, enabled)
    routes.append(door.mount())
    for _, transport, options in enabled:
        routes += transport.server_routes(server, options) if transport.server_routes else ()
    taken = {getattr(route, "path", "/").split("/")[1] for route in routes}
    for name, site in server.sites.items():
        if site.prefix and name in taken:
            raise ConfigError(f"/{name} is the server's own, so serve world '{name}' alone")
        if site.prefix:
            routes.append(Mount(site.prefix, routes=_site_routes(site, door, enabled)))

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for each in enabled:
                if each.transport.lifespan is not None:
                    await stack.enter_async_context(each.transport.lifespan(server, each.options))
            yield
            for session in list(server._sessions.open):
                session.close("the server is stopping")
            if closing := list(server._sessions.closing.values()):
                await asyncio.wait(closing, timeout=_SHUTDOWN_SECONDS)

    open_paths = [
        "/agent/*",
        "/health",
        *(f"{site.prefix}/health" for site in server.sites.values()),
    ]
    open_paths += [path for each in enabled for path in each.transport.static_paths]
    middleware = [Middleware(Guard, server, open_paths)]
    if origins := settings.server.allowed_origins:
        everything = {"allow_methods": ["*"], "allow_headers": ["*"]}
        middleware.insert(0, Middleware(CORSMiddleware, allow_origins=origins, **everything))  # type: ignore[arg-type]

    async def on_http_error(_: Request, error: Exception) -> Response:
        return failure_response(error)

    app = Starlette(
        routes=routes,
        middleware=middleware,
        lifespan=lifespan,
        exception_handlers={HTTPException: on_http_error},
    )
    app.router.default = _not_found
    app.state.server, app.state.transports = server, enabled
    return app
