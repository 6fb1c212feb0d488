"""How many rows or calls an expectation asks for."""

from __future__ import annotations

import math
from dataclasses import dataclass

from worldhost import WorldBug
from worldhost_grading.matching import Matcher
from worldhost_grading.values import show


@dataclass(frozen=True, slots=True)
class Count:
    """A range of whole numbers, both ends included. `high` may be infinite."""

    low: float
    high: float

    @classmethod
    def of(cls, count: int | Matcher) -> Count:
        """Read a `count=` argument: a whole number, or a matcher with bounds such as `at_least`."""
        if type(count) is int and count >= 0:
            return cls(count, count)
        if not isinstance(count, Matcher) or count.bounds is None or count.bounds[1] < 0:
            raise WorldBug(f"count is {show(count)}; use a whole number, at_least or between")
        low, high = max(count.bounds[0], 0), count.bounds[1]
        if low == 0 and high == math.inf:
            raise WorldBug(f"a count of {count} checks nothing; use expect.allow")
        return cls(math.ceil(low), high if high == math.inf else math.floor(high))

    def __contains__(self, number: int) -> bool:
        return self.low <= number <= self.high

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"{self.low} or more"
        return str(self.low) if self.low == self.high else f"{self.low} to {self.high}"
