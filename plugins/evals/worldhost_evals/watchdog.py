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
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from worldhost.command import printable

if TYPE_CHECKING:
    from ctypes import c_double
from worldhost.recordings import Episode

# Ignored by default, so a late one does no harm. Agents keep SIGALRM for themselves.
_SIGNAL = signal.SIGURG
_POLL_SECONDS = 0.1
# A tool that holds the interpreter, as a regular expression does, stops the watching thread. A
# timer of processor time still reaches it.
_CPU_POLL_SECONDS = 0.25
_SECONDS_TO_UNWIND = 1.0
_INTERRUPTS_BEFORE_WARNING = 3
_GRACE_SECONDS = 10.0
_STDERR = 2
_SPENT = "the agent has used up its steps or its time"


class OutOfTime(KeyboardInterrupt):
    """An interrupt, so that the host undoes the running call and asyncio lets it through."""


class _Call(NamedTuple):
    started: float
    stop: Callable[[], object]


class Watchdog:
    """The time limits of one rollout. With no `seconds` it has none, so that a debugger can wait.

    Its clock stands while another rollout holds the thread, and while the run waits out a rate
    limit. So the number of rollouts in flight does not decide which are out of time. It stands for
    a scenario's user too, or an agent could reach the limit by making the user slow.

    A rollout that is out of time is an error, unless its own calls took most of that time. Then it
    `is_spent`: the agent is stopped, and the grader gets `seconds` of its own.
    """

    # In a worker process: when the running call began, or 0. Its parent reads this if it is ended.
    shared_call_start: ClassVar[c_double | None] = None

    def __init__(
        self, seconds: float | None = None, call_seconds: float = math.inf, name: str = ""
    ) -> None:
        self.name = name
        self.is_spent = False
        # Whether it is spent at the limit wherever its time went.
        self.is_graded_when_late = False
        # Wakes a rollout that is waiting on an event loop. Any thread may call it.
        self.cancel: Callable[[], object] = lambda: None
        self._seconds = math.inf if seconds is None else seconds
        self._call_seconds = call_seconds
        self._call: _Call | None = None
        self._seconds_in_calls = 0.0
        # The episode, while it waits for its user, and the request to that user which is timed.
        self._talking: Episode | None = None
        self._give_up_on_user: Callable[[str], None] | None = None
        self._seconds_for_user = 0.0
        self._is_grading = self._has_agent_ended = False
        self._problem: str | None = None
        self._clock = 0.0
        self._last_tick = time.monotonic()
        # Readings of that clock: when the rollout is out of time, when it was told to stop, and
        # when next to interrupt it.
        self._limit = self._expiry = self._seconds
        self._next_interrupt = 0.0
        self._interrupts = 0

    @property
    def is_in_a_call(self) -> bool:
        return self._call is not None

    @property
    def _must_stop(self) -> bool:
        is_agent_running = not (self._is_grading or self._has_agent_ended)
        return self._problem is not None or (self.is_spent and is_agent_running)

    def check(self) -> None:
        """An agent that swallowed the interrupt is still out of time."""
        if self._must_stop:
            raise OutOfTime(self._problem or _SPENT)

    def note_agent_ended(self) -> None:
        """From here on, a rollout that `is_spent` is left to be graded."""
        self._has_agent_ended = True

    def stop_agent(self) -> None:
        """Stop the agent, and have its rollout graded. Any thread may call it."""
        if not self.is_spent:
            self._expiry, self._next_interrupt = self._clock, 0.0
            self.is_spent, self._limit = True, self._clock + max(self._seconds, _GRACE_SECONDS)

    @contextlib.contextmanager
    def calling(self, stop: Callable[[], object]) -> Iterator[None]:
        """Around a call of a tool. `stop` makes that call answer `timeout`."""
        self.check()
        call = _Call(time.monotonic(), stop)
        try:
            self._call = call
            if self.shared_call_start is not None:
                self.shared_call_start.value = call.started
            if Monitor.lacks_cpu_timer and threading.current_thread() is threading.main_thread():
                Monitor.lacks_cpu_timer = False
                signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_POLL_SECONDS, _CPU_POLL_SECONDS)
            yield
        finally:
            self._seconds_in_calls += time.monotonic() - call.started
            self._call = None
            if self.shared_call_start is not None:
                self.shared_call_start.value = 0.0
        self.check()

    @contextlib.contextmanager
    def grading(self) -> Iterator[None]:
        """Around an agent's `submit`. The grader's time is not that of the agent's calls."""
        try:
            self._is_grading = True
            self.check()
            yield
            self.check()
        finally:
            self._is_grading = False

    @contextlib.contextmanager
    def waiting_for_user(self, episode: Episode) -> Iterator[None]:
        """Around a turn of the user. Each request to its player gets `seconds` of its own."""
        self.check()
        try:
            self._talking, self._seconds_for_user = episode, 0.0
            yield
        finally:
            self._talking = None

    def _time_user(self, give_up: Callable[[str], None] | None, elapsed: float) -> None:
        """Fail a request that is late. The episode then finds out whether the agent caused that."""
        if give_up is not self._give_up_on_user:
            self._give_up_on_user, self._seconds_for_user, elapsed = give_up, 0.0, 0.0
        self._seconds_for_user += elapsed
        overdue = self._seconds_for_user - self._seconds
        late = f"did not reply within --max-seconds {self._seconds:g}"
        if give_up is not None and 0 < overdue < _GRACE_SECONDS:
            give_up(f"it {late}")
        elif overdue > 0:
            self._expiry, self._problem = self._clock, f"the user {late}"

    def start_judging(self) -> None:
        """The agent has ended. Whatever time it took, its grade gets `seconds` of its own."""
        self._limit = self._expiry = self._clock + self._seconds
        self._problem, self.is_spent, self._interrupts = None, False, 0

    def tick(self, *, is_excused: bool) -> bool:
        """Move its clock on. If the rollout or its call is to stop now, ask it to and say so."""
        call, now = self._call, time.monotonic()
        elapsed = 0.0 if is_excused else now - self._last_tick
        talking = self._talking
        if talking is None or self._must_stop:
            self._clock += elapsed
        else:
            self._time_user(talking.give_up_on_user, elapsed)
        self._last_tick = now
        in_this_call = 0.0 if call is None else now - call.started
        if self._problem is None and self._clock > self._limit:
            self._expiry, self._next_interrupt = self._clock, 0.0
            is_own_doing = self._seconds_in_calls + in_this_call > self._seconds / 2
            if not self.is_spent and (is_own_doing or self.is_graded_when_late):
                self.stop_agent()
            else:
                self._problem = f"it ran past --max-seconds {self._seconds:g}"
        if self._must_stop:
            if self._clock < self._next_interrupt:
                return False
            self._next_interrupt = self._clock + _SECONDS_TO_UNWIND
            self._interrupts += 1
            if self._interrupts == _INTERRUPTS_BEFORE_WARNING:
                self._warn()
            self.cancel()
        elif in_this_call <= self._call_seconds:
            return False
        if call is not None:
            call.stop()
        return True

    def interrupt(self) -> None:
        """In a signal handler: end the tool that is running, or else the rollout, if it is due."""
        call = self._call
        if call is not None and self._problem is None:
            if self.is_spent or time.monotonic() - call.started > self._call_seconds:
                call.stop()
            # The call is about to end, and its turn should be recorded.
            if self._interrupts < _INTERRUPTS_BEFORE_WARNING:
                return
        self.check()

    def seconds_to_live(self) -> float:
        """How long its process has before it is ended, if the rollout does not stop."""
        deadline = self._expiry if self._must_stop else self._limit
        return deadline + _GRACE_SECONDS - self._clock

    def _warn(self) -> None:
        problem = self._problem or _SPENT
        warning = (
            f"{self.name}: {problem}. If it does not stop in {_GRACE_SECONDS:g} s its "
            "process is ended, which a run with --jobs 2 survives"
        )
        os.write(_STDERR, f"{printable(warning)}\n".encode())


