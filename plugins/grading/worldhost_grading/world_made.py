"""The ids of rows that the world inserted, which shift with when and what the agent wrote."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from worldhost_grading.keys import Column, Keys, names_table
from worldhost_grading.outcome import Change, Outcome, Place
from worldhost_grading.patterns import NAMES_AN_ID


@dataclass
class WorldMade:
    """One side's ids that the other side has another value for, each with a label for both."""

    numbers: dict[tuple[Column, int], Hashable] = field(default_factory=dict)
    texts: dict[str, Hashable] = field(default_factory=dict)

    def label(self, change: Change, column: str, value: Any, keys: Keys) -> Hashable | None:
        """The label to compare in place of `value`, if that refers to one of these rows."""
        if not self.numbers and not self.texts:
            return None
        own, origin = (change.place, column), keys.origin(change.place, column)
        if change.op == "insert" and origin == own and column in keys.unique[change.place]:
            return None
        if isinstance(value, str):
            return self.texts.get(value)
        if type(value) is not int:
            return None
        if (origin, value) in self.numbers:
            return self.numbers[origin, value]
        if origin != own or not NAMES_AN_ID.search(column):
            return None
        named = (
            label
            for ((place, _), number), label in self.numbers.items()
            if number == value and names_table(column, place.table)
        )
        return next(named, None)


def _inserted(side: Outcome) -> dict[Hashable, tuple[Place, dict[str, Any]]]:
    """The rows that the world inserted, each under what inserted it and how many came before."""
    attribution = side.whole.attribution
    seen: Counter[Hashable] = Counter()
    found: dict[Hashable, tuple[Place, dict[str, Any]]] = {}
    for firing in attribution.firings if attribution else ():
        for record in firing.records:
            if record.op == "insert":
                place = Place(record.world, record.table)
                source = firing.kind, firing.name, firing.scheduled_by_agent, place
                seen[source] += 1
                found[source, seen[source]] = place, record.new_row or {}
    return found


def shifted_ids(one: Outcome, other: Outcome, keys: Keys) -> list[tuple[Column, Any, Any]]:
    """Each id of a row that the world inserted on both sides, if the two values differ."""
    theirs, found = _inserted(other), []
    # A row that counts as the agent's is compared like any other new row.
    own = {(c.place, repr(c.key)) for c in one.changes if c.op == "insert"} if theirs else set()
    for source, (place, row) in _inserted(one).items():
        key = {name: row[name] for name in one.table(place).key}
        if source in theirs and (place, repr(key)) not in own:
            found += [
                ((place, name), value, theirs[source][1][name])
                for name, value in row.items()
                if value != theirs[source][1][name]
                and name not in keys.references(place)
                and (name in key or name in keys.unique[place] or (place, name) in keys.referenced)
            ]
    return found


def world_made(one: Outcome, other: Outcome, keys: Keys) -> tuple[WorldMade, WorldMade]:
    """The shifted ids of each side."""
    sides = WorldMade(), WorldMade()
    for number, (column, *values) in enumerate(shifted_ids(one, other, keys)):
        for side, value in zip(sides, values, strict=True):
            if isinstance(value, str):
                side.texts[value] = "made by the world", number
            elif type(value) is int:
                side.numbers[column, value] = "made by the world", number
    return sides
