"""The checks of `Host`, `Origin` and the token, made before any route."""

from __future__ import annotations

import hmac
import ipaddress
from collections.abc import Collection
from urllib.parse import parse_qs, urlsplit

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from worldhost.server.site import Server
from worldhost.server.web import error_response, route_path


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _without_port(host: str) -> str:
    name, colon, port = host.rpartition(":")
    return name if colon and port.isdigit() else host


def allowed_origins(server: Server) -> set[str]:
    """The config's origins, spelled as a browser sends them."""
    return {origin.lower().rstrip("/") for origin in server.config.server.allowed_origins}


class RequestGuard:
    """ASGI middleware that refuses a foreign `Host` or `Origin`, and a missing token.

    `open_paths` need no token. One that ends in `*` matches any ending.
    """

    def __init__(self, app: ASGIApp, server: Server, open_paths: Collection[str]) -> None:
        settings = server.config.server
        self._app = app
        self._server = server
        self._token = settings.token.encode() if settings.token else None
        self._hosts = {host.lower() for host in settings.allowed_hosts}
        self._any_host = "*" in self._hosts or not (is_loopback(settings.host) or self._hosts)
        self._origins = allowed_origins(server)
        if settings.public_url is not None:
            public = urlsplit(settings.public_url.lower())
            self._hosts.add(_without_port(public.netloc))
            self._origins.add(f"{public.scheme}://{public.netloc}")
        self._open = {path for path in open_paths if not path.endswith("*")}
        self._open_below = tuple(path[:-1] for path in open_paths if path.endswith("*"))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        if refusal is None:
            scope["worldhost.server"] = self._server
            await self._app(scope, receive, send)
        else:
            await refuse(refusal, scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        """The response that turns the request away, or None to let it in."""
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"").decode("latin-1").lower()
        name = _without_port(host)
        is_known = self._any_host or name == "127.0.0.1" or not self._hosts.isdisjoint((host, name))
        if not is_known and not is_loopback(name):
            message = "this server does not answer to that Host; add it to server.allowed_hosts"
            return error_response(421, "foreign_host", message)
        if b"origin" in headers and "*" not in self._origins:
            origin = headers[b"origin"].decode("latin-1").lower()
            if origin not in self._origins and origin not in (f"http://{host}", f"https://{host}"):
                message = "requests from that Origin are refused; add it to server.allowed_origins"
                return error_response(403, "foreign_origin", message)
        if self._token is None:
            return None
        path = route_path(scope)
        if path in self._open or path.startswith(self._open_below):
            return None
        scheme, _, sent = headers.get(b"authorization", b"").partition(b" ")
        offered = [sent.strip()] if scheme.lower() == b"bearer" else []
        if scope["type"] == "websocket":
            query = parse_qs(scope["query_string"].decode("latin-1"))
            offered += [each.encode() for each in query.get("token", ())]
        if any(hmac.compare_digest(each, self._token) for each in offered):
            return None
        message = "send the server's token as `Authorization: Bearer`, or ?token= on a WebSocket"
        response = error_response(401, "unauthorized", message)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response


async def refuse(response: Response, scope: Scope, receive: Receive, send: Send) -> None:
    """Answer a request, or a WebSocket's handshake, with `response`."""
    if scope["type"] == "http" or "websocket.http.response" in scope.get("extensions", ()):
        await response(scope, receive, send)
    else:
        await send({"type": "websocket.close"})
