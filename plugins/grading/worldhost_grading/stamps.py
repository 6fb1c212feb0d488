"""The timestamps that the reference solution generates, which an agent's may differ from."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

from worldhost.scenarios import CallMade
from worldhost_grading.outcome import Change, Outcome
from worldhost_grading.times import TIME_TEXT, instant, is_during
from worldhost_grading.values import as_data, leaves

_PRESENT = 0
_FARTHEST_SECONDS = 10 * 366 * 86_400


def _times_in(value: Any) -> Iterator[tuple[Any, int]]:
    for _, leaf in leaves(as_data(value)):
        for time in TIME_TEXT.findall(leaf) if isinstance(leaf, str) else [leaf]:
            if (ms := instant(time)) is not None:
                yield time, ms


def _offset(time: Any, ms: int, change: Change, side: Outcome) -> int | None:
    """How far past its call's clock a time was set, if by whole minutes, as an expiry is."""
    gaps = [ms // 1000 - call.reading // 1000 for call in reversed(side.calls_on(change))]
    whole = [gap for gap in gaps if gap % 60 == 0 and abs(gap) <= _FARTHEST_SECONDS]
    if not is_during(time, side.period):
        return whole[0] if whole else None
    # A slow episode overtakes an expiry that it set, which does not make that the present.
    return _PRESENT if _PRESENT in gaps else next((gap for gap in whole if gap > 0), _PRESENT)


class Asked:
    """The times in calls' arguments, which the caller chose. Each call is read once."""

    def __init__(self) -> None:
        self._times: dict[int, set[int]] = {}

    def by(self, calls: list[CallMade], ms: int) -> bool:
        for call in calls:
            if id(call) not in self._times:
                self._times[id(call)] = {asked for _, asked in _times_in(call.arguments)}
        return any(ms in self._times[id(call)] for call in calls)


class Stamps:
    def __init__(self, solution: Outcome) -> None:
        # For each column, the offset of each time that the solution generated there.
        self._offsets: dict[Hashable, dict[int, int]] = {}
        self._asked = Asked()
        for change in solution.changes:
            for column in change.columns if change.new else ():
                for time, ms in _times_in(change.new[column]):
                    offset = _offset(time, ms, change, solution)
                    if offset is not None and not self._asked.by(solution.calls_on(change), ms):
                        self._offsets.setdefault((change.place, column), {})[ms] = offset
        self._distances = {column: set(known.values()) for column, known in self._offsets.items()}

    def offset(self, time: Any, column: str, change: Change, side: Outcome) -> int | None:
        """What to compare in place of `time`, if it is generated as one of the solution's is."""
        known = self._offsets.get((change.place, column))
        if not known or (ms := instant(time)) is None:
            return None
        # A time that is copied from elsewhere can look generated, but is the same on both sides.
        if known.get(ms):
            return known[ms]
        offset = _offset(time, ms, change, side)
        if offset != _PRESENT and self._asked.by(side.calls_on(change), ms):
            return None
        return offset if offset in self._distances[change.place, column] else None
