"""The deadlines of calls made in this process, where no event loop can watch them."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_WATCH_SECONDS = 0.05
_IDLE_WATCHES = 20


class Deadlines:
    """One thread for all deadlines. It starts when it is needed, and ends after an idle second."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        # Re-entrant, because on Python 3.14 a Ctrl-C can land just after it is taken.
        self._lock = threading.RLock()
        self._due: dict[Callable[[], object], float] = {}
        self._is_running = False
        self._idle_watches = 0

    @contextmanager
    def watching(self, seconds: float, stop: Callable[[], object]) -> Iterator[None]:
        """After `seconds`, call `stop` again and again until the block ends."""
        try:
            with self._lock:
                self._due[stop] = time.monotonic() + seconds
                self._idle_watches = 0
                if not self._is_running:
                    # If the system allows no more threads, the commit still looks at the time.
                    with suppress(RuntimeError):
                        threading.Thread(target=self._watch, daemon=True).start()
                        self._is_running = True
            yield
        finally:
            self._due.pop(stop, None)

    def _watch(self) -> None:
        while True:
            time.sleep(_WATCH_SECONDS)
            with self._lock:
                watched = self._due.copy()
                self._idle_watches = 0 if watched else self._idle_watches + 1
                if self._idle_watches > _IDLE_WATCHES:
                    self._is_running = False
                    return
            for stop, due in watched.items():
                if time.monotonic() > due:
                    stop()


deadlines = Deadlines()
os.register_at_fork(after_in_child=deadlines.reset)
