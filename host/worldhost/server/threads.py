"""A pool of daemon threads with no upper bound: a stuck tool keeps one, and holds up no other."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable

# Work returns a function that announces its end. The thread calls that only once it is idle again,
# so that whoever is woken can reuse the thread and need not start another.
Work = Callable[[], Callable[[], object]]

_IDLE_SECONDS = 30


class _WorkerThread(threading.Thread):
    def __init__(self, idle: list[_WorkerThread], work: Work) -> None:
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
                # The pool took this thread off the idle list just now, so work is on its way.
                self._wake.acquire()

    def _do(self, work: Work) -> None:
        announce_end = work()
        self._work = None
        self._idle.append(self)
        announce_end()


class ThreadPool:
    """Threads are made when none is idle, and end after half a minute with no work."""

    def __init__(self) -> None:
        self._idle: list[_WorkerThread] = []

    def start(self, work: Work, before_waking: Callable[[int], object] | None = None) -> None:
        """Run `work` at once. Raises RuntimeError if the system allows no more threads.

        If an idle thread takes it, `before_waking` gets that thread's native id.
        """
        try:
            thread = self._idle.pop()
        except IndexError:
            _WorkerThread(self._idle, work).start()
        else:
            if before_waking is not None and thread.native_id is not None:
                before_waking(thread.native_id)
            thread.give(work)
