"""The app factory."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from worldhost.episodes.journal import make_private_folder
from worldhost.errors import ConfigError, PluginError
from worldhost.instance.world import World
from worldhost.plugins.config import Config, read_config
from worldhost.plugins.discovery import find_plugin
from worldhost.plugins.worlds import default_world_name, load_world
from worldhost.server.agents import AgentRouter
from worldhost.server.guard import RequestGuard, allowed_origins, refuse
from worldhost.server.redirects import PublicRedirects
from worldhost.server.routes import all_routes, open_paths
from worldhost.server.site import Server
from worldhost.server.transport import Enabled, Transport
from worldhost.server.web import error_response, failure_response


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


def _make_data_folder(server: Server) -> None:
    try:
        make_private_folder(str(server.recordings.data_dir / "episodes"))
    except OSError as error:
        raise ConfigError(
            f"cannot record in {server.recordings.data_dir}: {error.strerror}; "
            "choose another --data-dir, or pass --no-record"
        ) from error


def _middleware(server: Server, enabled: list[Enabled]) -> list[Middleware]:
    layers = [Middleware(RequestGuard, server, open_paths(server, enabled))]
    if (public_url := server.config.server.public_url) is not None:
        layers.append(Middleware(PublicRedirects, public_url))
    if not (origins := allowed_origins(server)):
        return layers
    cors = Middleware(
        CORSMiddleware, allow_origins=sorted(origins), allow_methods=["*"], allow_headers=["*"]
    )
    return [cors, *layers]


async def _on_http_error(_: Request, error: Exception) -> Response:
    return failure_response(error)


async def _not_found(scope: Scope, receive: Receive, send: Send) -> None:
    message = "nothing is served here; /openapi.json lists the routes that are on"
    await refuse(error_response(404, "not_found", message), scope, receive, send)


def create_app(*worlds: World | str, config: Config | Mapping[str, Any] | None = None) -> Starlette:
    """An ASGI app for `worlds`, else for the config's. `app.state.server` is its `Server`.

    A mapping for `config` has the shape of the config file, and overrides it. The config's limits
    and concurrency apply to this app alone. Raises `ConfigError` or `PluginError`.
    """
    settings = config if isinstance(config, Config) else read_config(None, config)
    enabled = _load_transports(settings)
    server = Server(
        list(map(_source_of, worlds or settings.worlds or [default_world_name()])), settings
    )
    server.transports = [each.name for each in enabled]
    if settings.server.record:
        _make_data_folder(server)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for each in enabled:
                runs_here = each.transport.any_worker or server._sessions.peers.number == 0
                if each.transport.lifespan is not None and runs_here:
                    await stack.enter_async_context(each.transport.lifespan(server, each.options))
            yield
            await server._sessions.close_all("the server is stopping")

    agents = AgentRouter()
    app = Starlette(
        routes=all_routes(server, agents, enabled),
        middleware=_middleware(server, enabled),
        lifespan=lifespan,
        exception_handlers={HTTPException: _on_http_error},
    )
    app.router.default = _not_found
    app.state.server, app.state.transports, app.state.agents = server, enabled, agents
    return app
