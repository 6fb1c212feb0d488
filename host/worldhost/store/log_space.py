"""`LogSpace`: what an instance's log holds, counted the same on every machine."""

from __future__ import annotations

from operator import length_hint
from typing import Any

from worldhost.errors import ToolError
from worldhost.store.records import Row

# Recordings depend on these figures, since a replay must fill the log at the same call.
_LARGE_VALUE = 1024
_ROW_BYTES = 200
_VALUE_BYTES = 32
_FREE_ARGUMENT_BYTES = 4096

LOG_FULL = "log_full"


def _overhead(row: Row) -> int:
    return _ROW_BYTES + _VALUE_BYTES * len(row)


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

    def keep(self, row: Row) -> Row:
        """`row`, as the log holds it: with the large values that the log has already."""
        # `length_hint` gives the length of a text or a blob, and 0 for any other value.
        length = sum(map(length_hint, row))
        if length >= _LARGE_VALUE:
            length = self._unshared_length(row)
            row = tuple([self._shared(each) for each in row])
        if self.limit is not None:
            self.used += _overhead(row) + length
        return row

    def _shared(self, value: Any) -> Any:
        if length_hint(value) < _LARGE_VALUE:
            return value
        return self._large.setdefault((type(value), value), value)

    def _unshared_length(self, row: Row, beside: Row = ()) -> int:
        """The length of the values in `row`, less the large ones that the log or `beside` has."""
        return sum(
            length_hint(value)
            for value in row
            if length_hint(value) < _LARGE_VALUE
            or not ((type(value), value) in self._large or value in beside)
        )

    def _added_length(self, row: Row, beside: Row = ()) -> int:
        """`_unshared_length`, but quick for a row with no large value."""
        length = sum(map(length_hint, row))
        return length if length < _LARGE_VALUE else self._unshared_length(row, beside)

    def reserve(self, place: Any, old: Row | None, new: Row | None, is_first: bool) -> None:
        """Count a write to the row at `place`. Raises `ToolError` if the log has no room for it.

        `old` is the row before the call, and `is_first` says that the call has not written it yet.
        """
        assert self.limit is not None
        if is_first and old is not None:
            self._pending += _overhead(old) + self._added_length(old)
        if new is not None:
            length = self._added_length(new, old or ())
            if is_first:
                self._pending += _overhead(new)
            else:
                # The log keeps only a row's last value, so this takes the place of an earlier one.
                self._pending -= self._pending_rows.pop(place, 0)
            if length >= _LARGE_VALUE:
                self._pending_rows[place] = length
                self._pending += length
            elif is_first:
                self._pending += length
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
