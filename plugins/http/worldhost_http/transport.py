"""The transport: each request under an episode's `http_url` is one turn."""

from __future__ import annotations

from typing import Any

from starlette.requests import Request as WireRequest
from starlette.responses import Response as WireResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from worldhost import hookimpl
from worldhost.transport import Site, Transport, error_response, failure_response, read_body
from worldhost_http.endpoint import TOOL_NAME, Endpoint, endpoint_of, to_arguments, to_response
from worldhost_http.messages import Request, Response

# The server frames and dates the response, and it alone may mark an error as its own.
_SERVER_HEADERS = frozenset({"content-length", "date", "transfer-encoding", "x-worldhost-error"})
# The host's errors, by code and the keys of their details: a world may use the same codes.
_STATUS_OF_HOST_ERROR: dict[tuple[str, ...], int] = {
    ("episode_over",): 409,
    ("internal_error", "id"): 500,
    ("recording_failed",): 500,
    ("result_too_large",): 500,
    ("timeout", "committed"): 504,
}


@hookimpl
def worldhost_transport() -> Transport:
    return Transport(agent_app=_agent_app)


def _agent_app(site: Site, _: object) -> ASGIApp | None:
    endpoint = endpoint_of(site.world)
    if endpoint is None:
        return None

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        try:
            response = await _take_turn(endpoint, WireRequest(scope, receive))
        except Exception as error:
            response = failure_response(error)
        await response(scope, receive, send)

    return app


async def _take_turn(endpoint: Endpoint, wire: WireRequest) -> WireResponse:
    arguments = to_arguments(await _read(wire))
    outcome = await wire.scope["worldhost.session"].call(TOOL_NAME, arguments, hidden=True)
    if outcome.error is None:
        return _write(to_response(outcome.result))
    if status := _host_status(outcome.error):
        return error_response(status, **outcome.error)
    return _write(endpoint.error_response(outcome.error))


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


def _write(response: Response) -> WireResponse:
    wire = WireResponse(response.body, response.status)
    wire.raw_headers += [
        (name.encode(), value.strip(" \t").encode("latin-1"))
        for name, value in response.headers
        if name not in _SERVER_HEADERS
    ]
    return wire
