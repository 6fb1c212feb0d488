"""The columns of a new row that `inserted` does not name: they must hold what the solution's do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from worldhost_grading.outcome import Change, Outcome
from worldhost_grading.rows import Counted
from worldhost_grading.shapes import Shaper
from worldhost_grading.sides import Sides

_Cells = tuple[Hashable, ...]


class Referents:
    """Tells new rows apart without their ids, so that a reference to the wrong one is noticed.

    `is_free(change, side)` says whether the scenario lets a row hold other values than the
    solution's.
    """

    def __init__(
        self, counted: Sequence[Counted], is_free: Callable[[Change, Outcome], bool]
    ) -> None:
        self._counted, self._is_free = counted, is_free
        self._known: dict[Change, Hashable] = {}

    def identity(self, row: Change, shaper: Shaper) -> Hashable:
        """The expectations that `row` fits, and its values in the columns that they leave out."""
        if row not in self._known:
            fitted = tuple(each for each in self._counted if each.fits(row, shaper.side))
            named = {column for each in fitted for column in each.rows.where}
            is_fixed = bool(fitted) and not self._is_free(row, shaper.side)
            columns = [column for column in row.columns if is_fixed and column not in named]
            self._known[row] = fitted, tuple(shaper.cell(row, column) for column in columns)
        return self._known[row]


class UnnamedColumns:
    """What the solution's rows hold in the columns that one `inserted` leaves out."""

    def __init__(self, wanted: Counted, sides: Sides, referents: Referents) -> None:
        self._wanted, self._sides, self._referents = wanted, sides, referents
        rows = [each for each in sides.solution.changes if wanted.fits(each, sides.solution)]
        columns = rows[0].columns if rows else ()
        self._columns = [column for column in columns if column not in wanted.rows.where]
        self._shaped = {row: self._cells(sides.solution_shaper, row) for row in rows}
        self._rows = Counter(self._shaped.values())
        self._values = [set(values) for values in zip(*self._rows, strict=True)]

    def _cells(self, shaper: Shaper, change: Change) -> _Cells:
        return tuple(self._cell(shaper, change, column) for column in self._columns)

    def _cell(self, shaper: Shaper, change: Change, column: str) -> Hashable:
        """One value without its ids, and the identity of each other new row that it refers to."""
        shaper.found = []
        cell = shaper.cell(change, column)
        if not shaper.found:
            return cell
        rows = [shaper.generated.ids[each] for each in shaper.found]
        return cell, *(self._referents.identity(row, shaper) for row in rows if row is not change)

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

    def wanted_for(self, change: Change) -> dict[str, Any]:
        """Where `change` differs from the solution's most similar row, that row's values."""
        cells = self._cells(self._sides.agent_shaper, change)
        differences = (
            {
                column: row.new[column]
                for column, ours, theirs in zip(self._columns, cells, shaped, strict=True)
                if ours != theirs
            }
            for row, shaped in self._shaped.items()
        )
        return min(filter(None, differences), key=len, default={})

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
