"""Answering an ordinary `tools/call` over HTTP as the SDK would, without its per-request set-up.

For each POST the SDK starts streams and tasks that cost several times what a call does. It still
gets every other request, and any call that is in the least unusual.
"""

from __future__ import annotations

from typing import Any

from starlette.types import Scope, Send

from worldhost.jsonrpc import result_frame
from worldhost.transport import dump_json
from worldhost_mcp.frames import Frame
from worldhost_mcp.tools import Exchange, call_tool

_WITH_HANDSHAKE = (None, b"2024-11-05", b"2025-03-26", b"2025-06-18", b"2025-11-25")
_SELF_CONTAINED = "2026-07-28"
_META = "io.modelcontextprotocol/"
_ENVELOPE_KEYS = {"jsonrpc", "id", "method", "params"}
_PARAM_KEYS = {"name", "_meta"}
_JSON = b"application/json"


class DirectCalls:
    def __init__(self, server_info: dict[str, Any], newest_revision: str) -> None:
        self._serves_self_contained = newest_revision >= _SELF_CONTAINED
        fields = {"resultType": "complete", "_meta": {f"{_META}serverInfo": server_info}}
        self._self_contained_ending = b"," + dump_json(fields)[1:]

    async def answer(self, exchange: Exchange, scope: Scope, send: Send) -> bool:
        """False, with nothing done, if the request is for the SDK."""
        ending = self._result_ending(exchange.frame, scope["headers"])
        if ending is None:
            return False
        result = await call_tool(exchange)
        # `ending` takes the place of the result's closing brace.
        body = result_frame(exchange.frame.envelope["id"], result[:-1] + ending)
        headers = [(b"content-type", _JSON), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})
        return True

    def _result_ending(self, frame: Frame, pairs: list[tuple[bytes, bytes]]) -> bytes | None:
        """How a result ends in the request's revision. None if it is no ordinary call."""
        envelope, headers = frame.envelope, dict(pairs)
        if not (
            type(frame.tool) is str
            and envelope.keys() == _ENVELOPE_KEYS
            and envelope["jsonrpc"] == "2.0"
            and envelope["params"].keys() <= _PARAM_KEYS
            and type(meta := envelope["params"].get("_meta", {})) is dict
            and len(headers) == len(pairs)
            and headers.get(b"content-type", b"").partition(b";")[0] == _JSON
            and _JSON in headers.get(b"accept", b"").replace(b" ", b"").split(b",")
        ):
            return None
        revision = headers.get(b"mcp-protocol-version")
        if f"{_META}protocolVersion" not in meta:
            return b"}" if revision in _WITH_HANDSHAKE else None
        if (
            self._serves_self_contained
            and revision == _SELF_CONTAINED.encode()
            and meta[f"{_META}protocolVersion"] == _SELF_CONTAINED
            and type(meta.get(f"{_META}clientCapabilities")) is dict
            and headers.get(b"mcp-method") == b"tools/call"
            and headers.get(b"mcp-name") == envelope["params"]["name"].encode()
        ):
            return self._self_contained_ending
        return None
