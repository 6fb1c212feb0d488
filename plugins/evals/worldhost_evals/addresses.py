"""A rollout's `mcp_url` and `http_url`. Nothing is imported or started until one is read."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from worldhost import NoEpisode
from worldhost.recordings import Episode, Outcome

if TYPE_CHECKING:
    from worldhost.transport import ServedEpisode

_SECONDS_TO_END_BY_ITSELF = 0.5


class _Stopped(BaseException):
    """Unwinds a tool's Python code. Not an `Exception`, so that the tool does not catch it."""


def stopper_of(episode: Episode) -> Callable[[], None]:
    """What stops the call that this thread is about to make.

    No signal reaches a server's thread. If its tool runs on after the call was stopped, an
    exception is raised in it; otherwise an endless tool would keep the rollout from its grade.
    """
    thread = threading.current_thread()
    if thread is threading.main_thread():
        return episode.stop_call
    due: float | None = None

    def stop() -> None:
        nonlocal due
        episode.stop_call()
        if due is None:
            due = time.monotonic() + _SECONDS_TO_END_BY_ITSELF
        elif time.monotonic() > due:
            import ctypes

            due = math.inf
            target, exception = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(_Stopped)
            if episode.instance._engine.current_call is not None:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(target, exception)

    return stop


class Addresses:
    def __init__(self, episode: Episode) -> None:
        self._episode = episode
        self._served: ServedEpisode | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def url(
        self, transport: str, call: Callable[..., Outcome], say: Callable[..., Awaitable[Outcome]]
    ) -> str:
        """An address whose calls go to `call`, and whose messages for the user go to `say`."""
        from worldhost.transport import ServedEpisode

        with self._lock:
            if self._is_closed:
                raise NoEpisode("this rollout has ended")
            self._served = self._served or ServedEpisode(self._episode, call, say)
            return self._served.url(transport)

    def close(self) -> None:
        """After this, no call runs or can start, so the episode may be graded."""
        with self._lock:
            self._is_closed = True
        if self._served is not None:
            self._served.close()
            self._served = None
