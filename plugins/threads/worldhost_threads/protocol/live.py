"""The methods of a running server, over the live episodes of all its workers."""

from __future__ import annotations

from worldhost.jsonrpc import RpcError
from worldhost.transport import Episode, Server
from worldhost_threads import rpc
from worldhost_threads.protocol import shapes, stored
from worldhost_threads.protocol.paging import Page, parameter
from worldhost_threads.rpc import Json

_LIST_LOADED = "thread/loaded/list"
METHODS = (*stored.METHODS, _LIST_LOADED, rpc.RELEASE)


class LiveThreads:
    """One for each server. It runs on the event loop."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._about_one = server.share(self._about_one_here)
        self._statuses = server.share(self._statuses_here)
        self._unload = server.share(self._unload_here)

    async def answer(self, method: str, params: Json) -> Json:
        if method == rpc.RELEASE:
            return await self._release()
        if method == _LIST_LOADED:
            return await self._list_loaded(params)
        if method == "thread/list":
            return await self._from_disk(method, params, await self._all_statuses(patient=False))
        return await self._about_one.on_owner(parameter(params, "threadId", str), method, params)

    def _statuses_here(self) -> dict[str, str]:
        return {key: session.status for key, session in self._server.episodes.items()}

    async def _all_statuses(self, *, patient: bool) -> dict[str, str]:
        by_worker = await self._statuses.on_all(patient=patient)
        return {key: status for statuses in by_worker for key, status in statuses.items()}

    async def _about_one_here(self, method: str, params: Json) -> Json:
        session = self._server.episodes.get(parameter(params, "threadId", str))
        if session is None or session.episode is None:
            return await self._from_disk(method, params, {})
        return await self._about_live(method, params, session.episode, session.status)

    async def _from_disk(self, method: str, params: Json, statuses: dict[str, str]) -> Json:
        threads = stored.StoredThreads(self._server.recordings, statuses)
        return await self._server.run(lambda: threads.ask(method, params))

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

    async def _list_loaded(self, params: Json) -> Json:
        page = Page(params, "loaded", stored.ID_PATTERN, descending=False, bounded=False)
        # `release` clears a server to stop by this list, so no worker may be left out of it.
        loaded = sorted(await self._all_statuses(patient=True), reverse=page.descending)
        filled = page.fill((key, key) for key in loaded)
        return {"data": filled["data"], "nextCursor": filled["nextCursor"]}

    async def _release(self) -> Json:
        """Unload every episode, or none.

        With one worker nothing here waits, so no call can slip in. With several, one that does is
        answered and recorded before its episode closes.
        """
        statuses = await self._all_statuses(patient=True)
        busy = [key for key, status in statuses.items() if status == "active"]
        if busy:
            return {"busy": busy, "unloaded": []}
        by_worker = await self._unload.on_all(set(statuses), patient=True)
        return {"busy": [], "unloaded": [key for unloaded in by_worker for key in unloaded]}

    def _unload_here(self, idle: set[str]) -> list[str]:
        sessions = {key: each for key, each in self._server.episodes.items() if key in idle}
        for session in sessions.values():
            session.unload("the episode was unloaded by `worldhost release`")
        return list(sessions)
