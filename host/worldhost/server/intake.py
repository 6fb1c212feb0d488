"""`Intake`: taking new connections, as long as that leaves the episodes their open files."""

from __future__ import annotations

import asyncio
import math
import select
import socket
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from worldhost.server.heads import BoundedHttp
from worldhost.server.shortages import ShortageWarning

# Many, so that they join one batch of calls. uvloop's own server takes one in each iteration.
_MOST_AT_ONCE = 32
_RETRY_SECONDS = 0.02
_SHORTAGE_SECONDS = 1.0


def _has_unread_bytes(transport: asyncio.Transport) -> bool:
    poll = select.poll()
    poll.register(transport.get_extra_info("socket").fileno(), select.POLLIN)
    return bool(poll.poll(0))


class Intake:
    """Clients past `most` wait in the queue of `source`, and HTTP connections make room for them.

    `connections` is uvicorn's set of them, and `protocol` makes one.
    """

    def __init__(
        self,
        source: socket.socket,
        protocol: Callable[[], BoundedHttp],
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
        # Until then, each new connection ends with its first answer.
        self._short_until = -math.inf
        self._warn = ShortageWarning()
        source.setblocking(False)
        self._watch()

    def stop(self) -> None:
        if self._retry is not None:
            self._retry.cancel()
        self._loop.remove_reader(self._source.fileno())

    async def finish_starting(self) -> None:
        """Wait until uvicorn knows of each connection that was taken."""
        if self._starting:
            await asyncio.wait(self._starting)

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
            await self._loop.connect_accepted_socket(self._make_protocol, client)

    def _make_protocol(self) -> BoundedHttp:
        protocol = self._protocol()
        if time.monotonic() < self._short_until:
            protocol.retire(0)
        return protocol

    def _make_room(self) -> None:
        self.stop()
        self._retry = self._loop.call_later(_RETRY_SECONDS, self._watch)
        now = time.monotonic()
        self._short_until = now + _SHORTAGE_SECONDS
        for each in list(self._connections):
            if isinstance(each, BoundedHttp):
                # Its next answer says `Connection: close`, so its client loses no request.
                each.retire(0)
                if each.idle_at < now and not _has_unread_bytes(each.transport):
                    each.transport.close()
        self._warn("new clients are waiting for lack of open files; raise `ulimit -n`")
