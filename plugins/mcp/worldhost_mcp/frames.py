"""JSON-RPC frames, read before the SDK sees them.

The SDK drops or rejects a whole frame for arguments that are too large, too deep or not an
object. The host answers those with an error that the agent can read, and records the turn. So a
call's arguments are taken out here, and travel beside the frame.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from worldhost import Limits, get_limits
from worldhost.jsonrpc import RpcError, error_reply, is_request_id, parse_frame
from worldhost.transport import jsonable

# Far more than an envelope needs, and within what the SDK parses.
_ENVELOPE_DEPTH = 64
# The SDK parses an envelope again, on the event loop.
_ENVELOPE_VALUES = 10_000


class BadFrame(Exception):
    """A frame that is no JSON-RPC message. `reply` is the error to send back."""

    def __init__(self, error: RpcError, request_id: Any = None) -> None:
        self.reply = error_reply(request_id if is_request_id(request_id) else None, error)


class Frame(NamedTuple):
    """`envelope` is strict JSON data for the SDK. The rest is a `tools/call` as it was sent."""

    envelope: dict[str, Any]
    tool: Any = None
    arguments: Any = None


def _has_too_many_values(envelope: dict[str, Any]) -> bool:
    values: list[Any] = [envelope]
    for value in values:
        if isinstance(value, dict | list):
            if len(values) + len(value) > _ENVELOPE_VALUES:
                return True
            values += value.values() if isinstance(value, dict) else value
    return False


def read_frame(data: bytes, limits: Limits | None = None) -> Frame:
    """Parse a frame and take out a call's arguments. Raises `BadFrame` if it is no message."""
    try:
        message = parse_frame(data, limits or get_limits())
    except RpcError as error:
        raise BadFrame(error) from None
    if not isinstance(message, dict):
        raise BadFrame(RpcError("the message is not a JSON object; send one at a time"))
    tool = arguments = None
    params = message.get("params")
    if message.get("method") == "tools/call" and isinstance(params, dict):
        if not is_request_id(message.get("id")):
            raise BadFrame(RpcError("tools/call needs an id; give text or an integer"))
        tool, arguments = params.get("name"), params.pop("arguments", None)
    if len(data) > _ENVELOPE_VALUES and _has_too_many_values(message):
        too_many = f"apart from a call's arguments, send at most {_ENVELOPE_VALUES} values"
        raise BadFrame(RpcError(too_many), message.get("id"))
    return Frame(jsonable(message, _ENVELOPE_DEPTH), tool, {} if arguments is None else arguments)
