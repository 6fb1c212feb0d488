"""`FiringDeadline`: stops a timer, an event or an `on_advance` hook that runs too long.

A tool's caller can give up on it. Nobody calls a timer, and every later call waits for it, so its
Python code is ended as well as its SQL.
"""

from __future__ import annotations

import ctypes
import math
import threading
import time
from collections.abc import Callable, Sequence

from worldhost.errors import CallTimeout
from worldhost.instance.deadlines import deadlines
from worldhost.store.store import Store

# SQL that was interrupted gets this long to unwind in the ordinary way.
_PATIENCE_SECONDS = 0.1


class _Overdue(BaseException):
    """Unwinds the world's Python code. Not an `Exception`, so that the code does not catch it."""


def _raise_in(thread: int, error: type[BaseException] | None) -> None:
    """Raise `error` when the thread next runs Python code. None takes that back."""
    raised = None if error is None else ctypes.py_object(error)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), raised)


class FiringDeadline:
    """Gives one firing `limits.call_seconds`. Afterwards, `has_passed` says if it was stopped."""

    def __init__(self, stores: Sequence[Store]) -> None:
        self.has_passed = False
        self._stores, self._activity = stores, stores[0].activity
        self._thread = threading.get_ident()
        self._is_running = False
        self._has_raised = False

    def run(self, work: Callable[[], object]) -> None:
        """Run `work`. Past the deadline it can commit nothing, and this raises `CallTimeout`."""
        activity = self._activity
        seconds = activity.limits.call_seconds
        activity.watch_firing(time.monotonic() + seconds)
        try:
            with deadlines.watching(seconds, self._stop):
                try:
                    self._is_running = True
                    work()
                finally:
                    self._end()
        except (Exception, _Overdue):
            if not self.has_passed:
                raise
        finally:
            # End it again, because `_Overdue` may have interrupted the first `_end`.
            self._end()
        if self.has_passed:
            raise CallTimeout

    def _end(self) -> None:
        activity = self._activity
        with activity.commit_lock:
            self._is_running = False
            if self._has_raised:
                _raise_in(self._thread, None)
            activity.watch_firing(math.inf)

    def _stop(self) -> None:
        """Called from another thread, again and again once the deadline has passed."""
        activity = self._activity
        with activity.commit_lock:
            if not self._is_running:
                return
            self.has_passed = True
            activity.cancel()
            for store in self._stores:
                store.interrupt()
            is_late = time.monotonic() > activity.firing_deadline + _PATIENCE_SECONDS
            # Raise it only once. A second one could interrupt the rollback that the first causes.
            if is_late and not self._has_raised:
                self._has_raised = True
                _raise_in(self._thread, _Overdue)
