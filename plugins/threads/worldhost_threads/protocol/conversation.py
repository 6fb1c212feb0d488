"""One client's requests to a running server. This runs on the event loop."""

from __future__ import annotations

import logging
import sys
from typing import Any

from worldhost import __version__
from worldhost.jsonrpc import INTERNAL_ERROR, RpcError, is_request_id, parse_frame
from worldhost.transport import Episode, Server
from worldhost_threads import rpc
from worldhost_threads.protocol import shapes
from worldhost_threads.protocol.paging import Page, parameter, unknown_variant
from worldhost_threads.protocol.stored import ID_PATTERN, METHODS, StoredThreads
from worldhost_threads.rpc import Json

log = logging.getLogger("worldhost")


class Conversation:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._is_initialized = False

    async def reply(self, frame: str | bytes) -> Json | None:
        """The answer to a frame. A notification gets none."""
        try:
            request = parse_frame(frame)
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
        at_once = {"thread/loaded/list": self._list_loaded, rpc.RELEASE: self._release}
        if method == "initialize":
            return self._initialize()
        if method not in METHODS and method not in at_once:
            raise unknown_variant(method, ["initialize", *METHODS, *at_once])
        if not self._is_initialized:
            raise RpcError("Not initialized")
        if method in at_once:
            return at_once[method](params)
        live = self._server.episodes
        if method == "thread/list":
            return await self._from_disk(method, params, {i: s.status for i, s in live.items()})
        session = live.get(parameter(params, "threadId", str))
        if session is None or session.episode is None:
            return await self._from_disk(method, params, {})
        return await self._about_live(method, params, session.episode, session.status)

    async def _from_disk(self, method: str, params: Json, statuses: dict[str, str]) -> Json:
        stored = StoredThreads(self._server.recordings, statuses)
        return await self._server.run(lambda: stored.ask(method, params))

    async def _about_live(self, method: str, params: Json, episode: Episode, status: str) -> Json:
        path = None if episode.ephemeral else self._server.recordings.file_of(episode.id)
        if path is None and method != "thread/read":
            raise RpcError(f"ephemeral threads do not support {method}")
        try:
            if path is not None:
                return await self._from_disk(method, params, {episode.id: status})
        except RpcError:
            # A running episode whose file has gone must not look as if it had been unloaded.
            if method != "thread/read" or params.get("includeTurns"):
                raise
        thread = shapes.thread(episode.header, status, episode.turn_count, episode.updated_at, path)
        return {"thread": thread, "readState": None}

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

    def _list_loaded(self, params: Json) -> Json:
        page = Page(params, "loaded", ID_PATTERN, descending=False, bounded=False)
        filled = page.fill((i, i) for i in sorted(self._server.episodes, reverse=page.descending))
        return {"data": filled["data"], "nextCursor": filled["nextCursor"]}

    def _release(self, _: Json) -> Json:
        """Unload every episode, or none. Nothing here awaits, so no call can slip in."""
        sessions = dict(self._server.episodes)
        if busy := [each for each, session in sessions.items() if session.status == "active"]:
            return {"busy": busy, "unloaded": []}
        for session in sessions.values():
            session.unload("the episode was unloaded by `worldhost release`")
        return {"busy": [], "unloaded": list(sessions)}


def _failure(request_id: Any, error: RpcError) -> Json:
    # This protocol leaves out the "jsonrpc" member.
    return {"id": request_id, "error": error.to_dict()}
