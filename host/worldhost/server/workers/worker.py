"""One worker: uvicorn with no port of its own, which takes connections from its inboxes."""

from __future__ import annotations

import asyncio
import socket
import time
from collections.abc import Callable, Collection, Coroutine, Iterator
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.middleware import Middleware

from worldhost.server.heads import BoundedHttp
from worldhost.server.intake import Intake
from worldhost.server.run import _Uvicorn
from worldhost.server.workers import exchanges
from worldhost.server.workers.addresses import ToParent
from worldhost.server.workers.draining import Drain
from worldhost.server.workers.links import Link
from worldhost.server.workers.routing import WorkerRouter
from worldhost.server.workers.shared import FILES_OF_A_STATE, LEAVING, READY, WorkerState
from worldhost.server.workers.worker_peers import WorkerPeers

_LAST_MESSAGE_SECONDS = 0.05
_FIRST_REQUEST_SECONDS = 1.0
_LEAST_SPARE_CONNECTIONS = 16


class _CountedSet(set[Any]):
    """uvicorn's open connections, whose number the parent reads to place the next."""

    def __init__(self, state: WorkerState) -> None:
        self._state = state

    def add(self, connection: Any) -> None:
        super().add(connection)
        self._state.connections = len(self)

    def discard(self, connection: Any) -> None:
        super().discard(connection)
        self._state.connections = len(self)

    remove = discard


class _InboxIntake(Intake):
    """Takes the connections that the parent has accepted for this worker."""

    def __init__(
        self,
        peers: WorkerPeers,
        protocol: Callable[[], BoundedHttp],
        connections: Collection[Any],
        most: int,
    ) -> None:
        shared_files = peers.pool.most_idle_files + FILES_OF_A_STATE * len(peers.states)
        most = max(most - shared_files, peers.room + _LEAST_SPARE_CONNECTIONS)
        super().__init__(peers.state.clients.exit, protocol, connections, most)
        self._peers = peers

    def _waiting(self) -> Iterator[socket.socket]:
        for client in self._peers.state.clients.take_all():
            if client is None:
                self._peers.state.clients_taken += 1
            else:
                yield client

    def _files_in_use(self) -> int:
        # Each forwarded request has a link, and other workers forward about as many to this one.
        return super()._files_in_use() + 2 * len(self._peers.forwarding_since)

    async def _start(self, client: socket.socket) -> None:
        try:
            await super()._start(client)
        finally:
            self._peers.state.clients_taken += 1


class Worker(_Uvicorn):
    """`announce` is called once every worker is ready."""

    def __init__(
        self,
        app: Starlette,
        states: list[WorkerState],
        number: int,
        parent: ToParent,
        announce: Callable[[], object] | None,
    ) -> None:
        self._peers = WorkerPeers(app.state.server, app.state.agents, states, number, parent)
        self._router = WorkerRouter(app, self._peers)
        self._drain = Drain(app.state.server, self._peers)
        self._state, self._parent, self._announce = states[number], parent.socket, announce
        self._tasks: set[asyncio.Task[None]] = set()
        self._idle_links: set[Link] = set()
        app.user_middleware.append(Middleware(self._router.around))
        super().__init__(app, self._open_inboxes)
        self.server_state.connections = _CountedSet(self._state)

    def _open_inboxes(self) -> None:
        loop = asyncio.get_running_loop()
        connections, most = self.server_state.connections, self._most_connections
        self._intakes.append(_InboxIntake(self._peers, self._new_protocol, connections, most))
        loop.add_reader(self._state.links.exit, self._take_links)
        # The parent sends nothing, so this is readable only when it has died.
        loop.add_reader(self._parent, self._follow_parent)
        self._peers.addresses.start_idle_timers()
        self._state.beat()
        self._state.stage = READY

    def _follow_parent(self) -> None:
        asyncio.get_running_loop().remove_reader(self._parent)
        self.should_exit = True

    async def on_tick(self, counter: int) -> bool:
        self._state.beat()
        if self._announce is not None and all(state.stage == READY for state in self._peers.states):
            self._announce()
            self._announce = None
        if self._drain.try_to_leave():
            self._stop_taking_work()
            await self._await_first_requests()
            self._drain.close_sockets()
            # Their last messages must go out before uvicorn closes every socket without a word.
            await asyncio.sleep(_LAST_MESSAGE_SECONDS)
            self.should_exit = True
        return await super().on_tick(counter)

    async def _await_first_requests(self) -> None:
        """uvicorn would close a new connection as idle, and its client would not try again."""
        until = time.monotonic() + _FIRST_REQUEST_SECONDS
        while time.monotonic() < until:
            await asyncio.sleep(_LAST_MESSAGE_SECONDS)
            # A WebSocket has no `cycle`.
            if all(getattr(each, "cycle", True) for each in self.server_state.connections):
                return

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stop_taking_work()
        await super().shutdown(sockets)

    def _stop_taking_work(self) -> None:
        """What this worker leaves unread goes to its replacement."""
        self._state.stage = LEAVING
        self._stop_accepting()
        asyncio.get_running_loop().remove_reader(self._state.links.exit)
        for link in self._idle_links:
            link.stop_reading()

    async def _wait_tasks_to_complete(self) -> None:
        """uvicorn's last step before the lifespan ends, which closes the episodes."""
        try:
            await super()._wait_tasks_to_complete()
        finally:
            self._peers.addresses.are_left_to_replacement = True

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _take_links(self) -> None:
        for end in self._state.links.take_all():
            if end is not None:
                self._start(self._serve_link(end))

    async def _serve_link(self, end: socket.socket) -> None:
        link = await Link.over(end)
        try:
            while True:
                self._idle_links.add(link)
                if self._state.stage == LEAVING:
                    link.stop_reading()
                frame = await link.receive()
                self._idle_links.discard(link)
                if frame is None:
                    return
                # Anything else is the end of a request that has been answered.
                if isinstance(frame, tuple):
                    await self._answer(link, *frame)
        finally:
            link.transport.close()

    async def _answer(self, link: Link, kind: str, what: Any, given: Any) -> None:
        if kind == exchanges.REQUEST:
            scope = {**what, "state": self.lifespan.state.copy()}
            work = exchanges.answer_request(link, self._router.answer_forwarded, scope, given)
        else:
            work = exchanges.answer_call(
                link, partial(self._peers.ask, self._peers.number, what, given)
            )
        # As one of uvicorn's tasks, it is given time to end when the worker stops.
        task = asyncio.create_task(work)
        self.server_state.tasks.add(task)
        try:
            await task
        finally:
            self.server_state.tasks.discard(task)
