"""The parent process: it accepts connections, hands them out, and replaces workers that stop.

It loads no world and starts no thread, so it can fork at any time. uvicorn's supervisor would not
do: it leaves the system to share out connections, which is uneven, and it has nowhere to keep a
dead worker's tokens.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import socket
import time
from collections import deque
from dataclasses import dataclass, field
from types import FrameType

from worldhost.episodes.outcome import log
from worldhost.server.workers.addresses import AddressBook, ToParent
from worldhost.server.workers.draining import grace_seconds
from worldhost.server.workers.shared import ABSENT, DRAINING, LEAVING, WorkerState

_TICK_SECONDS = 0.05
_MOST_UNPLACED = 256
# A worker gives its requests three seconds to end, and then its episodes two.
_STOP_SECONDS = 8.0
_LEAST_FROZEN_SECONDS = 5.0
_LONGEST_PAUSE_SECONDS = 10.0
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@dataclass
class _Child:
    state: WorkerState
    pid: int | None = None
    socket: socket.socket | None = None
    addresses: AddressBook = field(default_factory=AddressBook)
    clients_given: int = 0
    given_at: float = 0.0
    # After a failed start, the next one waits for longer each time.
    start_at: float = 0.0
    pause: float = 0.0

    @property
    def load(self) -> tuple[int, float]:
        state = self.state
        on_their_way = self.clients_given - state.clients_taken
        return state.sessions + state.connections + on_their_way, self.given_at


class Parent:
    """Runs one child process for each of `states`, and gives each new connection to one."""

    def __init__(
        self, listener: socket.socket, states: list[WorkerState], call_seconds: float
    ) -> None:
        # Whether all the workers have been ready. Until then, the end of one ends the server.
        self.has_started = False
        self.exit_code = 0
        self._listener = listener
        self._children = [_Child(state) for state in states]
        self._frozen_seconds = max(
            call_seconds + grace_seconds(call_seconds), _LEAST_FROZEN_SECONDS
        )
        self._unplaced: deque[socket.socket] = deque()
        self._is_stopping = False
        self._poll = select.poll()
        self._by_descriptor: dict[int, _Child] = {}
        self._awake_since = self._checked_at = time.monotonic()

    def run(self) -> tuple[int, ToParent] | None:
        """Serve until a signal, and return None. In a worker, return its number and socket."""
        self._listener.setblocking(False)
        for number in _SIGNALS:
            signal.signal(number, self._on_signal)
        while not self._is_stopping:
            if time.monotonic() - self._checked_at >= _TICK_SECONDS:
                self._check_children()
                for child in self._due_to_start():
                    to_parent = self._fork(child)
                    if to_parent is not None:
                        return child.state.number, to_parent
            self._wait_and_serve()
        self._stop_children()
        return None

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self._is_stopping = True

    def _due_to_start(self) -> list[_Child]:
        # The first worker starts alone, so that a mistake in the world is reported once.
        first_has_started = self.has_started or self._children[0].state.stage != ABSENT
        children = self._children if first_has_started else self._children[:1]
        due = [each for each in children if each.pid is None and each.start_at <= time.monotonic()]
        return [] if self._is_stopping else due

    def _fork(self, child: _Child) -> ToParent | None:
        """Start `child`'s process. Only there does it return something."""
        try:
            ours, theirs = socket.socketpair()
            pid = os.fork()
        except OSError as error:
            if not self.has_started:
                raise
            log.error("cannot start worker %d: %s", child.state.number, error.strerror)
            self._delay_restart(child)
            return None
        if pid == 0:
            for number in _SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            others = [each.socket for each in self._children if each.socket is not None]
            for inherited in (ours, self._listener, *others, *self._unplaced):
                inherited.close()
            return ToParent(theirs, child.addresses)
        theirs.close()
        ours.setblocking(False)
        child.pid, child.socket = pid, ours
        self._by_descriptor[ours.fileno()] = child
        self._poll.register(ours, select.POLLIN)
        return None

    def _wait_and_serve(self) -> None:
        is_accepting = self.has_started and len(self._unplaced) < _MOST_UNPLACED
        self._poll.register(self._listener, select.POLLIN if is_accepting else 0)
        for descriptor, _ in self._poll.poll(1 if self._unplaced else _TICK_SECONDS * 1000):
            if descriptor in self._by_descriptor:
                self._read(self._by_descriptor[descriptor])
            else:
                with contextlib.suppress(OSError):
                    while len(self._unplaced) < _MOST_UNPLACED:
                        self._unplaced.append(self._listener.accept()[0])
        self._place_connections()

    def _read(self, child: _Child) -> None:
        while child.socket is not None:
            try:
                data = child.socket.recv(1 << 16)
            except OSError:
                return
            if data:
                child.addresses.read(data)
            else:
                self._hang_up(child)

    def _hang_up(self, child: _Child) -> None:
        if child.socket is not None:
            self._poll.unregister(child.socket)
            del self._by_descriptor[child.socket.fileno()]
            child.socket.close()
            child.socket = None
            child.addresses.drop_half_line()

    def _place_connections(self) -> None:
        if not self._unplaced:
            return
        willing = [each for each in self._children if each.state.takes_work]
        willing = willing or [each for each in self._children if each.state.stage == DRAINING]
        while self._unplaced and willing:
            child = min(willing, key=lambda each: each.load)
            if child.state.clients.put(self._unplaced[0]):
                self._unplaced.popleft()
                child.clients_given += 1
                child.given_at = time.monotonic()
            else:
                willing.remove(child)

    def _check_children(self) -> None:
        now = time.monotonic()
        if now - self._checked_at > _LEAST_FROZEN_SECONDS / 2:
            # The parent was suspended, so its workers probably were too.
            self._awake_since = now
        self._checked_at = now
        for child in self._children:
            status = self._reap(child)
            if status is not None:
                self._after_death(child, status)
            elif child.pid is not None and child.state.stage != ABSENT:
                self._check_living(child, child.pid)
        self.has_started |= all(each.state.stage != ABSENT for each in self._children)

    def _check_living(self, child: _Child, pid: int) -> None:
        state = child.state
        silent = min(state.silent_seconds, time.monotonic() - self._awake_since)
        if silent > (_STOP_SECONDS if state.stage == LEAVING else self._frozen_seconds):
            log.error("worker %d has not answered for %.0f s; killing it", state.number, silent)
            os.kill(pid, signal.SIGKILL)
            state.beat()
        elif not state.takes_work and state.stage != DRAINING:
            self._take_back(child)

    def _take_back(self, child: _Child) -> None:
        """Give the connections that a worker has not taken to another."""
        for connection in child.state.clients.take_all():
            child.clients_given -= 1
            if connection is not None:
                self._unplaced.append(connection)

    def _reap(self, child: _Child) -> int | None:
        """The worker's exit code, if it has just ended. A signal gives minus its number."""
        pid, status = (0, 0) if child.pid is None else os.waitpid(child.pid, os.WNOHANG)
        if pid == 0:
            return None
        child.pid = None
        return os.waitstatus_to_exitcode(status)

    def _after_death(self, child: _Child, status: int) -> None:
        state = child.state
        how = f"was ended by signal {-status}" if status < 0 else f"exited with code {status}"
        if self._is_stopping:
            return
        if not self.has_started:
            if status <= 0:
                log.error("worker %d %s while the server started", state.number, how)
            self.exit_code, self._is_stopping = max(status, 1), True
            return
        log.warning("worker %d %s; starting another", state.number, how)
        self._read(child)
        self._hang_up(child)
        self._take_back(child)
        if state.stage == ABSENT:
            self._delay_restart(child)
        else:
            state.restarts += 1
            child.pause = 0
        child.clients_given = 0
        state.note_death()

    def _delay_restart(self, child: _Child) -> None:
        """After a failed start, fail the requests that wait for it, and pause before the next."""
        for link in child.state.links.take_all():
            if link is not None:
                link.close()
        child.pause = min(_LONGEST_PAUSE_SECONDS, child.pause * 2 or 0.5)
        child.start_at = time.monotonic() + child.pause

    def _stop_children(self) -> None:
        for closing in (self._listener, *self._unplaced):
            closing.close()
        self._signal_all(signal.SIGTERM)
        until = time.monotonic() + _STOP_SECONDS
        while any(each.pid is not None for each in self._children):
            if time.monotonic() > until:
                self._signal_all(signal.SIGKILL)
            time.sleep(0.01)
            for child in self._children:
                self._read(child)
                self._reap(child)

    def _signal_all(self, number: int) -> None:
        for child in self._children:
            if child.pid is not None:
                os.kill(child.pid, number)
