"""Answering one frame of `/ws`."""

from __future__ import annotations

from typing import Any

from worldhost import Limits
from worldhost.transport import dump_json, parse_json
from worldhost_openenv import replies
from worldhost_openenv.environment import Environment
from worldhost_openenv.replies import BadFrame
from worldhost_openenv.rpc import Rpc

_FRAME_KEYS = frozenset({"type", "data"})
_LISTING_KEYS = frozenset({"type", "metadata"})
_CALL_KEYS = _LISTING_KEYS | {"tool_name", "arguments"}
_TYPES = ("step", "reset", "state", "advance", "mcp", "close")
_ACTIONS = '{"type": "call_tool", "tool_name": NAME, "arguments": {...}} or {"type": "list_tools"}'


async def answer(text: str | None, environment: Environment, rpc: Rpc) -> bytes | None:
    """The reply, or None for `close`. No frame, however bad, ends the episode."""
    session = environment.session
    session.touch()
    try:
        if text is None:
            raise BadFrame("the frame is binary; send JSON in a text frame", code="INVALID_JSON")
        kind, data = await rpc.server.parse(text, _read)
        if kind == "step":
            if (tool := _tool_called(data)) is not None:
                return replies.call(tool, await session.call(tool, data.get("arguments", {})))
            return _list_tools(data, environment)
        if kind == "reset":
            return replies.reset(await environment.reset(data))
        if kind == "state":
            if data:
                raise BadFrame("state takes no data; choose state_format at the reset", "data")
            return b'{"type":"state","data":%b}' % await environment.state()
        if kind == "advance":
            if data.keys() != {"seconds"}:
                raise BadFrame('advance takes {"seconds": N}', "data")
            moved = await session.run(lambda episode: dump_json(episode.advance(data["seconds"])))
            return b'{"type":"advance","data":%b}' % moved
        if kind == "mcp":
            return b'{"type":"mcp","data":%b}' % await rpc.answer(data, environment)
        return None
    except Exception as error:
        return replies.failure(error)


def read_call(text: bytes, limits: Limits) -> tuple[str, Any] | None:
    """The tool and the arguments of a frame that is a valid call. Any other is for `answer`."""
    try:
        kind, data = _read(text, limits)
        tool = _tool_called(data) if kind == "step" else None
    except BadFrame:
        return None
    return None if tool is None else (tool, data.get("arguments", {}))


def _tool_called(action: dict[str, Any]) -> str | None:
    tool = action.get("tool_name")
    if type(tool) is not str or action.get("type", "call_tool") != "call_tool":
        return None
    if not action.keys() <= _CALL_KEYS:
        raise _extra_key(action, _CALL_KEYS, "data")
    return tool


def _read(text: str | bytes, limits: Limits) -> tuple[str, dict[str, Any]]:
    try:
        frame = parse_json(text, limits)
    except ValueError as error:
        raise BadFrame(f"the frame is not JSON: {error}", code="INVALID_JSON") from None
    if type(frame) is not dict:
        raise BadFrame('a frame is an object, {"type": ..., "data": {...}}')
    kind, data = frame.get("type"), frame.get("data")
    if kind not in _TYPES:
        raise BadFrame(f"a frame's type is one of {', '.join(_TYPES)}", code="UNKNOWN_TYPE")
    if not frame.keys() <= _FRAME_KEYS:
        raise _extra_key(frame, _FRAME_KEYS)
    if type(data) is dict:
        return kind, data
    if data is not None:
        raise BadFrame("a frame's data must be an object", "data")
    return kind, {}


def _list_tools(action: dict[str, Any], environment: Environment) -> bytes:
    if action.get("type") != "list_tools":
        raise BadFrame(f"an action is {_ACTIONS}", "data")
    if not action.keys() <= _LISTING_KEYS:
        raise _extra_key(action, _LISTING_KEYS, "data")
    environment.listings += 1
    return replies.listing(environment.session.tools(), environment.session.episode)


def _extra_key(fields: dict[str, Any], allowed: frozenset[str], *path: str) -> BadFrame:
    key = min(fields.keys() - allowed)[:80]
    return BadFrame(f"unknown key {key!r}; allowed: {', '.join(sorted(allowed))}", *path, key)
