"""`LogSpace`: what an instance's log holds, counted the same on every machine."""

from __future__ import annotations

from typing import Any

from worldhost.errors import ToolError
from worldhost.store.records import RawText, Row

# Recordings depend on these figures, since a replay must fill the log at the same call.
_LARGE_VALUE = 256
_ROW_BYTES = 200
_VALUE_BYTES = 32
_FREE_ARGUMENT_BYTES = 4096

_SIZED = frozenset({str, bytes, RawText})

LOG_FULL = "log_full"


class LogSpace:
    """Keeps one copy of each large value, and counts the bytes kept against `limit`, if any.

    Without that, each change to a counter would keep two more copies of the blob beside it.
    """

    __slots__ = ("_large", "_pending", "_pending_rows", "limit", "used")

    def __init__(self) -> None:
        self.limit: int | None = None
        self.used = 0
        # By type and value: text is never equal to a blob, and `RawText` must not be either.
        self._large: dict[tuple[type, Any], Any] = {}
        # What the running call would add, and the part of that for each large row that it wrote.
        self._pending = 0
        self._pending_rows: dict[Any, int] = {}

    def copy(self) -> LogSpace:
        twin = LogSpace()
        twin.limit, twin.used, twin._large = self.limit, self.used, self._large.copy()
        return twin

    def keep(self, row: Row | None) -> Row | None:
        """`row`, as the log holds it: with the large values that the log has already."""
        if row is None:
            return None
        if self.limit is None:
            # With no limit, nothing reads `used`.
            return tuple(
                [
                    self._shared(each)
                    if type(each) in _SIZED and len(each) >= _LARGE_VALUE
                    else each
                    for each in row
                ]
            )
        size, kept = _ROW_BYTES + _VALUE_BYTES * len(row), []
        for value in row:
            length = len(value) if type(value) in _SIZED else 0
            if length < _LARGE_VALUE:
                size += length
                kept.append(value)
            else:
                kept.append(self._shared(value))
        self.used += size
        return tuple(kept)

    def _shared(self, value: Any) -> Any:
        known = len(self._large)
        value = self._large.setdefault((type(value), value), value)
        if len(self._large) > known:
            self.used += len(value)
        return value

    def _size_of(self, row: Row, beside: Row = ()) -> int:
        """What `keep(row)` would add, if the row `beside` it were kept too."""
        size = _ROW_BYTES + _VALUE_BYTES * len(row)
        for value in row:
            if type(value) in _SIZED:
                length = len(value)
                if length < _LARGE_VALUE or not (
                    (type(value), value) in self._large or value in beside
                ):
                    size += length
        return size

    def reserve(self, place: Any, old: Row | None, new: Row | None, is_first: bool) -> None:
        """Count a write to the row at `place`. Raises `ToolError` if the log has no room for it.

        `old` is the row before the call, and `is_first` says that the call has not written it yet.
        """
        assert self.limit is not None
        if is_first and old is not None:
            self._pending += self._size_of(old)
        if new is not None:
            size = self._size_of(new, old or ())
            least = _ROW_BYTES + _VALUE_BYTES * len(new)
            # The log keeps only a row's last value, so this takes the place of an earlier one.
            self._pending += (least if is_first else 0) - self._pending_rows.pop(place, 0)
            if size - least >= _LARGE_VALUE:
                self._pending_rows[place] = size - least
                self._pending += size - least
            elif is_first:
                self._pending += size - least
        if self.used + self._pending > self.limit:
            raise self.full()

    def end_call(self) -> None:
        if self._pending:
            self._pending, self._pending_rows = 0, {}

    def admit_arguments(self, size: int) -> bool:
        """Count a call's arguments, if they fit. Small ones always do, so that reading goes on."""
        assert self.limit is not None
        if size > _FREE_ARGUMENT_BYTES and self.used + size > self.limit:
            return False
        self.used += size
        return True

    def full(self) -> ToolError:
        message = f"the episode's log would pass {self.limit} bytes; change or send less"
        return ToolError(LOG_FULL, message, {"log_bytes": self.limit})
