"""Telling the ids that a world generated from the values that a caller chose."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from worldhost.grading.outcome import Change, Outcome, Place
from worldhost.grading.values import leaves
from worldhost.names import quote, schema_name

# The parts of an id that differ from one to the next: a UUID, a long random run, or digits.
_VARYING = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<![0-9A-Za-z])(?=[0-9A-Za-z]*(?:\d|[a-z][A-Z]))[0-9A-Za-z]{8,}|\d+"
)
_Cell = tuple[Place, str, str]
_COUNTERS = ("id", "seq", "sequence", "serial")


@dataclass(frozen=True, slots=True)
class Id:
    """A generated value, known by the column that it was made for."""

    place: Place
    column: str
    value: int | str

    @property
    def family(self) -> tuple[Place, str, str]:
        """Ids may stand in for each other only within a family: ENG-3 for ENG-4, not for OPS-3."""
        shape = _VARYING.sub("#", self.value) if isinstance(self.value, str) else ""
        return self.place, self.column, shape


def names_table(column: str, table: str) -> bool:
    """Whether `column` is spelled as a reference to `table`, as `issue_id` is to `issues`."""
    stem = re.sub(r"_?ids?$", "", column.lower())
    return table.lower() in (stem, f"{stem}s", f"{stem}es", f"{stem[:-1]}ies")


class Keys:
    """The keys of a world's tables, read from the graded episode's database."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self._references: dict[Place, dict[str, tuple[Place, str]]] = {}

    def references(self, place: Place) -> dict[str, tuple[Place, str]]:
        """The column that each foreign-key column of `place` points at."""
        if place not in self._references:
            found = self._references[place] = {}
            tables = {name.lower(): t for name, t in self.outcome.tables[place.world].items()}
            query = "SELECT * FROM pragma_foreign_key_list(?, ?)"
            for row in self.outcome.db.rows(query, place.table, schema_name(place.world)):
                if parent := tables.get(row["table"].lower()):
                    column = row["to"] or parent.key[row["seq"]]
                    found[row["from"]] = Place(place.world, parent.name), column
        return self._references[place]

    def origin(self, place: Place, column: str) -> tuple[Place, str]:
        """The column at the end of a chain of foreign keys."""
        seen = set()
        while (place, column) not in seen and column in self.references(place):
            seen.add((place, column))
            place, column = self.references(place)[column]
        return place, column

    @cached_property
    def unique(self) -> dict[Place, list[str]]:
        """The columns that by themselves identify a row."""
        query = (
            "SELECT min(c.name) AS name FROM pragma_index_list(?1, ?2) i,"
            ' pragma_index_info(i.name, ?2) c WHERE i."unique" GROUP BY i.name HAVING count(*) = 1'
        )
        found = {}
        for world, tables in self.outcome.tables.items():
            for name, table in tables.items():
                indexed = [
                    row["name"] for row in self.outcome.db.rows(query, name, schema_name(world))
                ]
                found[Place(world, name)] = [
                    column
                    for column in table.columns
                    if column in indexed or table.key == (column,)
                ]
        return found

    @cached_property
    def _changed_texts(self) -> tuple[Counter[_Cell], Counter[_Cell]]:
        """How often each text is in each column of the changed rows, before and after."""
        before: Counter[_Cell] = Counter()
        after: Counter[_Cell] = Counter()
        for change in self.outcome.changes:
            for cells, row in ((before, change.old), (after, change.new)):
                cells.update((change.place, c, v) for c, v in row.items() if isinstance(v, str))
        return before, after

    def was_there(self, value: str, home: Place, name: str) -> bool:
        """Whether `value` named something at the start: then it is a reference, declared or not."""
        before, after = self._changed_texts
        for place, unique in self.unique.items():
            columns = [c for c in self.outcome.table(place).columns if c in unique or c == name]
            for column in columns if place != home else ():
                query = f"SELECT count(*) AS n FROM {place.sql} WHERE {quote(column)} = ?"
                cell = place, column, value
                if before[cell] or self.outcome.db.rows(query, value)[0]["n"] > after[cell]:
                    return True
        return False


def generated_ids(outcome: Outcome, keys: Keys) -> list[Id]:
    """The ids of the rows that `outcome` inserted. When in doubt, a value is not one."""
    inserts = [change for change in outcome.changes if change.op == "insert"]
    if not inserts:
        return []
    found = []
    for change in inserts:
        arguments = [call.arguments for call in outcome.calls_on(change)[:1]]
        for column in keys.unique[change.place]:
            if _is_generated(change, column, arguments, keys):
                found.append(Id(change.place, column, change.new[column]))
    return found


def _is_made_from(value: int | str, argument: Any) -> bool:
    """Whether the caller chose `value`, allowing for a prefix, letter case and punctuation."""
    made, given = (re.findall(r"[^\W_]+", str(each).lower()) for each in (value, argument))
    if isinstance(value, int):
        return made == given
    if not _VARYING.search(str(argument)):
        return False
    varying = " ".join(_VARYING.findall(value)).lower()
    one, other = f" {' '.join(made)} ", f" {' '.join(given)} "
    return one in other or other in one or "".join(given).lstrip("0") == varying.lstrip("0")


def _is_generated(change: Change, column: str, arguments: Any, keys: Keys) -> bool:
    value = change.new[column]
    if column in keys.references(change.place):
        return False
    if type(value) is int:
        if column.lower() not in _COUNTERS and not names_table(column, change.place.table):
            return False
    elif not isinstance(value, str) or not _VARYING.search(value):
        return False
    # An argument that has a column of its own is compared there.
    given = [leaf for name, leaf in leaves(arguments) if name == column or name not in change.new]
    if any(_is_made_from(value, argument) for argument in given):
        return False
    return type(value) is int or not keys.was_there(value, change.place, column)
