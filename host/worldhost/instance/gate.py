"""The gate: a first come, first served bound on how many calls run at once."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import TypeVar

from worldhost.errors import ConfigError

T = TypeVar("T")


class Gate:
    """A fair semaphore whose `limit` can change while it is in use. A limit of 0 is no bound."""

    def __init__(self, limit: int = 0) -> None:
        self.limit = limit
        self.reset()

    def reset(self) -> None:
        # Both by the id of the thread.
        self._running: set[int] = set()
        self._waiting: dict[int, threading.Event] = {}
        self._lock = threading.Lock()

    def enter(self) -> None:
        admitted = threading.Event()
        with self._lock:
            self._waiting[threading.get_ident()] = admitted
            self._admit()
        try:
            admitted.wait()
        except BaseException:
            self.leave()
            raise

    def leave(self) -> None:
        self.stop_counting(threading.get_ident())

    def stop_counting(self, thread: int) -> None:
        """Free the place of a thread, whose call may be past its deadline and never return.

        If it still waits, it is let through, to find that it is too late.
        """
        with self._lock:
            self._running.discard(thread)
            if thread in self._waiting:
                self._waiting.pop(thread).set()
            self._admit()

    def resize(self, limit: int) -> None:
        with self._lock:
            self.limit = limit
            self._admit()

    def _admit(self) -> None:
        while self._waiting and (not self.limit or len(self._running) < self.limit):
            thread = next(iter(self._waiting))
            self._running.add(thread)
            self._waiting.pop(thread).set()


process_gate = Gate()
os.register_at_fork(after_in_child=process_gate.reset)


class _Here(threading.local):
    """What the current thread is in the middle of."""

    # True inside a call or a `bulk()` block. Calls made from there skip the gate.
    past_gate = False
    in_call = False
    # The gate that this thread's calls wait for.
    gate = process_gate


# A context variable would be copied into threads that a tool starts, and let them skip the gate.
here = _Here()


def run_behind(gate: Gate, work: Callable[[], T]) -> T:
    """Run `work`, with its calls waiting for `gate` instead of the process's."""
    usual, here.gate = here.gate, gate
    try:
        return work()
    finally:
        here.gate = usual


def set_concurrency(limit: int) -> None:
    """Let at most `limit` calls run at once in this process. 0, the default, is no bound.

    A server whose config sets `server.concurrency` has its own bound instead.
    """
    if type(limit) is not int or limit < 0:
        raise ConfigError(f"concurrency is {limit!r}; use a whole number, or 0 for no bound")
    process_gate.resize(limit)
