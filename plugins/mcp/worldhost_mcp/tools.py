"""A session's tools and outcomes, in MCP's shapes."""

from __future__ import annotations

import asyncio
import math
from typing import Any, NamedTuple

from worldhost import NoEpisode, is_deeper_than
from worldhost.transport import Session, dump_json, jsonable, parse_json
from worldhost_mcp.frames import Frame

# The SDK's clients cannot parse a message that is nested more than 200 deep.
_STRUCTURED_DEPTH = 180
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
    return _result(outcome.result_json, result_bytes, is_error=False)


def _failure(error: dict[str, Any], result_bytes: float) -> bytes:
    return _result(dump_json({"error": error}), result_bytes, is_error=True)


def _result(data: bytes, result_bytes: float, *, is_error: bool) -> bytes:
    start = _RESULT_START % (dump_json(data.decode()), dump_json(is_error))
    if len(start) + len(data) > result_bytes:
        return start + b"}"
    may_be_deep = data.count(b"[") + data.count(b"{") > _STRUCTURED_DEPTH
    if may_be_deep and is_deeper_than(parse_json(data), _STRUCTURED_DEPTH):
        return start + b"}"
    # Before revision 2026-07-28, structured content has to be an object.
    structured = data if data.startswith(b"{") else b'{"result":%b}' % data
    return b'%b,"structuredContent":%b}' % (start, structured)
