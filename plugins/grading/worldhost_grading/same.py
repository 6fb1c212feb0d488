"""`same_as_solution`: the expected change is the one that the reference solution makes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from worldhost import WorldBug
from worldhost.scenarios import ROOT, Expectation, Line
from worldhost_grading.accounting import Account, open_columns
from worldhost_grading.outcome import Change, Outcome, Place
from worldhost_grading.renaming import Shape, same_but_for_ids
from worldhost_grading.shapes import Column, Shaper
from worldhost_grading.values import first_few, show


@dataclass(frozen=True, eq=False)
class SameAsSolution(Expectation):
    """What `same_as_solution` makes."""

    ignored: frozenset[Column]
    any_seed: bool

    def __str__(self) -> str:
        return "the same change as the reference solution"

    def validate(self, outcome: Outcome) -> None:
        for place, column in self.ignored:
            outcome.table(place, [column])

    def _compared(self, account: Account, side: Outcome) -> dict[Change, list[str]]:
        """The rows that `side` changed, each with its columns that are not allowed to differ."""
        rows = ((change, open_columns(change, account.allowances, side)) for change in side.changes)
        return {change: columns for change, columns in rows if columns}

    def settle(self, account: Account) -> Line:
        """Judge it, and account for each row that the solution changes in the same way."""
        outcome, solution = account.outcome, account.outcome.solution
        if solution is None:
            raise WorldBug("the scenario has no reference solution; add one")
        wanted, found = self._compared(account, solution), self._compared(account, outcome)
        if not wanted:
            raise WorldBug(
                "the solution changes nothing, so this asks for no work. Fix the solution or, if "
                "nothing is meant to change, declare that with expect.unchanged() in its place"
            )
        sides = account.sides

        def shapes(shaper: Shaper, rows: Mapping[Change, list[str]]) -> list[Shape]:
            return [shaper.shape(change, columns, self.ignored) for change, columns in rows.items()]

        # First compare with the ids as they are, which is cheap and usually enough.
        theirs = shapes(Shaper(solution, sides.stamps, sides.keys, ()), wanted)
        ours = shapes(Shaper(outcome, sides.stamps, sides.keys, ()), found)
        passed = Counter(theirs) == Counter(ours)
        if not passed and any(change.op == "insert" for change in found):
            theirs, ours = shapes(sides.solution_shaper, wanted), shapes(sides.agent_shaper, found)
            passed = same_but_for_ids(theirs, ours)
        extra, missing = _unmatched(found, ours, theirs), _unmatched(wanted, theirs, ours)
        for change in found:
            if change not in extra:
                account.open[change] = []
        if passed:
            return Line(
                True, str(self), f"the same {len(found)} changed row{'s' * (len(found) > 1)}"
            )
        faults = [f"no {change.describe(columns)}" for change, columns in missing.items()]
        faults += [f"an extra {change.describe(columns)}" for change, columns in extra.items()]
        report = first_few(faults) or "the same rows, but linked to each other differently"
        return Line(False, str(self), report, guard=bool(extra) or not faults)


def _unmatched(
    rows: Mapping[Change, list[str]], shapes: Sequence[Shape], others: Sequence[Shape]
) -> dict[Change, list[str]]:
    """Those of `rows` that have no counterpart in `others`. `shapes` has each row's shape."""
    spare = Counter(shape.rest for shape in others)
    left = {}
    for (change, columns), shape in zip(rows.items(), shapes, strict=True):
        spare[shape.rest] -= 1
        if spare[shape.rest] < 0:
            left[change] = columns
    return left


def same_as_solution(*, ignore: Sequence[str] = (), any_seed: bool = False) -> Expectation:
    """Expect the net change that the scenario's reference solution makes.

    Generated ids, timestamps and whatever `allow` permits may differ. So may the columns in
    `ignore`, each written `table.column` or `world.table.column`. `any_seed=True` declares that the
    change is the same for every seed, which saves playing the solution for each.

    The episode is ungradeable if there is no solution, or if it changes nothing.
    """
    if not isinstance(any_seed, bool):
        raise WorldBug(f"any_seed must be true or false, not {show(any_seed)}")
    if not isinstance(ignore, list | tuple):
        raise WorldBug(f"ignore must be a list, such as ['comments.body'], not {show(ignore)}")
    ignored = set()
    for name in ignore:
        parts = str(name).rsplit(".", 2)
        if len(parts) < 2:
            raise WorldBug(f"ignore holds {show(name)}; write a column as table.column")
        ignored.add((Place(parts[0] if len(parts) == 3 else ROOT, parts[-2]), parts[-1]))
    return SameAsSolution(frozenset(ignored), any_seed)
