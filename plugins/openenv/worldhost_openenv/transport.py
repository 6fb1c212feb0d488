"""The OpenEnv transport: its routes, and what the host is told about them."""

from __future__ import annotations

from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute

from worldhost import hookimpl
from worldhost.transport import Server, Site, Transport, error_response, json_response
from worldhost_openenv.environment import NamedSessions
from worldhost_openenv.rpc import Rpc
from worldhost_openenv.schemas import SCHEMAS
from worldhost_openenv.sockets import Sockets
from worldhost_openenv.web_page import page_paths, page_routes

_STATELESS = {"/reset": "post", "/step": "post", "/state": "get"}
_USE_WS = "HTTP keeps no episode between requests; use the WebSocket at /ws, or POST /episodes"


def _operation(method: str, summary: str, status: int = 200) -> dict[str, Any]:
    return {method: {"summary": summary, "responses": {str(status): {"description": "JSON."}}}}


_OPENAPI = {
    "/metadata": _operation("get", "The world's name, description and version."),
    "/schema": _operation("get", "JSON schemas of the actions, observations and state of /ws."),
    "/list_environments": _operation("get", "The world's name, in a list."),
    "/mcp": _operation("post", "OpenEnv's JSON-RPC dialect: sessions, tools/list and tools/call."),
    **{path: _operation(verb, f"Refused. {_USE_WS}.", 400) for path, verb in _STATELESS.items()},
}


def _constant(path: str, value: Any) -> Route:
    async def endpoint(_: Request) -> Response:
        return json_response(value)

    return Route(path, endpoint)


async def _refuse_stateless(_: Request) -> Response:
    return error_response(400, "use_websocket", _USE_WS)


def _routes(site: Site, _: Any) -> list[BaseRoute]:
    world, sessions = site.world, NamedSessions(site)
    rpc = Rpc(site, sessions)
    metadata = {
        "name": world.name,
        "description": world.description or f"The {world.name} world.",
        "version": world.version,
        **dict.fromkeys(("readme_content", "author", "documentation_url")),
    }
    return [
        WebSocketRoute("/ws", Sockets(site, sessions, rpc)),
        Route("/mcp", rpc.post, methods=["POST"]),
        WebSocketRoute("/mcp", rpc.socket),
        _constant("/metadata", metadata),
        _constant("/schema", SCHEMAS),
        _constant("/list_environments", [world.name]),
        *(Route(path, _refuse_stateless, methods=["GET", "POST"]) for path in (*_STATELESS, "/ws")),
    ]


def _banner(server: Server, _: Any) -> str:
    site = next(iter(server.sites.values()))
    token = ', token="..."' if server.config.server.token else ""
    return (
        "Connect from Python, or with any OpenEnv client:\n"
        "    from worldhost_openenv import Client\n"
        f'    with Client("{site.url}"{token}) as env:\n'
        "        env.reset()\n"
        '        print([tool["name"] for tool in env.list_tools()])'
    )


@hookimpl
def worldhost_transport() -> Transport:
    return Transport(
        routes=_routes,
        server_routes=page_routes if page_paths() else None,
        static_paths=page_paths(),
        banner=_banner,
        openapi=_OPENAPI,
        reserved_tools=("reset", "step", "state", "close"),
        any_worker=True,
        key_parameters=("session_id",),
    )
