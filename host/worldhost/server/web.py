"""JSON requests and responses, with the server's limits and its one shape of error."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Scope

from worldhost.episodes.outcome import harness_error
from worldhost.errors import OptionError
from worldhost.jsontext import dump_json, parse_json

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
    limit, body = request.scope["worldhost.server"].config.limits.frame_bytes, bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise HTTPException(413, f"the request is larger than {limit} bytes; send less")
    except ClientDisconnect:
        raise HTTPException(400, "the client left before it had sent the request") from None
    return bytes(body)


async def read_json(request: Request) -> dict[str, Any]:
    """The body as a JSON object; `{}` if it is empty. Raises `OptionError` for anything else."""
    try:
        body = parse_json(await read_body(request) or b"{}")
    except ValueError as error:
        raise OptionError(f"the body is not JSON ({error}); send a JSON object") from None
    if not isinstance(body, dict):
        raise OptionError("the body is not a JSON object; put its fields in braces")
    return body
