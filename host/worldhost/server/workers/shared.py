"""What the parent and all its workers share: a block of memory, and each worker's inboxes.

Nothing here has a lock, which a worker could hold as it froze. A worker writes only its own part,
and the parent writes it only while that worker is dead.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import socket
import time
from collections.abc import Collection, Iterator
from typing import Any

from worldhost.server.tally import Count, Tally

# The stages of a worker. It is `ABSENT` from its death until its replacement is ready.
ABSENT, READY, DRAINING, LEAVING = range(4)

# A worker whose event loop has been silent for longer is given no new work.
_SILENT_SECONDS = 1.0
# After this long, a tool is taken to hold the worker's interpreter.
FROZEN_SECONDS = 3.0
# Both ends of two inboxes and a bell, which every process keeps open.
FILES_OF_A_STATE = 6
_ID_BYTES = 36
# The zeros after each id keep a search from matching across two rows.
_ROW_BYTES = 40
_MOST_ROWS = 1 << 20


class Inbox:
    """A queue of open sockets for one worker. It outlives the worker, and keeps what is in it."""

    def __init__(self) -> None:
        self._entrance, self.exit = socket.socketpair(type=socket.SOCK_DGRAM)
        self._entrance.setblocking(False)
        self.exit.setblocking(False)

    def put(self, connection: socket.socket) -> bool:
        """Move `connection` into the inbox. If that is full, return False and leave it open."""
        try:
            socket.send_fds(self._entrance, [b"."], [connection.fileno()])
        except OSError:
            return False
        connection.close()
        return True

    def take_all(self) -> Iterator[socket.socket | None]:
        """The sockets that wait. None stands for one that was lost for lack of open files."""
        while True:
            try:
                _, descriptors, _, _ = socket.recv_fds(self.exit, 1, 1)
            except OSError:
                return
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            yield socket.socket(fileno=descriptors[0]) if descriptors else None


class Bell:
    """A way for any process to wake one thread of a worker."""

    def __init__(self) -> None:
        self._button, self._ringer = socket.socketpair(type=socket.SOCK_DGRAM)
        self._button.setblocking(False)

    def ring(self) -> None:
        with contextlib.suppress(OSError):  # It is full of rings already.
            self._button.send(b".")

    def wait(self, seconds: float) -> None:
        """Return at the next ring, or after `seconds`."""
        self._ringer.settimeout(seconds)
        with contextlib.suppress(OSError):
            self._ringer.recv(1)


class _StuckTools(Count):
    """A tool that holds the interpreter is stuck too, although its worker cannot count it."""

    def __get__(self, tally: Any, _: object = None) -> int:
        is_frozen = tally.stage in (READY, DRAINING) and tally.silent_seconds > FROZEN_SECONDS
        return max(super().__get__(tally), int(is_frozen))


class WorkerState(Tally):
    """What all processes know of one worker. Its replacement takes this over."""

    stuck_tools = _StuckTools(3)
    stage = Count(5)
    connections = Count(6)
    # How many clients' connections it has taken from `clients`.
    clients_taken = Count(7)
    _beat_ms = Count(8)
    _rows_used = Count(9)
    # Under `server.concurrency`: its calls that count, and when the first of the rest arrived.
    running_calls = Count(10)
    waiting_since_us = Count(11)

    def __init__(self, number: int, rows: int) -> None:
        self.number = number
        # The system gives it pages only as they are written.
        self._memory = mmap.mmap(-1, Tally.SIZE + rows * _ROW_BYTES)
        super().__init__(memoryview(self._memory))
        self.clients = Inbox()
        self.links = Inbox()
        self.bell = Bell()
        self._most_rows = rows
        # These two are the worker's own index to its rows.
        self._row_by_id: dict[str, int] = {}
        self._free_rows: list[int] = []

    def beat(self) -> None:
        """Note that its event loop is running."""
        self._beat_ms = int(time.monotonic() * 1000)

    @property
    def silent_seconds(self) -> float:
        """The time since its event loop last ran."""
        return time.monotonic() - self._beat_ms / 1000

    @property
    def is_awake(self) -> bool:
        return self.silent_seconds < _SILENT_SECONDS

    @property
    def takes_work(self) -> bool:
        return self.stage == READY and self.is_awake

    def note_death(self) -> None:
        """Note that the worker has died. Its episodes stay listed, for its replacement."""
        self.stage = ABSENT
        self.sessions = self.live_episodes = self.stuck_tools = 0
        self.connections = self.clients_taken = 0
        self.running_calls = self.waiting_since_us = 0

    def holds(self, episode_id: str) -> bool:
        wanted = episode_id.encode(errors="replace")
        end = Tally.SIZE + self._rows_used * _ROW_BYTES
        return len(wanted) == _ID_BYTES and self._memory.find(wanted, Tally.SIZE, end) >= 0

    def hold(self, episode_id: str) -> None:
        if episode_id in self._row_by_id:
            return
        row = self._free_rows.pop() if self._free_rows else self._rows_used
        if row < self._most_rows:
            self._row_by_id[episode_id] = row
            self._write(row, episode_id)
            self._rows_used = max(self._rows_used, row + 1)

    def release(self, episode_id: str) -> None:
        if episode_id in self._row_by_id:
            row = self._row_by_id.pop(episode_id)
            self._write(row, "")
            self._free_rows.append(row)

    def take_over(self, kept: Collection[str]) -> None:
        """Release each episode that the last worker held, except those in `kept`."""
        for row in range(self._rows_used):
            start = Tally.SIZE + row * _ROW_BYTES
            episode_id = self._memory[start : start + _ID_BYTES].decode(errors="replace")
            if episode_id in kept:
                self._row_by_id[episode_id] = row
            else:
                self._write(row, "")
                self._free_rows.append(row)

    def _write(self, row: int, episode_id: str) -> None:
        start = Tally.SIZE + row * _ROW_BYTES
        self._memory[start : start + _ID_BYTES] = episode_id.encode().ljust(_ID_BYTES, b"\0")


def new_states(count: int, max_episodes: int) -> list[WorkerState]:
    # Episodes that are closing, or that wait to be revived, have a row and no slot.
    rows = min(_MOST_ROWS, 4 * max_episodes + 10_000)
    return [WorkerState(number, rows) for number in range(count)]
