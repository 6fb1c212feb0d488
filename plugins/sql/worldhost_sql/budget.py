"""What running SQL may spend: steps, time, changed rows and temporary files."""

from __future__ import annotations

import contextlib
import os
import threading
import time
import weakref

import apsw
from typing_extensions import Buffer

from worldhost import QueryError
from worldhost.sqlite import RawAccess
from worldhost_sql.errors import too_slow

MAX_CHANGED_ROWS = 100_000
MAX_TEMPORARY_BYTES = 256 * 1024 * 1024

# Steps are counted rarely, because each count needs the GIL, which a busy thread may be holding.
_STEPS_PER_COUNT = 100_000
_WATCH_SECONDS = 0.05
_IDLE_WATCHES = 20


class Budget:
    """Counts what SQL spends, and stops it at a limit. `exceeded` then holds the error to raise."""

    def __init__(self, raw: RawAccess, seconds: float | None = None) -> None:
        self._connection = raw.connection
        self._limits = raw.limits
        self._rows_written = raw.rows_written
        self._rows_written_before = raw.rows_written()
        self._steps = 0
        self._temporary_bytes = 0
        self.most_temporary_bytes = 0
        self.steps_per_count = max(1, min(_STEPS_PER_COUNT, self._limits.sql_steps // 100))
        self.deadline = time.monotonic() + (seconds or self._limits.sql_seconds)
        self.exceeded: QueryError | None = None

    def count_steps(self) -> bool:
        """SQLite's progress handler: true stops the statement."""
        self._steps += self.steps_per_count
        if self._steps > self._limits.sql_steps:
            self._stop(f"the query took more than {self._limits.sql_steps:,} steps; narrow it")
        self._count_rows()
        return self.exceeded is not None

    def _count_rows(self) -> None:
        if self._rows_written() - self._rows_written_before > MAX_CHANGED_ROWS:
            self._stop(f"a statement may change at most {MAX_CHANGED_ROWS:,} rows")

    def _stop(self, message: str) -> None:
        self.exceeded = self.exceeded or QueryError("limit", message)

    def check(self) -> None:
        """Raise `QueryError` if any limit has been passed."""
        self._count_rows()
        if self.exceeded is not None:
            raise self.exceeded

    def time_out(self) -> None:
        """Stop the statement for being too slow. Any thread may call this."""
        self.exceeded = self.exceeded or too_slow(self._limits.sql_seconds)
        with contextlib.suppress(apsw.ConnectionClosedError):
            self._connection.interrupt()

    def open_temporary_file(self, flags: list[int]) -> apsw.VFSFile:
        return _TemporaryFile(self, flags)

    def use_disk(self, size: int) -> None:
        """Count `size` more bytes of temporary files, or fewer if it is negative."""
        self._temporary_bytes += size
        self.most_temporary_bytes = max(self.most_temporary_bytes, self._temporary_bytes)
        if size > 0 and self._temporary_bytes > MAX_TEMPORARY_BYTES and self.exceeded is None:
            self._stop(
                f"the query needs more than {MAX_TEMPORARY_BYTES >> 20} MiB of temporary space; "
                "sort or group fewer rows"
            )
            self._connection.interrupt()


class _TemporaryFile(apsw.VFSFile):
    def __init__(self, budget: Budget, flags: list[int]) -> None:
        super().__init__("", None, flags)
        # A weak reference, because SQLite may keep a statement's journal open after it ends.
        self._budget = weakref.ref(budget)
        self._size = 0

    def _resize(self, size: int) -> None:
        budget = self._budget()
        if budget is not None:
            budget.use_disk(size - self._size)
        self._size = size

    def xWrite(self, data: Buffer, offset: int) -> None:
        end = offset + memoryview(data).nbytes
        if end > self._size:
            self._resize(end)
        super().xWrite(data, offset)

    def xClose(self) -> None:
        self._resize(0)
        super().xClose()


class _Watchdog:
    """One thread that watches all deadlines. A timer for each would cost more than most queries."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._budgets: set[Budget] = set()
        self._running = False
        self._idle_watches = 0

    def watch(self, budget: Budget) -> None:
        with self._lock:
            if not self._running:
                threading.Thread(target=self._run, name="worldhost-sql", daemon=True).start()
                self._running = True
            self._budgets.add(budget)
            self._idle_watches = 0

    def release(self, budget: Budget) -> None:
        """Once this returns, the budget's connection gets no more interrupts."""
        with self._lock:
            self._budgets.discard(budget)

    def _run(self) -> None:
        while True:
            time.sleep(_WATCH_SECONDS)
            with self._lock:
                self._interrupt_overdue()
                self._idle_watches = 0 if self._budgets else self._idle_watches + 1
                if self._idle_watches > _IDLE_WATCHES:
                    self._running = False
                    return

    def _interrupt_overdue(self) -> None:
        # Interrupt on every pass, because SQLite ignores an interrupt between statements.
        now = time.monotonic()
        for budget in self._budgets:
            if now > budget.deadline:
                budget.time_out()


watchdog = _Watchdog()
os.register_at_fork(after_in_child=watchdog.reset)
