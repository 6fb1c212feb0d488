"""The ids and counters that a world generated, told from other values by evidence.

A value counts if `ctx.ids` produced it, SQLite numbered it, or the world lists its column in
`numbered_columns`. What a column is called, or what a value looks like, is not enough.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from worldhost_grading.callers import Callers
from worldhost_grading.keys import Column, Keys
from worldhost_grading.outcome import Change, Outcome, Place
from worldhost_grading.patterns import NAMES_AN_ID, VARYING, drawn_pattern
from worldhost_grading.values import UUID

_NAMES_A_COUNTER = re.compile(r"(^|_)(id|seq|sequence|serial)$")


@dataclass(frozen=True, slots=True)
class Id:
    """A generated value, known by the column that it was made for."""

    place: Place
    column: str
    value: int | str
    # The value without the parts that vary.
    pattern: str

    @property
    def family(self) -> tuple[Place, str, str]:
        """Only ids of one family can stand in for each other: ENG-3 for ENG-4, not for OPS-3."""
        return self.place, self.column, self.pattern


@dataclass(frozen=True)
class Findings:
    """What experiments have shown about a world's columns.

    Attributes:
        drawn: The columns whose values come from `ctx.ids`, each with the words that stay the same.
        varying: The columns whose values follow the clock or the order of the calls.
        interchangeable: For a column, values that equal calls made, each with a name for its group.
        picked: The integer keys that a tool picks, though they count up as SQLite's would.
    """

    drawn: Mapping[Column, Collection[str]] = field(default_factory=dict)
    varying: Collection[Column] = ()
    interchangeable: Mapping[Column, Mapping[Any, str]] = field(default_factory=dict)
    picked: Collection[Column] = ()


@dataclass
class Generated:
    """What the world generated in one episode's new rows.

    Attributes:
        ids: Each id, with the row that it was made for. Other rows may refer to it.
        counters: The columns that only count, and that nothing refers to.
    """

    ids: dict[Id, Change] = field(default_factory=dict)
    counters: set[Column] = field(default_factory=set)

    def shared_with(self, other: Generated) -> Generated:
        """Only the columns that `other` has evidence for too. The rest are compared as they are."""
        columns = {(each.place, each.column) for each in other.ids}
        ids = {each: row for each, row in self.ids.items() if (each.place, each.column) in columns}
        return Generated(ids, self.counters & other.counters)


def new_rows_by_column(outcome: Outcome, keys: Keys) -> dict[Column, list[Change]]:
    """The new rows that have a value in each column. Foreign keys are left out."""
    found: dict[Column, list[Change]] = {}
    for change in outcome.changes:
        if change.op == "insert":
            references = keys.references(change.place)
            for column, value in change.new.items():
                if value is not None and column not in references:
                    found.setdefault((change.place, column), []).append(change)
    return found


def find_generated(outcome: Outcome, keys: Keys, findings: Findings) -> Generated:
    """The ids and counters of the rows that `outcome` inserted. In doubt, a value is neither."""
    found, callers = Generated(), Callers(outcome)
    columns, texts = new_rows_by_column(outcome, keys), set()
    # Take unique columns first. The same id in another column is then a reference to it.
    for place, name in sorted(columns, key=lambda each: each[1] not in keys.unique[each[0]]):
        column, is_key = (place, name), name in keys.unique[place]
        is_declared = (place.world, place.table, name) in outcome.numbered
        rows = _with_evidence(column, columns[column], callers, keys, findings)
        if not rows:
            continue
        if all(isinstance(row.new[name], int | float) for row in rows) and (
            is_declared or column in findings.varying
        ):
            is_id = (is_key or column in keys.referenced) and type(rows[0].new[name]) is int
            if not is_id:
                if len(rows) == len(columns[column]) and column not in keys.referenced:
                    found.counters.add(column)
                continue
        values = [row.new[name] for row in rows if isinstance(row.new[name], str)]
        old = set()
        if column not in findings.varying:
            old = keys.were_there(values, name, place if is_key else None)
        for row in rows:
            value = row.new[name]
            if isinstance(value, int | str) and value not in old and value not in texts:
                found.ids[Id(place, name, value, _pattern(value, column, findings))] = row
        texts.update(set(values) - old)
    explained = found.counters | {(each.place, each.column) for each in found.ids}
    for column, groups in findings.interchangeable.items():
        for row in columns.get(column, ()) if column not in explained else ():
            value = row.new[column[1]]
            if isinstance(value, int | str) and value in groups and value not in texts:
                found.ids[Id(*column, value, groups[value])] = row
    return found


def _pattern(value: int | str, column: Column, findings: Findings) -> str:
    if isinstance(value, int) or column in findings.varying:
        return ""
    if column in findings.drawn:
        return drawn_pattern(value, findings.drawn[column])
    return VARYING.sub("#", value)


def _with_evidence(
    column: Column, rows: list[Change], callers: Callers, keys: Keys, findings: Findings
) -> list[Change]:
    """Those of the new `rows` whose value in `column` is known to be generated."""
    (place, name), outcome = column, callers.outcome
    if column in findings.varying:
        return rows
    if (place.world, place.table, name) in outcome.numbered:
        return [row for row in rows if not callers.named(row, name)]
    if column in findings.drawn:
        return [row for row in rows if not callers.chose(row, name)]
    if (
        type(rows[0].new[name]) is int
        and name == keys.rowid(place)
        and column not in findings.picked
    ):
        numbered = numbered_by_sqlite(column, outcome, keys)
        rows = [row for row in rows if row.new[name] in numbered and not callers.chose(row, name)]
        # A tool that picks seat 1 or 2 by an argument leaves the same log as SQLite's numbering.
        # Unless the key is meant as an id, such an argument leaves it for an experiment to decide.
        is_plain_id = _NAMES_A_COUNTER.search(name.lower()) or NAMES_AN_ID.search(name)
        if is_plain_id or all(map(callers.stored_every_argument, rows)):
            return rows
        return rows if keys.never_reuses_numbers(place) else []
    return [
        row
        for row in rows
        if isinstance(row.new[name], str)
        and UUID.fullmatch(row.new[name])
        and row.new[name] in outcome.issued
    ]


def numbered_by_sqlite(column: Column, outcome: Outcome, keys: Keys) -> set[int]:
    """The new keys that SQLite would have given: each is one more than the highest at the time."""
    place, name = column
    log = [
        each
        for each in outcome.whole.log
        if each.table == place.table and each.world == place.world
    ]
    numbered, highest = set(), keys.highest_at_start(place, name)
    # Deleted rows may have lowered the highest key, or raised the next one of AUTOINCREMENT.
    has_deletions = any(record.op == "delete" for record in log)
    # Even so, SQLite never gives a number below that of a row which stayed throughout.
    floor = keys.highest_but(place, name, {each.key[name] for each in log}) if has_deletions else 0
    inserted = [record.key[name] for record in log if record.op == "insert"]
    for position, number in enumerate(inserted):
        if (
            number == highest + 1
            or (has_deletions and floor < number <= highest)
            or (position == 0 and number > highest and keys.never_reuses_numbers(place))
        ):
            numbered.add(number)
        highest = max(highest, number)
    return numbered
