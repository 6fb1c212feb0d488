"""Public: JSON-RPC framing, for transports and clients that speak a dialect of it.

Importing it is cheap: the JSON parser loads when a frame is first read or written.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from worldhost.limits import Limits

__all__ = [
    "INTERNAL_ERROR",
    "INVALID_PARAMS",
    "INVALID_REQUEST",
    "METHOD_NOT_FOUND",
    "PARSE_ERROR",
    "RpcError",
    "error_reply",
    "is_request_id",
    "parse_frame",
    "result_frame",
]

PARSE_ERROR = -32700
"""The error code for a frame that is not JSON."""
INVALID_REQUEST = -32600
"""The error code for JSON that is not a valid request."""
METHOD_NOT_FOUND = -32601
"""The error code for a method that the server does not have."""
INVALID_PARAMS = -32602
"""The error code for parameters that the method does not accept."""
INTERNAL_ERROR = -32603
"""The error code for a failure of the server itself."""


class RpcError(Exception):
    """A JSON-RPC error. Keywords, such as `data=...`, become further members of its object."""

    def __init__(self, message: str, code: Any = INVALID_REQUEST, **members: Any) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.members = members

    def to_dict(self) -> dict[str, Any]:
        """The `error` member of a reply. The message is made safe to encode."""
        from worldhost.jsontext import jsonable

        return {"code": self.code, "message": jsonable(self.message), **self.members}


def parse_frame(frame: str | bytes, limits: Limits | None = None) -> Any:
    """The JSON value in a frame. Raises `RpcError`, with `PARSE_ERROR`, if it is not JSON.

    `limits` bounds the work, as in `parse_json`.
    """
    from worldhost.jsontext import parse_json

    try:
        return parse_json(frame, limits)
    except ValueError as error:
        raise RpcError(f"the message is not JSON ({error}); send UTF-8 JSON", PARSE_ERROR) from None


def is_request_id(value: Any) -> bool:
    """Whether `value` is text or an integer. A boolean is neither."""
    return type(value) in (int, str)


def error_reply(request_id: Any, error: RpcError) -> dict[str, Any]:
    """The reply that reports `error`, as JSON data. `request_id` is None if it is not known."""
    from worldhost.jsontext import jsonable

    return {"jsonrpc": "2.0", "id": jsonable(request_id), "error": error.to_dict()}


def result_frame(request_id: Any, result_json: bytes) -> bytes:
    """The encoded reply to a request that succeeded, around a result that is already JSON."""
    from worldhost.jsontext import dump_json

    return b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (dump_json(request_id), result_json)
