"""Ending a rollout that hangs, whether in the agent, the endpoint, a tool or the grader."""

from __future__ import annotations

import contextlib
import faulthandler
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator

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
    """The time limits of one rollout. With no `seconds` it has none, so that a debugger can wait.

    Its clock stands while another rollout holds the thread, and while the run waits out a rate
    limit. So the number of rollouts in flight does not decide which are out of time.
    """

    def __init__(
        self, seconds: float | None = None, call_seconds: float = math.inf, name: str = ""
    ) -> None:
        self.name = name
        # Wakes a rollout that is waiting on an event loop. Any thread may call it.
        self.cancel: Callable[[], object] = lambda: None
        self._seconds = math.inf if seconds is None else seconds
        self._call_seconds = call_seconds
        self._call: tuple[str, float] | None = None
        self._problem: str | None = None
        self._clock = 0.0
        self._last_tick = time.monotonic()
        # Readings of that clock: when the rollout ran out of time, and when next to interrupt it.
        self._expiry = self._seconds
        self._next_interrupt = 0.0
        self._interrupts = 0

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

    def tick(self, *, is_excused: bool) -> bool:
        """Move its clock on. True if the rollout is to be interrupted now."""
        call, now = self._call, time.monotonic()
        if not is_excused:
            self._clock += now - self._last_tick
        self._last_tick = now
        if self._problem is None:
            if call is not None and now > call[1]:
                limit = f"limits.call_seconds ({self._call_seconds:g})"
                self._problem = f"the tool {call[0]!r:.80} ran past {limit}"
            elif self._clock > self._seconds:
                self._problem = f"it ran past --max-seconds {self._seconds:g}"
            else:
                return False
            self._expiry = self._clock
        if self._clock < self._next_interrupt:
            return False
        self._next_interrupt = self._clock + _SECONDS_TO_UNWIND
        self._interrupts += 1
        if self._interrupts == 3:
            self._warn()
        return True

    def seconds_to_live(self) -> float:
        """How long its process has before it is ended, if the rollout does not stop."""
        return self._expiry + _GRACE_SECONDS - self._clock

    def _warn(self) -> None:
        warning = (
            f"{self.name}: {self._problem}. If it does not stop in {_GRACE_SECONDS:g} s its "
            "process is ended, which a run with --jobs 2 survives"
        )
        os.write(_STDERR, f"{printable(warning)}\n".encode())


class Monitor:
    """One thread that watches a process's rollouts.

    It raises `OutOfTime` in one that holds the main thread, and cancels one that is waiting. If
    neither stops it, the process is ended.
    """

    def __init__(self, seconds: float | None, is_paused: Callable[[], bool]) -> None:
        # The rollout whose code the main thread is running.
        self.running: Watchdog | None = None
        self._seconds = seconds
        self._is_paused = is_paused
        self._watched: set[Watchdog] = set()
        self._has_interrupted = False

    @contextlib.contextmanager
    def watching(self, watchdog: Watchdog) -> Iterator[None]:
        try:
            self._watched.add(watchdog)
            yield
        finally:
            self._watched.discard(watchdog)

    @contextlib.contextmanager
    def started(self) -> Iterator[None]:
        if self._seconds is None or threading.current_thread() is not threading.main_thread():
            yield
            return
        ended = threading.Event()
        thread = threading.Thread(target=self._watch, args=(ended,), daemon=True)
        previous = signal.signal(_SIGNAL, self._interrupt)
        _end_process_in(self._seconds + _GRACE_SECONDS)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
            faulthandler.cancel_dump_traceback_later()
            signal.signal(_SIGNAL, previous)
            if self._has_interrupted:
                _limit_wait_at_exit()

    def _interrupt(self, *_: object) -> None:
        if self.running is not None and self.running in self._watched:
            self.running.check()

    def _watch(self, ended: threading.Event) -> None:
        longest = (self._seconds or 0) + _GRACE_SECONDS
        while not ended.wait(_POLL_SECONDS):
            watched = self._watched.copy()
            running = self.running
            others_wait = running in watched or self._is_paused()
            for watchdog in watched:
                if watchdog.tick(is_excused=others_wait and watchdog is not running):
                    self._has_interrupted = True
                    watchdog.cancel()
                    if watchdog is running:
                        signal.pthread_kill(threading.main_thread().ident or 0, _SIGNAL)
            # Set ahead of time, since native code that holds the GIL would stop this thread.
            at_risk = [running] if running is not None and running in watched else watched
            seconds = min((each.seconds_to_live() for each in at_risk), default=longest)
            _end_process_in(max(seconds, 0.001))


def _end_process_in(seconds: float) -> None:
    """It prints where each thread is stuck, and exits with 1."""
    faulthandler.dump_traceback_later(seconds, file=_STDERR, exit=True)


def _limit_wait_at_exit() -> None:
    """Python waits for threads before `atexit` runs, and the agent may have left one hanging."""
    if any(not each.daemon for each in threading.enumerate() if each != threading.main_thread()):
        threading._register_atexit(_end_process_in, _GRACE_SECONDS)  # type: ignore[attr-defined]
