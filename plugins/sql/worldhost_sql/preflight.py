"""The preflight: a statement that could be huge once expanded is first prepared in another process.

SQLite copies an expression wherever its name is used, so a short statement can take gigabytes to
prepare. Nothing interrupts that, and SQLite's only cap on memory is shared by the whole process.
So a worker process with caps of its own tries the statement on an empty copy of the schema.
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

from worldhost_sql.errors import too_complex
from worldhost_sql.statement import Statement

_WORKER = os.path.join(os.path.dirname(__file__), "preflight_worker.py")
_SAFE_NODES = 200_000
_CHARACTERS_PER_NODE = 64
_IDLE_WORKERS = 2
_SCOPES = ("select", "values", "update", "delete")


def may_explode(statement: Statement) -> bool:
    """Whether the statement's expressions could grow past a few megabytes.

    SQLite expands each SELECT in two stages: it copies in the columns of its sources, and then its
    own aliases and windows. The sizes of the stages multiply, so the worst case has the tokens
    shared evenly among them: (nodes / stages) ** stages, compared here as logarithms.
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
        # In a forked child, kill() does nothing to the parent's worker, so only the pipes close.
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
    # Another thread may take the last idle worker at any moment, so pop without checking first.
    with contextlib.suppress(IndexError):
        while True:
            worker = _idle.pop()
            if worker.process.poll() is None:
                return worker
            worker.stop()
    return _Worker()


def preflight(request: tuple[Any, ...], seconds: float) -> str | None:
    """Have a worker prepare a statement, and return SQLite's complaint about it, or None.

    Raises `QueryError` if the worker passes one of its caps, and `TimeoutError` after `seconds`.
    """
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
