"""`Tally`: what one process of a server has done, for `/metrics` and for sharing out work."""

from __future__ import annotations

import time
from bisect import bisect_left

# The upper bounds of the histogram of call times. Slower calls go in one more bucket.
CALL_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 15.0, 60.0)
# Worlds make up their own error codes. Those that do not fit are counted as "other".
_MOST_CODES = 200
_CODE_BYTES = 64

_FIELDS = 16
_SECONDS = _FIELDS - 1
_FIRST_BUCKET = _FIELDS
_FIRST_ERROR = _FIRST_BUCKET + len(CALL_SECONDS) + 1
_NUMBER_BYTES = 8 * (_FIRST_ERROR + _MOST_CODES)


class Count:
    """An attribute of a `Tally` that is kept in its memory."""

    def __init__(self, index: int) -> None:
        self._index = index

    def __get__(self, tally: Tally, _: object = None) -> int:
        return int(tally._numbers[self._index])

    def __set__(self, tally: Tally, value: int) -> None:
        tally._numbers[self._index] = float(value)


class Tally:
    """Counts in a block of memory, which other processes may read. Each count has one writer."""

    SIZE = _NUMBER_BYTES + _MOST_CODES * _CODE_BYTES

    sessions = Count(0)
    live_episodes = Count(1)
    started_episodes = Count(2)
    # The size of `stuck_since`.
    stuck_tools = Count(3)
    # How often this worker has been replaced.
    restarts = Count(4)

    def __init__(self, memory: memoryview | None = None) -> None:
        memory = memoryview(bytearray(self.SIZE)) if memory is None else memory
        self._numbers = memory[:_NUMBER_BYTES].cast("d")
        self._names = memory[_NUMBER_BYTES : self.SIZE]
        self._rows: dict[str, int] = {}
        # Jobs that still run although their deadline has passed, with when it did, oldest first.
        # Only this process sees it.
        self.stuck_since: dict[object, float] = {}

    def note_stuck(self, job: object) -> None:
        self.stuck_since[job] = time.monotonic()
        self.stuck_tools = len(self.stuck_since)

    def note_returned(self, job: object) -> None:
        del self.stuck_since[job]
        self.stuck_tools = len(self.stuck_since)

    def count_call(self, seconds: float, error_code: str | None) -> None:
        numbers = self._numbers
        numbers[_SECONDS] += seconds
        numbers[_FIRST_BUCKET + bisect_left(CALL_SECONDS, seconds)] += 1
        if error_code is not None:
            numbers[_FIRST_ERROR + self._row_of(error_code)] += 1

    def _row_of(self, code: str) -> int:
        if code not in self._rows:
            # A worker goes on with the codes of the one that it replaces.
            self._rows = self._rows or {name: row for row, name in enumerate(self._codes())}
            row = len(self._rows)
            fits = code.isprintable() and 0 < len(code.encode()) <= _CODE_BYTES
            if code != "other" and code not in self._rows and (row >= _MOST_CODES - 1 or not fits):
                return self._row_of("other")
            if code not in self._rows:
                name = code.encode().ljust(_CODE_BYTES, b"\0")
                self._names[row * _CODE_BYTES : (row + 1) * _CODE_BYTES] = name
                self._rows[code] = row
        return self._rows[code]

    def _codes(self) -> list[str]:
        starts = range(0, len(self._names), _CODE_BYTES)
        names = (bytes(self._names[start : start + _CODE_BYTES]).rstrip(b"\0") for start in starts)
        return [name.decode(errors="replace") for name in names if name]

    @property
    def call_seconds(self) -> float:
        return self._numbers[_SECONDS]

    @property
    def calls_by_time(self) -> list[int]:
        """The calls in each bucket of `CALL_SECONDS`, and then the slower ones."""
        return [int(count) for count in self._numbers[_FIRST_BUCKET:_FIRST_ERROR]]

    @property
    def errors_by_code(self) -> dict[str, int]:
        counts = self._numbers[_FIRST_ERROR:]
        return {code: int(counts[row]) for row, code in enumerate(self._codes())}
