"""`Intake`: taking new connections, as long as that leaves the episodes their open files."""

from __future__ import annotations

import asyncio
import math
import socket
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from worldhost.episodes.outcome import log
from worldhost.server.heads import BoundedHttp

# Many, so that they join one batch of calls. uvloop's own server takes one in each iteration.
_MOST_AT_ONCE = 32
_RETRY_SECONDS = 0.02
_SECONDS_BETWEEN_WARNINGS = 30


class Intake:
    """Clients past `most` wait in the queue of `source`, and idle connections make room for them.

    `connections` is uvicorn's set of them, and `protocol` makes one.
    """

    def __init__(
        self,
        source: socket.socket,
        protocol: Callable[[], asyncio.Protocol],
        connections: Collection[Any],
        most: int,
    ) -> None:
        self._source = source
        self._protocol = protocol
        self._connections = connections
        self._most = most
        self._loop = asyncio.get_running_loop()
        self._starting: set[asyncio.Task[None]] = set()
        self._retry: asyncio.TimerHandle | None = None
        self._warned_at = -math.inf
        source.setblocking(False)
        self._watch()

    def stop(self) -> None:
        if self._retry is not None:
            self._retry.cancel()
        self._loop.remove_reader(self._source.fileno())

    def _watch(self) -> None:
        self._loop.add_reader(self._source.fileno(), self._take)

    def _waiting(self) -> Iterator[socket.socket]:
        """The clients that wait. Raises `OSError` if there is no file for the next."""
        with suppress(BlockingIOError, ConnectionError):
            while True:
                yield self._source.accept()[0]

    def _files_in_use(self) -> int:
        return len(self._connections) + len(self._starting)

    def _take(self) -> None:
        room = min(self._most - self._files_in_use(), _MOST_AT_ONCE)
        try:
            for client in islice(self._waiting(), max(room, 0)):
                task = self._loop.create_task(self._start(client))
                self._starting.add(task)
                task.add_done_callback(self._starting.discard)
        except OSError:
            room = 0
        if room <= 0:
            self._make_room()

    async def _start(self, client: socket.socket) -> None:
        with suppress(OSError):  # The client has gone already.
            await self._loop.connect_accepted_socket(self._protocol, client)

    def _make_room(self) -> None:
        self.stop()
        self._retry = self._loop.call_later(_RETRY_SECONDS, self._watch)
        now = time.monotonic()
        idle = [
            each
            for each in self._connections
            if isinstance(each, BoundedHttp) and each.idle_at < now
        ]
        for each in sorted(idle, key=lambda each: each.idle_at)[:_MOST_AT_ONCE]:
            each.transport.close()
        if now > self._warned_at + _SECONDS_BETWEEN_WARNINGS:
            self._warned_at = now
            log.warning("new clients are waiting for lack of open files; raise `ulimit -n`")
