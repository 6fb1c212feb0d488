"""Telling the ids that a world generated from the values that a caller chose."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

from worldhost.sqlite import quote, schema_name
from worldhost_grading.outcome import Change, Outcome, Place
from worldhost_grading.values import UUID, leaves

# The parts of an id that differ from one to the next: a UUID, a long random run, or digits.
_VARYING = re.compile(
    UUID.pattern + r"|(?<![0-9A-Za-z])(?=[0-9A-Za-z]*(?:\d|[a-z][A-Z]))[0-9A-Za-z]{8,}|\d+"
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
        """Its column and pattern. Only ids of one family can stand in for each other.

        ENG-3 can stand for ENG-4, but not for OPS-3.
        """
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

    def were_there(self, values: list[str], name: str, skip: Place | None) -> set[str]:
        """Those of `values` that were in the database before the episode.

        Such a value refers to something old, so it was not generated. This searches unique columns
        and columns called `name`, in every table but `skip`.
        """
        before, after = self._changed_texts
        found, listed = set(), json.dumps(values)
        for place, unique in self.unique.items():
            columns = [c for c in self.outcome.table(place).columns if c in unique or c == name]
            for column in columns if values and place != skip else ():
                query = (
                    f"SELECT {quote(column)} AS value, count(*) AS n FROM {place.sql} "
                    f"WHERE {quote(column)} IN (SELECT value FROM json_each(?)) GROUP BY 1"
                )
                now = {row["value"]: row["n"] for row in self.outcome.db.rows(query, listed)}
                for value in values:
                    cell = place, column, value
                    if before[cell] or now.get(value, 0) > after[cell]:
                        found.add(value)
        return found


def _words(value: Any) -> tuple[str, ...]:
    """The runs of letters and digits in `value`, in lower case."""
    return tuple(re.findall(r"[^\W_]+", str(value).lower()))


class _Chosen:
    """The values in one call's arguments, indexed because a call may make thousands of rows."""

    def __init__(self, arguments: Iterable[Any]) -> None:
        self._whole: set[tuple[str, ...]] = set()
        self._like_ids: set[tuple[str, ...]] = set()
        self._holding: dict[str, set[str]] = {}
        for argument in arguments:
            words = _words(argument)
            self._whole.add(words)
            if _VARYING.search(str(argument)):
                self._like_ids.add(words)
                text = f" {' '.join(words)} "
                for word in words:
                    self._holding.setdefault(word, set()).add(text)
        self._digits = {"".join(words).lstrip("0") for words in self._like_ids}

    def made(self, value: int | str) -> bool:
        """Whether the caller chose `value`, allowing for a prefix, letter case and punctuation."""
        words = _words(value)
        if isinstance(value, int):
            return words in self._whole
        text, cuts = f" {' '.join(words)} ", combinations(range(len(words) + 1), 2)
        holders = min((self._holding.get(word, ()) for word in words), key=len)
        return bool(self._like_ids) and (
            any(text in holder for holder in holders)
            or any(words[start:end] in self._like_ids for start, end in cuts)
            or " ".join(_VARYING.findall(value)).lower().lstrip("0") in self._digits
        )


def generated_ids(outcome: Outcome, keys: Keys) -> list[Id]:
    """The ids of the rows that `outcome` inserted. When in doubt, a value is not one."""
    chosen: dict[tuple[int, Place, str], _Chosen] = {}

    def was_chosen(change: Change, column: str) -> bool:
        for call in outcome.calls_on(change)[:1]:
            entry = id(call), change.place, column
            if entry not in chosen:
                # Leave out arguments that are named after other columns: they went there.
                chosen[entry] = _Chosen(
                    leaf
                    for name, leaf in leaves(call.arguments)
                    if name == column or name not in change.new
                )
            return chosen[entry].made(change.new[column])
        return False

    columns: dict[tuple[Place, str], list[Any]] = {}
    for change in outcome.changes:
        for column in change.columns if change.op == "insert" else ():
            if _looks_generated(change, column, keys) and not was_chosen(change, column):
                columns.setdefault((change.place, column), []).append(change.new[column])
    found: list[Id] = []
    # Take unique columns first. The same UUID in another column is then a reference, not an id.
    for place, column in sorted(columns, key=lambda each: each[1] not in keys.unique[each[0]]):
        values, is_key = columns[place, column], column in keys.unique[place]
        texts = [value for value in values if isinstance(value, str)]
        taken: set[Any] = keys.were_there(texts, column, place if is_key else None)
        if not is_key:
            taken.update(each.value for each in found)
        found += (Id(place, column, value) for value in values if value not in taken)
    return found


def _looks_generated(change: Change, column: str, keys: Keys) -> bool:
    """Whether the column and the value have the form of a generated id."""
    value = change.new[column]
    if column in keys.references(change.place):
        return False
    if column not in keys.unique[change.place]:
        return isinstance(value, str) and UUID.fullmatch(value) is not None
    if type(value) is int:
        return column.lower() in _COUNTERS or names_table(column, change.place.table)
    return isinstance(value, str) and _VARYING.search(value) is not None