class Monitor:
    """One thread that watches a process's rollouts.

    It raises `OutOfTime` in one that holds the main thread, and cancels one that is waiting. If
    neither stops it, the process is ended. A call that is too slow is stopped by itself.
    """

    # Whether the next call is to set the timer of processor time. That is slow, so a call leaves
    # it running, and it ends at its first signal outside a call.
    lacks_cpu_timer = False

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
        previous_of_timer = signal.signal(signal.SIGVTALRM, self._on_cpu_timer)
        Monitor.lacks_cpu_timer = True
        _end_process_in(self._seconds + _GRACE_SECONDS)
        thread.start()
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            Monitor.lacks_cpu_timer = False
            ended.set()
            thread.join()
            faulthandler.cancel_dump_traceback_later()
            signal.signal(_SIGNAL, previous)
            signal.signal(signal.SIGVTALRM, previous_of_timer)
            if self._has_interrupted:
                _limit_wait_at_exit()

    def _on_cpu_timer(self, *_: object) -> None:
        if any(each.is_in_a_call for each in self._watched.copy()):
            self._look()
        else:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            Monitor.lacks_cpu_timer = True

    def _interrupt(self, *_: object) -> None:
        if self.running is not None and self.running in self._watched:
            self.running.interrupt()

    def _watch(self, ended: threading.Event) -> None:
        while not ended.wait(_POLL_SECONDS):
            self._look()

    def _look(self) -> None:
        watched, running = self._watched.copy(), self.running
        others_wait = running in watched or self._is_paused()
        is_running_due = False
        for watchdog in watched:
            # A stop that is asked for on the main thread raises, so the running rollout goes last.
            if watchdog is not running and watchdog.tick(is_excused=others_wait):
                self._has_interrupted = True
        if running is not None and running in watched:
            is_running_due = running.tick(is_excused=False)
        # Set ahead of time, since native code that holds the GIL would stop this thread.
        at_risk = [running] if running is not None and running in watched else watched
        longest = (self._seconds or 0) + _GRACE_SECONDS
        seconds = min((each.seconds_to_live() for each in at_risk), default=longest)
        _end_process_in(max(seconds, 0.001))
        if is_running_due:
            self._has_interrupted = True
            signal.pthread_kill(threading.main_thread().ident or 0, _SIGNAL)


def _end_process_in(seconds: float) -> None:
    """It prints where each thread is stuck, and exits with 1."""
    faulthandler.dump_traceback_later(seconds, file=_STDERR, exit=True)


def _limit_wait_at_exit() -> None:
    """Python waits for threads before `atexit` runs, and the agent may have left one hanging."""
    if any(not each.daemon for each in threading.enumerate() if each != threading.main_thread()):
        threading._register_atexit(_end_process_in, _GRACE_SECONDS)  # type: ignore[attr-defined]
