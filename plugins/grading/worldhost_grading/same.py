"""`same_as_solution`: the expected change is the one that the reference solution makes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from worldhost import WorldBug
from worldhost.scenarios import ROOT, Expectation, Line
from worldhost_grading.accounting import Account
from worldhost_grading.keys import Column
from worldhost_grading.outcome import Change, Outcome, Place
from worldhost_grading.renaming import Shape
from worldhost_grading.sides import Compared
from worldhost_grading.values import as_data, first_few, frozen, show
from worldhost_grading.wording import counted

_PAIRED = 5


@dataclass(frozen=True, eq=False)
class SameAsSolution(Expectation):
    """What `same_as_solution` makes."""

    ignored: frozenset[Column]
    any_seed: bool
    exact: bool = False

    def __str__(self) -> str:
        return "exactly " * self.exact + "the same change as the reference solution"

    def validate(self, outcome: Outcome) -> None:
        for place, column in self.ignored:
            outcome.table(place, [column])

    def _compared(self, account: Account, side: Outcome) -> dict[Change, list[str]]:
        if not self.exact:
            return account.compared(side)
        rows = {}
        for change in side.changes:
            allowed = {name for each in account.allowances for name in each.covers(change, side)}
            columns = [name for name in change.columns if name not in allowed]
            if columns:
                rows[change] = columns
        return rows

    def _exact_shapes(self, rows: Compared) -> list[Shape]:
        """Shapes with nothing taken out. JSON text is still compared as data."""
        shapes = []
        for change, columns in rows.items():
            cells = tuple(
                (name,)
                if (change.place, name) in self.ignored
                else (name, _exactly(change.new[name]))
                for name in (columns if change.new else ())
            )
            key = None if change.op == "insert" else frozen(change.key)
            shapes.append(Shape((change.place, change.op, key, cells), ()))
        return shapes

    def settle(self, account: Account) -> Line:
        """Judge it, and account for each row that the solution changes in the same way."""
        if account.outcome.solution is None:
            raise WorldBug("the scenario has no reference solution; add one")
        sides = account.sides
        wanted = self._compared(account, sides.solution)
        found = self._compared(account, sides.outcome)
        if not wanted:
            raise WorldBug(
                "the solution changes nothing, so this asks for no work. Fix the solution or, if "
                "nothing is meant to change, declare that with expect.unchanged() in its place"
            )
        account.ignored |= self.ignored
        if self.exact:
            ours, theirs = self._exact_shapes(found), self._exact_shapes(wanted)
            passed = Counter(ours) == Counter(theirs)
        else:
            passed, ours, theirs = sides.compare(found, wanted, self.ignored)
        extra, missing = _unmatched(found, ours, theirs), _unmatched(wanted, theirs, ours)
        for change in found:
            if change not in extra:
                account.open[change] = []
        if passed:
            return Line(True, str(self), f"the same {counted(len(found), 'changed row')}")
        account.is_linked_differently = not extra and not missing
        shapes = dict(zip([*found, *wanted], [*ours, *theirs], strict=True))
        near_misses = _near_misses(list(extra), list(missing), shapes)
        faults = []
        for change, (other, columns) in near_misses.items():
            values = {name: other.new[name] for name in columns}
            account.wanted[change] = values.copy
            faults.append(change.describe(columns, values))
            del extra[change], missing[other]
        faults += [f"no {change.describe(columns)}" for change, columns in missing.items()]
        faults += [f"an extra {change.describe(columns)}" for change, columns in extra.items()]
        report = first_few(faults) or "the same rows, but linked to each other differently"
        return Line(False, str(self), report, guard=bool(extra or near_misses) or not faults)


def _exactly(value: Any) -> Hashable:
    data = as_data(value)
    return frozen(data) if isinstance(data, dict | list) else value


def _near_misses(
    extra: Sequence[Change], missing: list[Change], shapes: Mapping[Change, Shape]
) -> dict[Change, tuple[Change, list[str]]]:
    """Pair the first few `extra` rows each with the `missing` one that it was probably meant as.

    That is the update of the same row, or the most similar new row of the table. With it come the
    columns that differ.
    """

    def differing(one: Change, other: Change) -> list[str]:
        ours, theirs = (set(cast(Any, shapes[each].rest)[3]) for each in (one, other))
        names = {cell[0] for cell in ours ^ theirs}
        return [name for name in one.new if name in names]

    pairs = {}
    # New rows come first, because their differences decide whether an experiment is tried.
    for change in sorted(extra, key=lambda each: each.op != "insert")[:_PAIRED]:
        candidates = [
            (other, differing(change, other))
            for other in missing
            if (other.place, other.op) == (change.place, change.op)
            and (change.op == "insert" or (change.op == "update" and other.key == change.key))
        ]
        if candidates:
            pairs[change] = min(candidates, key=lambda candidate: len(candidate[1]))
            missing.remove(pairs[change][0])
    return pairs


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


def same_as_solution(
    *, ignore: Sequence[str] = (), any_seed: bool = False, exact: bool = False
) -> Expectation:
    """Expect the net change that the scenario's reference solution makes.

    Generated ids, timestamps and whatever `allow` permits may differ. So may the columns in
    `ignore`, each written `table.column` or `world.table.column`. `any_seed=True` declares that the
    change is the same for every seed, which saves playing the solution for each.

    `exact=True` is for benchmarks that compare whole databases. No id, counter or time may then
    differ, only what `ignore` and `allow` name.

    The episode is ungradeable if there is no solution, or if it changes nothing.
    """
    for flag, value in (("any_seed", any_seed), ("exact", exact)):
        if not isinstance(value, bool):
            raise WorldBug(f"{flag} must be true or false, not {show(value)}")
    if not isinstance(ignore, list | tuple):
        raise WorldBug(f"ignore must be a list, such as ['comments.body'], not {show(ignore)}")
    ignored = set()
    for name in ignore:
        parts = str(name).rsplit(".", 2)
        if len(parts) < 2:
            raise WorldBug(f"ignore holds {show(name)}; write a column as table.column")
        ignored.add((Place(parts[0] if len(parts) == 3 else ROOT, parts[-2]), parts[-1]))
    return SameAsSolution(frozenset(ignored), any_seed, exact)
