"""Recognising generated timestamps, which may differ between an agent and the solution.

Such a time is compared by its offset: the seconds from its call's clock reading to the time. The
offset is 0 for "now", and 3,600 for an expiry in an hour.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

from worldhost.scenarios import CallMade
from worldhost_grading.outcome import Change, Outcome
from worldhost_grading.times import TIME_TEXT, as_ms, is_during
from worldhost_grading.values import as_data, leaves

_PRESENT = 0
_FARTHEST_SECONDS = 10 * 366 * 86_400


def _times_in(value: Any) -> Iterator[tuple[Any, int]]:
    """Each time inside `value`, as it is written and in milliseconds."""
    for _, leaf in leaves(as_data(value)):
        for time in TIME_TEXT.findall(leaf) if isinstance(leaf, str) else [leaf]:
            ms = as_ms(time)
            if ms is not None:
                yield time, ms


def _offset(time: Any, ms: int, change: Change, side: Outcome) -> int | None:
    """The offset of `time` from a call that wrote the row: 0 or whole minutes, or else None."""
    gaps = [ms // 1000 - call.reading // 1000 for call in reversed(side.calls_on(change))]
    whole = [gap for gap in gaps if gap % 60 == 0 and abs(gap) <= _FARTHEST_SECONDS]
    if not is_during(time, side.period):
        return whole[0] if whole else None
    # A time within the episode is usually "now", but a long episode can outlast an expiry.
    return _PRESENT if _PRESENT in gaps else next((gap for gap in whole if gap > 0), _PRESENT)


class TimesInArguments:
    """The times in calls' arguments, which the caller chose. Each call is read once."""

    def __init__(self) -> None:
        self._times: dict[int, set[int]] = {}

    def includes(self, calls: list[CallMade], ms: int) -> bool:
        """Whether any of `calls` was given the time `ms` as an argument."""
        for call in calls:
            if id(call) not in self._times:
                self._times[id(call)] = {given for _, given in _times_in(call.arguments)}
        return any(ms in self._times[id(call)] for call in calls)


class Stamps:
    """The columns in which the solution generated times, and at which offsets."""

    def __init__(self, solution: Outcome) -> None:
        # For each column, the offset of each time that the solution generated there.
        self._offsets: dict[Hashable, dict[int, int]] = {}
        self._requested = TimesInArguments()
        for change in solution.changes:
            for column in change.columns if change.new else ():
                for time, ms in _times_in(change.new[column]):
                    offset = _offset(time, ms, change, solution)
                    if offset is not None and not self._requested.includes(
                        solution.calls_on(change), ms
                    ):
                        self._offsets.setdefault((change.place, column), {})[ms] = offset
        self._distances = {column: set(known.values()) for column, known in self._offsets.items()}

    def offset(self, time: Any, column: str, change: Change, side: Outcome) -> int | None:
        """The offset to compare in place of `time`, or None to compare the time itself."""
        known = self._offsets.get((change.place, column))
        ms = as_ms(time) if known else None
        if not known or ms is None:
            return None
        # The solution's own value always matches. It may have been copied from another row, and
        # only look generated.
        if known.get(ms):
            return known[ms]
        offset = _offset(time, ms, change, side)
        if offset != _PRESENT and self._requested.includes(side.calls_on(change), ms):
            return None
        return offset if offset in self._distances[change.place, column] else None
