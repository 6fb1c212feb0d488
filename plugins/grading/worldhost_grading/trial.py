"""Whether the solution, played in another order or at other times, still did the same work."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from worldhost_grading.accounting import Account
from worldhost_grading.callers import values_given
from worldhost_grading.generated import new_rows_by_column
from worldhost_grading.keys import Column
from worldhost_grading.outcome import Change, Outcome, Place
from worldhost_grading.patterns import VARYING
from worldhost_grading.scripts import Cue, own_cues, play
from worldhost_grading.shapes import Shaper
from worldhost_grading.sides import Sides
from worldhost_grading.values import frozen, is_number

# The values of one column in new rows, each with the number of the solution's call that made it.
_Values = list[tuple[int, Any]]


class Trial:
    """The solution as played by `cues`, beside the solution as it was written."""

    def __init__(self, account: Account, cues: Sequence[Cue]) -> None:
        self._account, self._cues = account, cues
        self._solution, self._keys = account.sides.solution, account.sides.keys
        self.played = play(self._solution, cues, self._keys)
        self._before = self._values(self._solution, own_cues(self._solution))
        self._after = self._values(self.played, cues)

    def did_the_same_work(self) -> bool:
        """Whether the two differ only in forgivable columns of new rows, and are linked alike."""
        forgivable = [
            each for each in self._differing(self._sides(())) if self._is_forgivable(each)
        ]
        keys = [each for each in forgivable if self._keys.is_in_unique_key(*each)]
        single_words = [
            each
            for each in forgivable
            if each in keys or all(" " not in str(value) for _, value in self._before[each])
        ]
        found, wanted = (self._account.compared(side) for side in (self.played, self._solution))
        # Ids must be followed into the rows that mention them. A word may be an id or only a date,
        # so try it both ways.
        for ids in dict.fromkeys([tuple(keys), tuple(single_words)]):
            ignored = self._account.ignored.union(set(forgivable).difference(ids))
            if self._sides(ids).compare(found, wanted, ignored)[0] and self._updates_agree(ids):
                return True
        return False

    def _updates_agree(self, ids: Sequence[Column]) -> bool:
        """Whether the old rows agree even in the columns that are forgivable in new ones."""
        sides, ignored = self._sides(ids), self._account.ignored

        def shapes(shaper: Shaper) -> Counter[Hashable]:
            rows = self._account.compared(shaper.side).items()
            return Counter(
                shaper.shape(row, columns, ignored).rest for row, columns in rows if row.old
            )

        return shapes(sides.agent_shaper) == shapes(sides.solution_shaper)

    def _sides(self, varying: Sequence[Column]) -> Sides:
        findings = replace(self._account.sides.findings, varying=varying)
        return Sides(self.played, self._solution, self._keys, findings)

    def _values(self, side: Outcome, cues: Sequence[Cue]) -> dict[Column, _Values]:
        return {
            column: [(_cued(side, row, cues), row.new[column[1]]) for row in rows]
            for column, rows in new_rows_by_column(side, self._keys).items()
        }

    def _differing(self, sides: Sides) -> list[Column]:
        """The columns of new rows that differ in more than the ids and times known already."""

        def cells(shaper: Shaper, cues: Sequence[Cue]) -> dict[Column, Counter[Hashable]]:
            side = shaper.side
            return {
                column: Counter(
                    (_cued(side, row, cues), shaper.cell(row, column[1])) for row in rows
                )
                for column, rows in new_rows_by_column(side, self._keys).items()
            }

        before = cells(sides.solution_shaper, own_cues(self._solution))
        after = cells(sides.agent_shaper, self._cues)
        return [column for column in before if column in after and before[column] != after[column]]

    def _is_forgivable(self, column: Column) -> bool:
        """Whether the column differs as an id or a counter would, and not as a result would.

        Order can matter: an order that is placed before the price is set has the wrong total, and
        the second of two bookings may only be on the waiting list.
        """
        before, after = self._before[column], self._after[column]
        if self._was_passed_in(column):
            return False
        is_key = self._keys.is_in_unique_key(*column)
        if _without_numbers(before) != _without_numbers(after):
            return is_key and _traded_places(before, after)
        if not self._moved_past_other_work(column[0]):
            return True
        # That other work may be the cause, so see what the agent's clock readings do alone.
        clocked = self._at_other_times.get(column, [])
        if Counter(clocked) == Counter(after) or (is_key and Counter(clocked) != Counter(before)):
            return True
        return _traded_places(clocked, after) and (is_key or _count_up(after))

    def _was_passed_in(self, column: Column) -> bool:
        """Whether a value differs because its call was given another argument."""
        position = {cue.call: at for at, cue in enumerate(self._cues)}
        for call, value in set(self._after[column]).difference(self._before[column]):
            if call in position:
                now = values_given(self.played, position[call])
                if frozen(value) in now - values_given(self._solution, call):
                    return True
        return False

    @cached_property
    def _at_other_times(self) -> dict[Column, _Values]:
        cues = sorted(self._cues)
        return self._values(play(self._solution, cues, self._keys), cues)

    def _moved_past_other_work(self, place: Place) -> bool:
        """Whether a call that inserts into `place` changed sides with a write of another kind."""
        solution = self._solution
        order = [cue.call for cue in self._cues if cue.call in solution.writes_by_call]
        inserting = {
            solution.call_that_made(change)
            for change in solution.changes
            if change.op == "insert" and change.place == place
        }
        kinds = {call: (solution.calls[call].tool, call in inserting) for call in order}
        return any(
            earlier > later
            and kinds[earlier] != kinds[later]
            and (earlier in inserting or later in inserting)
            for at, earlier in enumerate(order)
            for later in order[at + 1 :]
        )


def _cued(side: Outcome, row: Change, cues: Sequence[Cue]) -> int:
    """The number, in the solution, of the call that made `row`. It is -1 if no call did."""
    call = side.call_that_made(row)
    return cues[call].call if call >= 0 else -1


def _without_numbers(values: _Values) -> Counter[tuple[int, str]]:
    return Counter(
        (call, "#" if is_number(value) else VARYING.sub("#", str(value))) for call, value in values
    )


def _traded_places(one: _Values, other: _Values) -> bool:
    return Counter(value for _, value in one) == Counter(value for _, value in other)


def _count_up(values: _Values) -> bool:
    """Whether the values differ only in whole numbers that have no gaps between them."""
    digits = ["".join(filter(str.isdecimal, str(value)))[-18:] for _, value in values]
    if not all(digits) or any(isinstance(value, float) for _, value in values):
        return False
    numbers = set(map(int, digits))
    return max(numbers) - min(numbers) == len(numbers) - 1
