"""Preparing a statement in a capped process first, where its size could explode.

SQLite copies an expression wherever its name is used, so a short statement can take gigabytes to
prepare. Nothing interrupts that, and SQLite's only cap on memory is shared by the whole process.
"""

from __future__ import annotations

import atexit
import contextlib
import math
import os
import pickle
import selectors
import subprocess
import sys
from typing import Any

import apsw

from worldhost.store.sandbox.errors import QueryError, too_complex
from worldhost.store.sandbox.tokens import Statement

_WORKER = os.path.join(os.path.dirname(__file__), "rehearsal_worker.py")
_SAFE_NODES = 200_000
_CHARACTERS_PER_NODE = 64
_IDLE_WORKERS = 2
_SCOPES = ("select", "values", "update", "delete")


def may_explode(statement: Statement) -> bool:
    """Whether the statement's expressions could grow past a few megabytes.

    Each SELECT copies in two stages: its sources' columns, then its own aliases and windows. The
    growth is greatest when the tokens are shared evenly among the stages.
    """
    words = statement.words
    nodes = len(words) - sum(map(words.count, "(),.")) + len(statement.text) // _CHARACTERS_PER_NODE
    stages = min(1 + 2 * max(sum(map(words.count, _SCOPES)), 1), nodes / math.e)
    return nodes > 1 and stages * math.log(nodes / stages) > math.log(_SAFE_NODES)


class _Worker:
    def __init__(self) -> None:
        home_of_apsw = os.path.dirname(os.path.dirname(apsw.__file__))
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", _WORKER, home_of_apsw],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Ctrl-C is for the host. The worker ends when its input closes.
            start_new_session=True,
        )

    def ask(self, request: object, seconds: float) -> Any:
        requests, replies = self.process.stdin, self.process.stdout
        assert requests is not None and replies is not None
        pickle.dump(request, requests)
        requests.flush()
        with selectors.PollSelector() as selector:
            selector.register(replies, selectors.EVENT_READ)
            if not selector.select(seconds):
                raise TimeoutError
        return pickle.load(replies)

    def stop(self) -> None:
        # In a forked child this only closes the pipes: the worker is not its to signal.
        with contextlib.suppress(OSError), self.process:
            self.process.kill()


_idle: list[_Worker] = []


@atexit.register
def _stop_idle_workers() -> None:
    while _idle:
        _idle.pop().stop()


os.register_at_fork(after_in_child=_stop_idle_workers)


def _take_worker() -> _Worker:
    """An idle worker or a new one, so that no statement waits for another."""
    with contextlib.suppress(IndexError):
        while (worker := _idle.pop()).process.poll() is not None:
            worker.stop()
        return worker
    try:
        return _Worker()
    except OSError as error:
        raise QueryError("limit", "the statement cannot be checked now; try again") from error


def rehearse(request: tuple[Any, ...], seconds: float) -> str | None:
    """SQLite's complaint about the statement, or None. Raises if preparing costs too much."""
    worker = _take_worker()
    try:
        complaint: str | None = worker.ask(request, seconds)
    except BaseException as error:
        worker.stop()
        # A worker that passes a cap ends without a reply.
        if isinstance(error, (EOFError, BrokenPipeError)):
            raise too_complex() from None
        raise
    if len(_idle) < _IDLE_WORKERS:
        _idle.append(worker)
    else:
        worker.stop()
    return complaint
