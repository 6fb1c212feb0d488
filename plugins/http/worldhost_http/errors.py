"""A `ToolError` as an HTTP response, for an API that has no error shape of its own."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

from worldhost import ToolError, WorldBug
from worldhost_http.messages import Response

ErrorRenderer: TypeAlias = Callable[[ToolError], Response]

_HANDLER_STATUSES = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "rate_limited": 429,
    "db_error": 500,
    "internal": 500,
    "internal_error": 500,
    "connection_lost": 502,
    "unavailable": 503,
    "timeout": 504,
}
# A mounted handler may use these codes for its own ends, and they give 400 there.
_API_STATUSES = _HANDLER_STATUSES | {
    "no_route": 404,
    "method_not_allowed": 405,
    "unsupported_media_type": 415,
    "not_implemented": 501,
}


def status_of(error: ToolError) -> int:
    """The status that an `Api` gives the error's code by default; 400 for a code it lacks."""
    return _API_STATUSES.get(str(error.code).lower(), 400)


def render_api_error(error: ToolError) -> Response:
    wait = error.details.get("retry_after") if isinstance(error.details, dict) else None
    headers = {"retry-after": str(math.ceil(wait))} if isinstance(wait, int | float) else {}
    return Response.json({"error": error.to_dict()}, status_of(error), headers)


def render_handler_error(error: ToolError) -> Response:
    status = _HANDLER_STATUSES.get(str(error.code).lower(), 400)
    return Response.json({"error": error.to_dict()}, status)


def checked(response: object, maker: str) -> Response:
    if not isinstance(response, Response):
        raise WorldBug(
            f"{maker} returned {type(response).__name__}; return a worldhost_http.Response"
        )
    return response
