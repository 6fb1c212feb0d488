"""`server.concurrency` as one bound for all workers."""

from __future__ import annotations

import threading
import time

from worldhost.instance.gate import Gate
from worldhost.server.workers.shared import FROZEN_SECONDS, WorkerState

# Nothing rings when a worker dies or freezes, so the others look again this often.
_LOOK_AGAIN_SECONDS = 0.1


class SharedGate(Gate):
    """A gate that counts the other workers' calls too, and lets the oldest of all go first."""

    def __init__(
        self, limit: int, states: list[WorkerState], number: int, call_seconds: float
    ) -> None:
        super().__init__(limit)
        self._states, self._state = states, states[number]
        self._stuck_seconds = max(call_seconds, FROZEN_SECONDS)
        # When each waiting call arrived, by the id of its thread.
        self._arrived: dict[int, int] = {}
        threading.Thread(target=self._listen, name="worldhost-gate", daemon=True).start()

    def enter(self) -> None:
        thread = threading.get_ident()
        self._arrived[thread] = time.monotonic_ns() // 1000
        try:
            super().enter()
        finally:
            del self._arrived[thread]

    def _listen(self) -> None:
        while True:
            self._state.bell.wait(_LOOK_AGAIN_SECONDS)
            with self._lock:
                self._admit()

    def _admit(self) -> None:
        self._publish()
        while self._waiting and self._take_place():
            thread = next(iter(self._waiting))
            self._running.add(thread)
            self._waiting.pop(thread).set()
            self._publish()
        waiting = self._workers_waiting()
        if waiting and self._running_in_all() < self.limit:
            min(waiting, key=_place_in_line).bell.ring()

    def _publish(self) -> None:
        first = next(iter(self._waiting), None)
        self._state.running_calls = len(self._running)
        self._state.waiting_since_us = 0 if first is None else self._arrived[first]

    def _take_place(self) -> bool:
        ours = _place_in_line(self._state)
        ahead = sum(_place_in_line(state) < ours for state in self._workers_waiting())
        if self._running_in_all() + ahead >= self.limit:
            return False
        # With no lock, a place is taken first and counted after, as a slot is.
        self._state.running_calls += 1
        if self._running_in_all() <= self.limit:
            return True
        self._state.running_calls -= 1
        return False

    def _running_in_all(self) -> int:
        """A worker that has been frozen for a whole deadline has only stuck calls."""
        return sum(
            state.running_calls
            for state in self._states
            if state is self._state or state.silent_seconds < self._stuck_seconds
        )

    def _workers_waiting(self) -> list[WorkerState]:
        """Those with a waiting call, except any that is too frozen to take its turn."""
        return [
            state
            for state in self._states
            if state.waiting_since_us and (state is self._state or state.is_awake)
        ]


def _place_in_line(state: WorkerState) -> tuple[int, int]:
    return state.waiting_since_us, state.number
