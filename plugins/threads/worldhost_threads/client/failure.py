"""The classes of failure that `read` and `release` share, and the deadline on an attempt."""

from __future__ import annotations

import queue
import re
import threading
from collections.abc import Callable
from typing import Literal, TypeVar

from worldhost.jsonrpc import RpcError
from worldhost_threads.rpc import NOT_LOADED

T = TypeVar("T")
Kind = Literal["unknown-thread", "rpc-error", "transport", "bad-reply", "door-closed", "timeout"]

_UNKNOWN = re.compile(f"{NOT_LOADED}|thread not found|invalid thread id|no rollout found")


class Failure(Exception):
    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message if len(message) <= 500 else message[:500] + "..."
        self.exit_code = {"door-closed": 4, "timeout": 5}.get(kind, 1)


def _classify(error: Exception, seconds: float) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, TimeoutError):
        return Failure("timeout", f"not finished within {seconds:g} s; raise --timeout")
    if isinstance(error, RpcError) and _UNKNOWN.search(error.message):
        hint = "check the id, and --server or --data-dir (see `worldhost episodes list`)"
        return Failure("unknown-thread", f"{error.message:.200}; {hint}")
    if isinstance(error, RpcError):
        return Failure("rpc-error", f"{error.message:.400} (code {error.code!r:.20})")
    return Failure("bad-reply", f"the reply cannot be understood ({type(error).__name__})")


def within(seconds: float, work: Callable[[], T]) -> T:
    """The result of `work`. Whatever goes wrong raises a `Failure`.

    It runs on a thread, since neither a name lookup nor a stalled disk takes a timeout.
    """
    endings: queue.SimpleQueue[tuple[T] | Exception] = queue.SimpleQueue()

    def run() -> None:
        try:
            endings.put((work(),))
        except Exception as error:
            endings.put(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        ending = endings.get(timeout=seconds)
    except queue.Empty:
        ending = TimeoutError()
    if isinstance(ending, Exception):
        raise _classify(ending, seconds) from ending
    return ending[0]
