"""A session's tools and outcomes, in MCP's shapes."""

from __future__ import annotations

import asyncio
import math
from typing import Any, NamedTuple

from worldhost import NoEpisode
from worldhost.transport import Session, dump_json, jsonable
from worldhost_mcp.frames import Frame

# The SDK's clients cannot parse a message that is nested more than 200 deep.
_STRUCTURED_DEPTH = 180
# A larger result is wrapped off the event loop.
_SMALL_BYTES = 256 * 1024
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_RESULT_START = b'{"content":[{"type":"text","text":%b}],"isError":%b'
# The host's own message names the episode's id, which is not for the agent.
_CLOSED = {"code": "no_episode", "message": "this episode was closed", "details": None}


class Exchange(NamedTuple):
    """One request, the session that it is for, and the largest result that its client takes."""

    session: Session
    frame: Frame
    result_bytes: float = math.inf


def list_tools(session: Session) -> dict[str, Any]:
    routes = session.launcher.world.plan().routes
    read_only = {name for name, route in routes.items() if route.tool.read_only}
    return {"tools": [_listed(tool, tool["name"] in read_only) for tool in session.tools()]}


def _listed(tool: dict[str, Any], read_only: bool) -> dict[str, Any]:
    return {
        "name": tool["name"],
        "description": jsonable(tool["description"]),
        "inputSchema": tool["input_schema"],
        "annotations": {
            "readOnlyHint": read_only,
            "destructiveHint": not read_only,
            "idempotentHint": read_only,
            "openWorldHint": False,
        },
    }


async def call_tool(exchange: Exchange) -> bytes:
    """Take a turn, and give its result as JSON. The reward and rows are not for the agent."""
    session, frame, result_bytes = exchange
    try:
        # A call keeps its deadline even if the client cancels or leaves.
        outcome = await asyncio.shield(session.call(frame.tool, frame.arguments))
    except NoEpisode:
        return _failure(_CLOSED, result_bytes)
    if outcome.error is not None:
        return _failure(outcome.error, result_bytes)
    data = outcome.result_json
    if len(data) > _SMALL_BYTES:
        return await asyncio.to_thread(_result, data, result_bytes, is_error=False)
    return _result(data, result_bytes, is_error=False)


def _failure(error: dict[str, Any], result_bytes: float) -> bytes:
    return _result(dump_json({"error": error}), result_bytes, is_error=True)


def _result(data: bytes, result_bytes: float, *, is_error: bool) -> bytes:
    start = _RESULT_START % (dump_json(data.decode()), dump_json(is_error))
    if len(start) + len(data) > result_bytes or _is_too_deep(data):
        return start + b"}"
    # Before revision 2026-07-28, structured content has to be an object.
    structured = data if data.startswith(b"{") else b'{"result":%b}' % data
    return b'%b,"structuredContent":%b}' % (start, structured)


def _is_too_deep(data: bytes) -> bool:
    """Whether the brackets of strict JSON nest `_STRUCTURED_DEPTH` deep. It parses nothing."""
    if data.count(b"[") + data.count(b"{") < _STRUCTURED_DEPTH:
        return False
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    # Dropping quotes in pairs leaves every bracket inside or outside a string, as it was.
    marks = unescaped.translate(_AS_SQUARE, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(marks.split(b'"')[::2])
    # Each round removes the innermost level.
    for _ in range(_STRUCTURED_DEPTH - 1):
        brackets = brackets.replace(b"[]", b"")
        if not brackets:
            return False
    return True
