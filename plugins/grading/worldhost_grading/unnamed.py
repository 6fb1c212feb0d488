"""The columns of a new row that `inserted` does not name: they must hold what the solution's do."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property

from worldhost_grading.generated import Keys, generated_ids
from worldhost_grading.outcome import Change, Outcome
from worldhost_grading.rows import Counted
from worldhost_grading.shapes import Shaper
from worldhost_grading.stamps import Stamps

# Names of counters. A counter depends on the order of the calls, which the agent may choose.
_COUNTS_ROWS = re.compile(r"(^|_)(serial|seq|sequence|position|number|ordinal|index|idx)$")
_Cells = tuple[Hashable, ...]


class Sides:
    """An episode and its reference solution, ready to be compared."""

    def __init__(self, outcome: Outcome, solution: Outcome) -> None:
        self.outcome, self.solution = outcome, solution
        self.stamps, self.keys = Stamps(solution), Keys(outcome)

    def _shaper(self, side: Outcome) -> Shaper:
        return Shaper(side, self.stamps, self.keys, generated_ids(side, self.keys))

    @cached_property
    def agent_shaper(self) -> Shaper:
        return self._shaper(self.outcome)

    @cached_property
    def solution_shaper(self) -> Shaper:
        return self._shaper(self.solution)


class UnnamedColumns:
    """What the solution's rows hold in the columns that one `inserted` leaves out."""

    def __init__(self, wanted: Counted, sides: Sides) -> None:
        self._wanted, self._sides = wanted, sides
        rows = [each for each in sides.solution.changes if wanted.fits(each, sides.solution)]
        self._columns = [
            column
            for column in (rows[0].columns if rows else ())
            if column not in wanted.rows.where and not self._counts_rows(column, rows)
        ]
        self._rows = Counter(self._cells(sides.solution_shaper, row) for row in rows)
        self._values = [set(values) for values in zip(*self._rows, strict=True)]

    def _counts_rows(self, column: str, rows: Sequence[Change]) -> bool:
        """Whether `column` is a counter that the world keeps, and so may differ."""
        solution = self._sides.solution
        tools = {call.tool for row in rows for call in solution.calls_on(row)}
        return (
            _COUNTS_ROWS.search(column.lower()) is not None
            and all(type(row.new[column]) is int for row in rows)
            and column not in self._sides.keys.references(rows[0].place)
            and not any(column in solution.parameters(tool) for tool in tools)
        )

    def _cells(self, shaper: Shaper, change: Change) -> _Cells:
        return tuple(shaper.cell(change, column) for column in self._columns)

    @property
    def _varying(self) -> list[str]:
        """The columns in which the solution's rows differ from each other."""
        pairs = zip(self._columns, self._values, strict=True)
        return [column for column, values in pairs if len(values) > 1]

    def differences(self, change: Change) -> list[str]:
        """The columns that keep `change` from being like any of the solution's rows."""
        cells = self._cells(self._sides.agent_shaper, change) if self._columns else ()
        if not cells or cells in self._rows:
            return []
        triples = zip(self._columns, cells, self._values, strict=True)
        return [column for column, cell, values in triples if cell not in values] or self._varying

    def repeats(self, changes: Iterable[Change]) -> dict[Change, list[str]]:
        """The rows that repeat one of the solution's more often than it does, with their columns.

        This catches an agent that inserts A twice where the solution inserts A and B.
        """
        count, spare, found = self._wanted.count, self._rows.copy(), {}
        for change in changes if count.low == count.high and self._varying else ():
            cells = self._cells(self._sides.agent_shaper, change)
            if cells in spare:
                spare[cells] -= 1
                if spare[cells] < 0:
                    found[change] = self._varying
        return found
