"""Running an event loop so that quick calls need no thread hop at all.

A worker drives the loop, and stops it to run each batch itself. The calling thread watches: if the
batch stalls, another worker takes the loop over. This needs a loop of our own; in someone else's
ASGI server, the scheduler hands each batch to a worker.
"""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from worldhost.server.jobs import PATIENCE, Batch
from worldhost.server.scheduler import Scheduler
from worldhost.server.threads import Worker

_LOOKS_BEFORE_RESTING = 50


class Relay:
    def __init__(self, scheduler: Scheduler, loop: asyncio.AbstractEventLoop) -> None:
        self._scheduler = scheduler
        self._loop = loop
        # The batch that the loop is stopped for, and the worker that stands by to take the loop.
        self._running: tuple[Batch, Worker] | None = None
        self._is_stopping = False
        self._is_over = False
        self._stirred = threading.Event()

    def run(self, main: Coroutine[Any, Any, None]) -> None:
        """Run the loop until `main` ends."""
        self._main = self._loop.create_task(main)
        self._main.add_done_callback(lambda _: self._stop_loop())
        self._scheduler.on_ready = self._stop_loop
        self._scheduler.workers.start(self._drive)
        self._watch()
        self._main.result()

    def _stop_loop(self) -> None:
        # A second stop would be left over, and end the loop's next run.
        if not self._is_stopping and not self._is_over:
            self._is_stopping = True
            self._loop.stop()

    def _drive(self) -> Callable[[], None]:
        scheduler, loop = self._scheduler, self._loop
        while not self._main.done():
            # A task that raised one of these also holds it, for whoever awaits that task.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()
            self._is_stopping = False
            spare = scheduler.workers.reserve()
            if spare is None:
                loop.call_soon(scheduler.hand_over, loop)
                continue
            if batch := scheduler.next_batch(loop):
                self._running = batch, spare
                if not self._stirred.is_set():
                    self._stirred.set()
                batch.run()
                if not batch.claim():
                    return batch.deliver_late
                self._running = None
                loop.call_soon(scheduler.settle, batch, False)
            scheduler.workers.put_back(spare)
        scheduler.on_ready, self._is_over = None, True
        return self._stirred.set

    def _watch(self) -> None:
        seen, quiet_looks = None, 0
        while not self._is_over:
            time.sleep(PATIENCE)
            if (running := self._running) is None:
                if (quiet_looks := quiet_looks + 1) > _LOOKS_BEFORE_RESTING:
                    self._rest()
                    quiet_looks = 0
                continue
            (batch, spare), quiet_looks = running, 0
            if seen == (seen := (batch, batch.ended)) and batch.claim():
                self._running = None
                self._loop.call_soon(self._scheduler.settle, batch, True)
                spare.give(self._drive)

    def _rest(self) -> None:
        """Wait for the next batch."""
        self._stirred.clear()
        # A signal that lands on another thread is handled only when this one wakes.
        while self._running is None and not self._is_over and not self._stirred.wait(0.25):
            pass
