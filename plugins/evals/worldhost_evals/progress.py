"""The progress line: a bar on a terminal, and in a log a line now and then."""

from __future__ import annotations

import contextlib
import datetime
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator

from worldhost_evals import wording
from worldhost_evals.backlog import Backlog
from worldhost_evals.folder import Run
from worldhost_evals.result import Result
from worldhost_evals.terminal import tell

_SECONDS_BETWEEN_LINES = 10


class _Tally:
    """The run so far, with the results that it began with. Another thread may print it."""

    def __init__(self, run: Run, backlog: Backlog) -> None:
        self._backlog = backlog
        self._started = self._last_result = time.monotonic()
        self._statuses = Counter[str]()
        self._tokens = 0
        self._has_warned_of_stall = self._has_warned_of_command = False
        self.done = 0
        for result in run.results.values():
            if result.is_scored:
                self._count(result)
        self._kept = self.done
        self.total = self.done + len(backlog.waiting)

    def _count(self, result: Result) -> None:
        self.done += 1
        self._statuses[result.status] += 1
        self._tokens += result.input_tokens + result.output_tokens

    def add(self, result: Result) -> None:
        """Count it, and tell of the first trouble of each kind without waiting for the end."""
        self._count(result)
        self._last_result = time.monotonic()
        if not result.is_scored and self._statuses[result.status] == 1:
            tell(f"{result.scenario}: {result.status}: {result.reason}")
        if result.command_failure and not self._has_warned_of_command:
            self._has_warned_of_command = True
            tell(f"{result.scenario}: the command {result.command_failure}")
        if result.prompt_stalled and not self._has_warned_of_stall:
            self._has_warned_of_stall = True
            tell(f"{result.scenario}: {wording.PROMPT_STALLED}")

    def __str__(self) -> str:
        statuses = self._statuses
        scored = statuses["passed"] + statuses["failed"]
        parts = [
            f"{self.done}/{self.total} done",
            f"{self._backlog.in_flight} in flight",
            f"{wording.percent(statuses['passed'] / scored)} passed" if scored else "",
            wording.unscored({"ungradeable": statuses["ungradeable"], "errors": statuses["error"]}),
            f"{self._tokens:,} tokens" if self._tokens else "",
            self._time_left(),
        ]
        return ", ".join(filter(None, parts))

    def _time_left(self) -> str:
        finished = self.done - self._kept
        if not finished:
            return ""
        seconds = (self._last_result - self._started) / finished * (self.total - self.done)
        return f"{datetime.timedelta(seconds=round(seconds))} left"


@contextlib.contextmanager
def progress(run: Run, backlog: Backlog) -> Iterator[Callable[[Result], None]]:
    """Shows progress during the block. Give the function that it yields each result."""
    tally = _Tally(run, backlog)
    with (_bar if sys.stderr.isatty() else _lines)(tally):
        yield tally.add


@contextlib.contextmanager
def _bar(tally: _Tally) -> Iterator[None]:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    def draw() -> Table:
        line = Table.grid(padding=(0, 1))
        line.add_row(ProgressBar(tally.total, tally.done, width=12), str(tally))
        return line

    with Live(console=Console(stderr=True), transient=True, get_renderable=draw):
        yield


@contextlib.contextmanager
def _lines(tally: _Tally) -> Iterator[None]:
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(_SECONDS_BETWEEN_LINES):
            tell(str(tally))

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
        tell(str(tally))
    finally:
        ended.set()
