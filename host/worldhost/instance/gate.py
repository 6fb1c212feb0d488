"""The gate: a first come, first served bound on how many calls run at once."""

from __future__ import annotations

import os
import threading
from collections import deque

from worldhost.errors import ConfigError


class _Here(threading.local):
    """What the current thread is in the middle of."""

    # True inside a call or a `bulk()` block. Calls made from there skip the gate.
    past_gate = False
    in_call = False


# A context variable would be copied into threads that a tool starts, and let them skip the gate.
here = _Here()


class Gate:
    """A fair semaphore whose `limit` can change while it is in use. A limit of 0 is no bound."""

    def __init__(self) -> None:
        self.limit = 0
        self.reset()

    def reset(self) -> None:
        self._running = 0
        self._waiting: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    def enter(self) -> None:
        admitted = threading.Event()
        with self._lock:
            self._waiting.append(admitted)
            self._admit()
        try:
            admitted.wait()
        except BaseException:
            with self._lock:
                if admitted.is_set():
                    self._running -= 1
                    self._admit()
                else:
                    self._waiting.remove(admitted)
            raise

    def leave(self) -> None:
        with self._lock:
            self._running -= 1
            self._admit()

    def resize(self, limit: int) -> None:
        with self._lock:
            self.limit = limit
            self._admit()

    def _admit(self) -> None:
        while self._waiting and (not self.limit or self._running < self.limit):
            self._running += 1
            self._waiting.popleft().set()


gate = Gate()
os.register_at_fork(after_in_child=gate.reset)


def set_concurrency(limit: int) -> None:
    """Let at most `limit` calls run at once in this process. 0, the default, is no bound."""
    if type(limit) is not int or limit < 0:
        raise ConfigError(f"concurrency is {limit!r}; use a whole number, or 0 for no bound")
    gate.resize(limit)
