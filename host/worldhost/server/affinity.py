"""Keeping the event loop and the thread that it waits for on one core, where Linux allows it.

Only one of the two runs at a time, and they use the same objects. The system would wake each on
another core, which has none of those in its cache.
"""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Callable

_current_core: Callable[[], int] | None = None
if sys.platform == "linux":
    _current_core = getattr(ctypes.PyDLL(None), "sched_getcpu", None)


class SameCore:
    """Holds threads on the core of the one that makes it. Each calls `leave` to be free again."""

    def __init__(self) -> None:
        self._core = -1 if _current_core is None else _current_core()
        try:
            self._usual = os.sched_getaffinity(0) if self._core >= 0 else set()
        except OSError:
            self._usual = set()  # A sandbox may forbid it. No thread is held then.

    def hold(self, thread: int = 0) -> None:
        """Hold the thread with this native id, by default the calling one."""
        self._confine(thread, {self._core})

    def leave(self) -> None:
        self._confine(0, self._usual)

    def _confine(self, thread: int, cores: set[int]) -> None:
        if len(self._usual) > 1:
            try:  # noqa: SIM105  # `suppress` is slow
                os.sched_setaffinity(thread, cores)
            except OSError:
                pass  # A sandbox may forbid it, which only costs time.
