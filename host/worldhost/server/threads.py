"""A pool of daemon threads with no upper bound: a stuck tool keeps one, and holds up no other."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable

# What it returns runs once its worker is free again, so that whoever is told can reuse the worker.
Work = Callable[[], Callable[[], object]]

_IDLE_SECONDS = 30


class Worker(threading.Thread):
    def __init__(self, idle: list[Worker], work: Work) -> None:
        super().__init__(name="worldhost-worker", daemon=True)
        self._idle = idle
        self._work: Work | None = work
        self._wake = threading.Lock()
        self._wake.acquire()

    def give(self, work: Work) -> None:
        self._work = work
        self._wake.release()

    def run(self) -> None:
        while self._work is not None:
            self._do(self._work)
            if not self._wake.acquire(timeout=_IDLE_SECONDS):
                with contextlib.suppress(ValueError):
                    self._idle.remove(self)
                    return
                self._wake.acquire()

    def _do(self, work: Work) -> None:
        tell = work()
        self._work = None
        self._idle.append(self)
        tell()


class Workers:
    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self.put_back = self._idle.append

    def reserve(self) -> Worker | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def start(self, work: Work) -> None:
        """Raises RuntimeError if the system allows no more threads."""
        if worker := self.reserve():
            worker.give(work)
        else:
            Worker(self._idle, work).start()
