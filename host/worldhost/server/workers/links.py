"""Links between workers. Each carries one exchange at a time, as pickled frames.

A link is a socket pair that one worker makes, and half of which it puts in the other's inbox. It
has no address, so nothing but a worker can send on one.
"""

from __future__ import annotations

import asyncio
import pickle
import socket
from collections import deque
from collections.abc import Callable
from typing import Any, cast

from worldhost.errors import HostError
from worldhost.server.workers.shared import WorkerState
from worldhost.store.trouble import report

_LENGTH_BYTES = 8
_MOST_UNREAD_FRAMES = 4
_MOST_IDLE_LINKS = 64
_INBOX_FULL_SECONDS = 0.01


class WorkerLost(HostError):
    """The worker that had a request stopped before it answered."""

    def __init__(self) -> None:
        super().__init__("a worker stopped")

    def __str__(self) -> str:
        return (
            "the server's worker stopped before it answered, so the request may or may not have "
            "taken effect; a recorded episode can go on, so check its state and try again"
        )


class Link(asyncio.Protocol):
    def __init__(self) -> None:
        self.is_closed = False
        # Whether the other end closed with the last of what was sent still unread.
        self.was_left_unread = False
        self.on_close: Callable[[], object] | None = None
        self._unparsed = bytearray()
        self._frames: deque[Any] = deque()
        self._changed = asyncio.Event()
        self._writable = asyncio.Event()
        self._writable.set()
        self._is_backed_up = False

    @classmethod
    async def over(cls, end: socket.socket) -> Link:
        _, link = await asyncio.get_running_loop().create_unix_connection(cls, sock=end)
        return link

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_closed = True
        self.was_left_unread = isinstance(exc, ConnectionResetError | BrokenPipeError)
        self._changed.set()
        self._writable.set()
        if self.on_close is not None:
            self.on_close()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def data_received(self, data: bytes) -> None:
        unparsed = self._unparsed
        unparsed += data
        while len(unparsed) >= _LENGTH_BYTES:
            end = _LENGTH_BYTES + int.from_bytes(unparsed[:_LENGTH_BYTES])
            if len(unparsed) < end:
                break
            self._frames.append(pickle.loads(unparsed[_LENGTH_BYTES:end]))
            del unparsed[:end]
            self._changed.set()
        if len(self._frames) > _MOST_UNREAD_FRAMES and not self._is_backed_up:
            self._is_backed_up = True
            self.transport.pause_reading()

    def stop_reading(self) -> None:
        if not self.transport.is_closing():
            self.transport.pause_reading()

    async def send(self, frame: Any) -> None:
        """Send `frame`, unless the link has closed. It waits while the other end is behind."""
        if not self.transport.is_closing():
            data = pickle.dumps(frame)
            self.transport.write(len(data).to_bytes(_LENGTH_BYTES) + data)
            await self._writable.wait()

    async def wait_for_frame(self) -> None:
        while not self._frames and not self.is_closed:
            self._changed.clear()
            await self._changed.wait()

    async def receive(self) -> Any:
        """The next frame, or None once the link has closed."""
        await self.wait_for_frame()
        if self._is_backed_up and len(self._frames) <= 1 and not self.transport.is_closing():
            self._is_backed_up = False
            self.transport.resume_reading()
        return self._frames.popleft() if self._frames else None


class LinkPool:
    """One worker's links to the others, which it keeps open between exchanges."""

    def __init__(self, states: list[WorkerState]) -> None:
        self._states = states
        self._idle: list[list[Link]] = [[] for _ in states]
        self._most_idle = max(2, _MOST_IDLE_LINKS // len(states))
        # The other workers keep as many idle links to this one.
        self.most_idle_files = 2 * self._most_idle * (len(states) - 1)

    async def take(self, worker: int) -> Link:
        """A link to `worker`. If that is dead, what is sent waits for its replacement."""
        idle = self._idle[worker]
        while idle:
            link = idle.pop()
            if not link.transport.is_closing():
                return link
        try:
            ours, theirs = socket.socketpair()
        except OSError as error:
            raise report(error) from error
        with theirs:
            try:
                while not self._states[worker].links.put(theirs):
                    await asyncio.sleep(_INBOX_FULL_SECONDS)
            except BaseException:
                ours.close()
                raise
        return await Link.over(ours)

    def give_back(self, worker: int, link: Link) -> None:
        if len(self._idle[worker]) < self._most_idle:
            self._idle[worker].append(link)
        else:
            link.transport.close()
