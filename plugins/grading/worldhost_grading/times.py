"""Telling a timestamp that the world generated from any other value."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from worldhost import OptionError
from worldhost.scenarios import to_ms

TIME_TEXT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?")
_RECORDS_A_WRITE = re.compile(
    r"updated|modified|(?<![a-z])edited|last_?(update|change|write|edit)|^write_date$|^mtime$"
)
_FIRST_UNIX_TIME, _FIRST_UNIX_MILLISECONDS = 10**8, 10**11


def as_ms(value: Any) -> int | None:
    """Read ISO 8601 text, or a Unix time in seconds or milliseconds. None if it is no time."""
    if type(value) in (int, float):
        if not _FIRST_UNIX_TIME <= value < _FIRST_UNIX_MILLISECONDS * 1000:
            return None
        return round(value * 1000 if value < _FIRST_UNIX_MILLISECONDS else value)  # type: ignore[no-any-return]
    if not isinstance(value, str) or not TIME_TEXT.fullmatch(value):
        return None
    try:
        parsed = datetime.fromisoformat(value)
        return to_ms(parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC))
    except (ValueError, OptionError):
        return None


def is_during(value: Any, period: tuple[int, int]) -> bool:
    """Whether `value` is a time in `period`, to the second."""
    ms = as_ms(value)
    return ms is not None and period[0] // 1000 <= ms // 1000 <= period[1] // 1000


@lru_cache(maxsize=1024)
def records_a_write(column: str) -> bool:
    """Whether a column's name, such as `updated_at`, says that it holds the last write's time."""
    return _RECORDS_A_WRITE.search(column.lower()) is not None


def is_write_stamp(column: str, value: Any, period: tuple[int, int]) -> bool:
    """Whether a column only says when its row was last written, as `updated_at` does.

    The name matters as well as the value: `deleted_at` also takes the present time, but setting it
    is a real change.
    """
    return records_a_write(column) and is_during(value, period)
