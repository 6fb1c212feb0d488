"""The usual opening handshake of a WebSocket, as section 4.2 of RFC 6455 gives it.

uvicorn would write out the request that it has just parsed, for `websockets` to parse again. That
counts when each short episode has its own socket. A request that is unusual or wrong still goes
that way.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from websockets.datastructures import Headers
from websockets.http11 import Response
from websockets.utils import accept_key

# Sixteen bytes, in base64.
_KEY = re.compile(rb"[A-Za-z0-9+/]{22}==")
_UNUSUAL = frozenset({b"sec-websocket-protocol", b"content-length", b"transfer-encoding"})
# Well within the bounds of `websockets`, which refuses a long line or many headers.
_USUAL_BYTES, _USUAL_HEADERS = 4096, 64


def usual_key(request: Mapping[str, Any], url: bytes) -> str | None:
    """The key of a request to upgrade, given as its HTTP scope. None if it is unusual or wrong."""
    headers = dict(request["headers"])
    is_usual = (
        request["method"] == "GET"
        and url.isascii()
        and len(headers) == len(request["headers"]) <= _USUAL_HEADERS
        and len(b"".join([url, *headers, *headers.values()])) <= _USUAL_BYTES
        and headers.get(b"sec-websocket-version") == b"13"
        and _UNUSUAL.isdisjoint(headers)
    )
    key = _KEY.fullmatch(headers.get(b"sec-websocket-key", b"")) if is_usual else None
    return key[0].decode() if key else None


def socket_scope(request: Mapping[str, Any], url: bytes) -> dict[str, Any]:
    """The socket's ASGI scope, as uvicorn would make it."""
    path, _, query = url.partition(b"?")
    return {
        "type": "websocket",
        "asgi": request["asgi"] | {"spec_version": "2.4"},
        "http_version": "1.1",
        "scheme": "wss" if request["scheme"] == "https" else "ws",
        "server": request["server"],
        "client": request["client"],
        "root_path": request["root_path"],
        "path": request["root_path"] + unquote(path.decode()),
        "raw_path": request["root_path"].encode() + path,
        "query_string": query,
        "headers": request["headers"],
        "subprotocols": [],
        "state": request["state"],
        "extensions": {"websocket.http.response": {}},
    }


def acceptance(key: str) -> Response:
    """The response that opens the socket. uvicorn replaces its date as it sends it."""
    headers = Headers(Date="", Upgrade="websocket", Connection="Upgrade")
    headers["Sec-WebSocket-Accept"] = accept_key(key)
    return Response(101, "Switching Protocols", headers)
