"""The transport: each request under an episode's `http_url` is one turn."""

from __future__ import annotations

import asyncio
from typing import Any
from urllib.parse import quote, urlsplit

from starlette.requests import Request as WireRequest
from starlette.responses import Response as WireResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from worldhost import CallTimeout, hookimpl
from worldhost.transport import Server, Site, Transport, error_response, failure_response, read_body
from worldhost_http.address import Address
from worldhost_http.exchange import prepare
from worldhost_http.messages import Request, Response
from worldhost_http.services import routes, services_of

# The server frames and dates the response, and it alone may mark an error as its own.
_SERVER_HEADERS = frozenset({"content-length", "date", "transfer-encoding", "x-worldhost-error"})
_LARGE_RESULT_BYTES = 64 * 1024
# The host's errors, by code and the keys of their details: a world may use the same codes.
_STATUS_OF_HOST_ERROR: dict[tuple[str, ...], int] = {
    ("episode_over",): 409,
    ("internal_error", "id"): 500,
    ("log_full", "log_bytes"): 507,
    ("result_too_large",): 500,
    ("timeout", "committed"): 504,
}


@hookimpl
def worldhost_transport() -> Transport:
    return Transport(agent_app=_agent_app, any_worker=True)


def _agent_app(site: Site, _: object) -> ASGIApp | None:
    if not services_of(site.world):
        return None
    # Routes that clash stop the server now, not each request later.
    routes(site.world)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        try:
            response = await _take_turn(WireRequest(scope, receive))
        except Exception as error:
            response = failure_response(error)
        await response(scope, receive, send)

    return app


async def _take_turn(wire: WireRequest) -> WireResponse:
    session = wire.scope["worldhost.session"]
    request, address = await _read(wire), _address(wire)
    # Off the event loop, because it runs the world's `authenticate` and parses the body.
    preparing = session.run(lambda each: prepare(each.instance, request, address, session.actor))
    try:
        async with asyncio.timeout(wire.scope["worldhost.server"].config.limits.call_seconds):
            exchange = await preparing
    except TimeoutError:
        raise CallTimeout from None
    outcome = await session.call(exchange.tool, exchange.arguments, **exchange.options)
    if outcome.error is None:

        def render() -> WireResponse:
            return _write(exchange.succeeded(outcome.result), request.method)

        is_large = len(outcome.result_json) > _LARGE_RESULT_BYTES
        server: Server = wire.scope["worldhost.server"]
        return await server.run(render) if is_large else render()
    if outcome.is_unscored:
        return error_response(
            503 if outcome.error["code"] == "host_error" else 500, **outcome.error
        )
    if status := _host_status(outcome.error):
        return error_response(status, **outcome.error)
    return _write(exchange.failed(outcome.error), request.method)


def _address(wire: WireRequest) -> Address:
    """The episode's address as this client reached it. Its path ends in `/agent/TOKEN/http`."""
    root = wire.scope["root_path"]
    token = root.split("/")[-2]
    public_url = wire.scope["worldhost.server"].config.server.public_url
    if public_url is not None:
        scheme, host, path, *_ = urlsplit(public_url)
        return Address(f"{scheme}://{host}", f"{path}/agent/{token}/http", token=token)
    host = quote(wire.headers.get("host") or wire.url.netloc, safe=":[]")
    return Address(f"{wire.scope['scheme']}://{host}", quote(root), token=token)


def _host_status(error: dict[str, Any]) -> int | None:
    details = error["details"] if isinstance(error["details"], dict) else {}
    match error["code"], details:
        case "invalid_arguments", {"violations": [{"path": "", "type": "too_large"}]}:
            return 413
    return _STATUS_OF_HOST_ERROR.get((error["code"], *details))


async def _read(wire: WireRequest) -> Request:
    scope = wire.scope
    # From the raw path, in which `%2F` is not yet a slash.
    whole = (scope.get("raw_path") or scope["path"].encode()).decode(errors="replace")
    below = whole.split("/")[scope["root_path"].count("/") + 1 :]
    query = scope["query_string"].decode(errors="replace")
    body = await read_body(wire)
    return Request(wire.method, "/" + "/".join(below), query, wire.headers.items(), body)


def _write(response: Response, method: str) -> WireResponse:
    wire = WireResponse(response.body, response.status)
    if method == "HEAD" and not response.body:
        # The length is that of the body which GET would send, and only the world knows it.
        length = (response.header("content-length") or "").strip()
        is_known = length.isascii() and length.isdigit() and len(length) < 19
        wire.raw_headers = [(b"content-length", length.encode())] if is_known else []
    wire.raw_headers += [
        (name.encode(), value.strip(" \t").encode("latin-1"))
        for name, value in response.headers
        if name not in _SERVER_HEADERS
    ]
    return wire
