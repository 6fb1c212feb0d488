"""One client's requests to a running server. This runs on the event loop."""

from __future__ import annotations

import logging
import sys
from typing import Any

from worldhost import __version__
from worldhost.jsonrpc import INTERNAL_ERROR, RpcError, is_request_id, parse_frame
from worldhost.transport import Server
from worldhost_threads import rpc
from worldhost_threads.protocol.live import METHODS, LiveThreads
from worldhost_threads.protocol.paging import parameter, unknown_variant
from worldhost_threads.rpc import Json

log = logging.getLogger("worldhost")


class Conversation:
    def __init__(self, server: Server, threads: LiveThreads) -> None:
        self._server = server
        self._threads = threads
        self._is_initialized = False

    async def reply(self, frame: str | bytes) -> Json | None:
        """The answer to a frame. A notification gets none."""
        try:
            request = await self._server.parse(frame, parse_frame)
        except RpcError as error:
            return _failure(None, error)
        if isinstance(request, dict) and "id" not in request:
            return None
        if not isinstance(request, dict) or not is_request_id(request["id"]):
            return _failure(None, RpcError("Invalid request: send {id, method, params}"))
        try:
            method, params = parameter(request, "method", str), request.get("params")
            if method is None or not isinstance(params, dict | None):
                raise RpcError("Invalid request: send {id, method, params}")
            return {"id": request["id"], "result": await self._answer(method, params or {})}
        except RpcError as error:
            return _failure(request["id"], error)
        except Exception:
            log.exception("the thread protocol failed on %r", request["method"])
            fault = RpcError("internal error; see the server's log", INTERNAL_ERROR)
            return _failure(request["id"], fault)

    async def _answer(self, method: str, params: Json) -> Json:
        if method == "initialize":
            return self._initialize()
        if method not in METHODS:
            raise unknown_variant(method, ["initialize", *METHODS])
        if not self._is_initialized:
            raise RpcError("Not initialized")
        return await self._threads.answer(method, params)

    def _initialize(self) -> Json:
        if self._is_initialized:
            raise RpcError("Already initialized")
        self._is_initialized = True
        return {
            "userAgent": f"worldhost/{__version__}",
            "codexHome": str(self._server.recordings.data_dir),
            "platformFamily": "unix",
            "platformOs": "macos" if sys.platform == "darwin" else sys.platform,
            "extraMethods": [rpc.RELEASE],
        }


def _failure(request_id: Any, error: RpcError) -> Json:
    # This protocol leaves out the "jsonrpc" member.
    return {"id": request_id, "error": error.to_dict()}
