"""JSON requests and responses, with the server's limits and its one shape of error."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Scope

from worldhost.episodes.outcome import harness_error
from worldhost.errors import NoEpisode, OptionError
from worldhost.jsontext import dump_json

Endpoint = Callable[[Request], Awaitable[Response]]

_STATUS = {
    "capacity_reached": 503,
    "host_error": 503,
    "user_failed": 502,
    "internal_error": 500,
    "no_episode": 410,
    "recording_error": 409,
    "timeout": 504,
    "unknown_episode": 404,
}
_SLOW_SECONDS = 0.1
_CODE = {404: "not_found", 405: "method_not_allowed", 413: "too_large"}


def route_path(scope: Scope) -> str:
    """The path below the point where the app is mounted."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", "")) or "/"


def json_response(value: Any, status: int = 200) -> Response:
    """A response whose body is `value` as JSON."""
    return Response(dump_json(value), status, media_type="application/json")


def error_response(status: int, code: str, message: str, details: Any = None) -> Response:
    """A response with the body `{"error": {code, message, details}}`.

    Its `X-Worldhost-Error` header lets a client tell it from an error of a world's own API.
    """
    response = json_response(
        {"error": {"code": code, "message": message, "details": details}}, status
    )
    response.headers["X-Worldhost-Error"] = (
        code if code.isidentifier() and code.isascii() else "error"
    )
    return response


def failure_response(error: Exception) -> Response:
    """The `error_response` for an exception. An unexpected one is logged, and its text hidden."""
    if isinstance(error, HTTPException):
        code = _CODE.get(error.status_code, "bad_request")
        return error_response(error.status_code, code, error.detail)
    described = harness_error(error)
    return error_response(_STATUS.get(described["code"], 400), **described)


def json_endpoint(handler: Callable[[Request], Awaitable[Any]]) -> Endpoint:
    """Send what `handler` returns as JSON, and what it raises as an error with a fitting status."""

    @wraps(handler)
    async def endpoint(request: Request) -> Response:
        try:
            answer = await handler(request)
            return answer if isinstance(answer, Response) else json_response(answer)
        except Exception as error:
            return failure_response(error)

    return endpoint


async def read_body(request: Request) -> bytes:
    """The body, up to `limits.frame_bytes`. Raises Starlette's `HTTPException` past that."""
    server, body = request.scope["worldhost.server"], bytearray()
    limit = server.config.limits.frame_bytes
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise HTTPException(413, f"the request is larger than {limit} bytes; send less")
    except ClientDisconnect:
        raise HTTPException(400, "the client left before it had sent the request") from None
    server._note_received(len(body))
    return bytes(body)


async def read_json(request: Request) -> dict[str, Any]:
    """The body as a JSON object; `{}` if it is empty. Raises `OptionError` for anything else."""
    try:
        body = await request.scope["worldhost.server"].parse(await read_body(request) or b"{}")
    except ValueError as error:
        raise OptionError(f"the body is not JSON ({error}); send a JSON object") from None
    if not isinstance(body, dict):
        raise OptionError("the body is not a JSON object; put its fields in braces")
    return body


@contextmanager
def while_connected(request: Request) -> Iterator[None]:
    """End the block with `NoEpisode` if the client leaves, as during a slow reset.

    Read the request's body first.
    """
    task = asyncio.current_task()
    watchers: list[asyncio.Task[None]] = []
    assert task is not None

    async def cancel_on_disconnect() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        task.cancel()

    timer = asyncio.get_running_loop().call_later(
        _SLOW_SECONDS, lambda: watchers.append(asyncio.create_task(cancel_on_disconnect()))
    )
    try:
        yield
    except asyncio.CancelledError:
        if watchers and watchers[0].done() and task.uncancel() == 0:
            raise NoEpisode("the client left before its episode had started") from None
        raise
    finally:
        timer.cancel()
        for watcher in watchers:
            watcher.cancel()
