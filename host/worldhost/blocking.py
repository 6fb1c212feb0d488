"""Running a coroutine from code that cannot await."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")


def run_blocking(coroutine: Coroutine[Any, Any, T], loop_name: str) -> T:
    """Run `coroutine` on a background event loop, and return or raise what it does.

    A process keeps one loop for each `loop_name`, so connections last from one call to the next.
    Use a name of your own, since code on a loop that blocks on the same loop waits for ever.
    """
    # `worldhost --help` imports this module, and does not need asyncio.
    import asyncio

    future = asyncio.run_coroutine_threadsafe(coroutine, _background_loop(loop_name, os.getpid()))
    try:
        return future.result()
    finally:
        future.cancel()


@functools.cache
def _background_loop(name: str, _pid: int) -> AbstractEventLoop:
    """A forked child has no copy of the loop's thread, so each process gets its own."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=name, daemon=True).start()
    return loop
