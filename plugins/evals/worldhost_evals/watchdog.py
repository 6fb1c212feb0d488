"""Ending a rollout that hangs, whether in the agent, the endpoint, a tool or the grader."""

from __future__ import annotations

import contextlib
import faulthandler
import math
import os
import signal
import threading
import time
from collections.abc import Iterator

from worldhost.command import printable

# Ignored by default, so a late one does no harm. Agents keep SIGALRM for themselves.
_SIGNAL = signal.SIGURG
_POLL_SECONDS = 0.1
_SECONDS_TO_UNWIND = 1.0
_GRACE_SECONDS = 10.0
_STDERR = 2


class OutOfTime(KeyboardInterrupt):
    """An interrupt, so that the host undoes the running call and asyncio lets it through."""


class Watchdog:
    """Raises `OutOfTime` in the main thread. If that does not stop it, the process is ended.

    With no `seconds` it does nothing, so that a debugger can wait.
    """

    def __init__(self, seconds: float | None = None, call_seconds: float = math.inf) -> None:
        self._seconds, self._call_seconds = seconds, call_seconds
        self._call: tuple[str, float] | None = None
        self._problem: str | None = None
        self._is_armed = False

    def check(self) -> None:
        """An agent that swallowed the interrupt is still out of time."""
        if self._problem is not None:
            raise OutOfTime(self._problem)

    @contextlib.contextmanager
    def calling(self, tool: str) -> Iterator[None]:
        self.check()
        self._call = tool, time.monotonic() + self._call_seconds
        try:
            yield
        finally:
            self._call = None
        self.check()

    @contextlib.contextmanager
    def watching(self, name: str) -> Iterator[None]:
        if self._seconds is None or threading.current_thread() is not threading.main_thread():
            yield
            return
        ended = threading.Event()
        thread = threading.Thread(
            target=self._watch, args=(name, self._seconds, ended), daemon=True
        )
        previous = signal.signal(_SIGNAL, self._interrupt)
        try:
            try:
                self._is_armed = True
                # Native code that holds the GIL would keep the thread from running.
                _end_process_in(self._seconds + _GRACE_SECONDS)
                thread.start()
                yield
            finally:
                self._is_armed = False
        finally:
            ended.set()
            thread.join()
            faulthandler.cancel_dump_traceback_later()
            signal.signal(_SIGNAL, previous)
            if self._problem is not None:
                _limit_wait_at_exit()

    def _interrupt(self, *_: object) -> None:
        if self._is_armed:
            self.check()

    def _watch(self, name: str, seconds: float, ended: threading.Event) -> None:
        deadline = time.monotonic() + seconds
        while self._problem is None:
            if ended.wait(_POLL_SECONDS):
                return
            call, now = self._call, time.monotonic()
            if call is not None and now > call[1]:
                limit = f"limits.call_seconds ({self._call_seconds:g})"
                self._problem = f"the tool {call[0]!r:.80} ran past {limit}"
            elif now > deadline:
                self._problem = f"it ran past --max-seconds {seconds:g}"
        _end_process_in(_GRACE_SECONDS)
        warning = (
            f"{name}: {self._problem}. If it does not stop in {_GRACE_SECONDS:g} s its process is "
            "ended, which a run with --jobs 2 survives"
        )
        attempts = 0
        while not ended.is_set():
            if (attempts := attempts + 1) == 3:
                os.write(_STDERR, f"{printable(warning)}\n".encode())
            signal.pthread_kill(threading.main_thread().ident or 0, _SIGNAL)
            ended.wait(_SECONDS_TO_UNWIND)


def _end_process_in(seconds: float) -> None:
    """It prints where each thread is stuck, and exits with 1."""
    faulthandler.dump_traceback_later(seconds, file=_STDERR, exit=True)


def _limit_wait_at_exit() -> None:
    """Python waits for threads before `atexit` runs, and the agent may have left one hanging."""
    if any(not each.daemon for each in threading.enumerate() if each != threading.main_thread()):
        threading._register_atexit(_end_process_in, _GRACE_SECONDS)  # type: ignore[attr-defined]
