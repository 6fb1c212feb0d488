"""`same_as_solution`: the expected change is the one that the reference solution makes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from worldhost.errors import WorldBug
from worldhost.grading.accounting import Account, open_columns
from worldhost.grading.expectation import Expectation
from worldhost.grading.generated import Id, Keys, generated_ids, names_table
from worldhost.grading.grade import Line
from worldhost.grading.outcome import Change, Outcome, Place
from worldhost.grading.renaming import Shape, same_but_for_ids
from worldhost.grading.stamps import Stamps
from worldhost.grading.times import TIME_TEXT
from worldhost.grading.values import as_data, frozen, show, some
from worldhost.names import ROOT

_NAMES_AN_ID = re.compile(r"(^|_)ids?$|[a-z]Ids?$")
_Column = tuple[Place, str]


class _Shaper:
    """Takes the generated ids and timestamps out of one side's rows."""

    def __init__(self, side: Outcome, stamps: Stamps, keys: Keys, ids: Sequence[Id]) -> None:
        self.side, self.stamps, self.keys = side, stamps, keys
        self.texts = {each.value: each for each in ids if isinstance(each.value, str)}
        self.numbers: dict[int, list[Id]] = {}
        for each in ids:
            if isinstance(each.value, int):
                self.numbers.setdefault(each.value, []).append(each)
        # An id of digits alone would be found in any text that has that number.
        inline = sorted((text for text in self.texts if not text.isdigit()), key=len, reverse=True)
        self.inline = inline and re.compile(rf"(?<!\w)({'|'.join(map(re.escape, inline))})(?!\w)")
        self.found: list[Id] = []

    def shape(self, change: Change, columns: Sequence[str], ignored: frozenset[_Column]) -> Shape:
        self.found = []
        if change.op == "delete":
            return Shape((change.place, change.op, frozen(change.key)), ())
        cells = tuple(
            (name,)
            if (change.place, name) in ignored
            else (name, self._value(as_data(change.new[name]), change, name, None))
            for name in columns
        )
        key = frozen(change.key) if change.op == "update" else None
        return Shape((change.place, change.op, key, cells), tuple(self.found))

    def _take(self, generated: Id) -> Hashable:
        self.found.append(generated)
        return generated.family

    def _value(self, value: Any, change: Change, column: str, json_key: str | None) -> Hashable:
        if isinstance(value, dict):
            keys = sorted(value)
            return ("object", *((k, self._value(value[k], change, column, k)) for k in keys))
        if isinstance(value, list):
            return ("array", *(self._value(v, change, column, json_key or column) for v in value))
        if (offset := self.stamps.offset(value, column, change, self.side)) is not None:
            return ("time", offset)
        if type(value) is int and value in self.numbers:
            return self._number(value, (change.place, column), json_key)
        if not isinstance(value, str):
            return frozen(value)
        if value in self.texts:
            return self._take(self.texts[value])
        shaped: list[Hashable] = ["text"]
        for position, part in enumerate(self.inline.split(value) if self.inline else [value]):
            if position % 2:
                shaped.append(self._take(self.texts[part]))
                continue
            shaped += TIME_TEXT.split(part)
            for time in TIME_TEXT.findall(part):
                offset = self.stamps.offset(time, column, change, self.side)
                shaped.append(("time", time if offset is None else offset))
        return tuple(shaped)

    def _number(self, value: int, column: _Column, json_key: str | None) -> Hashable:
        candidates, name = self.numbers[value], json_key or column[1]
        origin = self.keys.origin(*column) if json_key is None else None
        for each in candidates:
            if origin == (each.place, each.column):
                return self._take(each)
        is_own_key = json_key is None and name in self.keys.unique[column[0]] and name == "id"
        if (origin and origin != column) or is_own_key or not _NAMES_AN_ID.search(name):
            return value
        tables = [table for held in self.keys.outcome.tables.values() for table in held]
        if any(names_table(name, table) for table in tables):
            named = [each for each in candidates if names_table(name, each.place.table)]
            return tuple(map(self._take, named)) or value
        # It may refer to any of these rows, so each must keep its very number.
        return (value, *map(self._take, sorted(candidates, key=repr)))


@dataclass(frozen=True, eq=False)
class SameAsSolution(Expectation):
    ignored: frozenset[_Column]

    def __str__(self) -> str:
        return "the same change as the reference solution"

    def validate(self, outcome: Outcome) -> None:
        for place, column in self.ignored:
            outcome.table(place, [column])

    def _compared(self, account: Account, side: Outcome) -> dict[Change, list[str]]:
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
        keys = Keys(outcome)

        def shapes(side: Outcome, rows: Mapping[Change, list[str]], rename: bool) -> list[Shape]:
            shaper = _Shaper(
                side, account.stamps, keys, generated_ids(side, keys) if rename else ()
            )
            return [shaper.shape(change, columns, self.ignored) for change, columns in rows.items()]

        theirs, ours = shapes(solution, wanted, False), shapes(outcome, found, False)
        passed = Counter(theirs) == Counter(ours)
        if not passed and any(change.op == "insert" for change in found):
            theirs, ours = shapes(solution, wanted, True), shapes(outcome, found, True)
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
        report = some(faults) or "the same rows, but linked to each other differently"
        return Line(False, str(self), report, guard=bool(extra) or not faults)


def _unmatched(
    rows: Mapping[Change, list[str]], shapes: Sequence[Shape], others: Sequence[Shape]
) -> dict[Change, list[str]]:
    spare = Counter(shape.rest for shape in others)
    left = {}
    for (change, columns), shape in zip(rows.items(), shapes, strict=True):
        spare[shape.rest] -= 1
        if spare[shape.rest] < 0:
            left[change] = columns
    return left


def same_as_solution(*, ignore: Sequence[str] = ()) -> Expectation:
    """The net change is the solution's, but for generated ids, timestamps and what is allowed.

    `ignore` names columns whose values may differ, as `table.column` or `world.table.column`.
    """
    if not isinstance(ignore, list | tuple):
        raise WorldBug(f"ignore must be a list, such as ['comments.body'], not {show(ignore)}")
    ignored = set()
    for name in ignore:
        parts = str(name).rsplit(".", 2)
        if len(parts) < 2:
            raise WorldBug(f"ignore holds {show(name)}; write a column as table.column")
        ignored.add((Place(parts[0] if len(parts) == 3 else ROOT, parts[-2]), parts[-1]))
    return SameAsSolution(frozenset(ignored))
