"""What a world's schema says about its keys."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Hashable
from functools import cached_property, lru_cache
from typing import Any

from worldhost.sqlite import quote, schema_name, tokens
from worldhost_grading.outcome import Outcome, Place

Column = tuple[Place, str]
_Cell = tuple[Place, str, str]


def names_table(column: str, table: str) -> bool:
    """Whether `column` is spelled as a reference to `table`, as `issue_id` is to `issues`."""
    stem = re.sub(r"_?ids?$", "", column.lower())
    return table.lower() in (stem, f"{stem}s", f"{stem}es", f"{stem[:-1]}ies")


@lru_cache(maxsize=32)
def _schema_answers(stores: Hashable) -> dict[tuple[str, ...], list[dict[str, Any]]]:
    """Where to keep the rows of queries about one world's schema, which no episode can change."""
    return {}


class Keys:
    """The keys of a world's tables, read from the graded episode's database."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self._rowids: dict[Place, str | None] = {}
        self._references: dict[Place, dict[str, Column]] = {}
        self._found: dict[tuple[str, Hashable], list[dict[str, Any]]] = {}

    @cached_property
    def _answers(self) -> dict[tuple[str, ...], list[dict[str, Any]]]:
        stores = self.outcome.tables.items()
        return _schema_answers(tuple((path, *tables.values()) for path, tables in stores))

    def _about_schema(self, *query: str) -> list[dict[str, Any]]:
        """The rows of a query with its parameters. It is run once for all of a world's grades."""
        if query not in self._answers:
            self._answers[query] = self.outcome.db.rows(*query)
        return self._answers[query]

    def _about_rows(self, query: str, parameter: str | int) -> list[dict[str, Any]]:
        """The rows of a query. An episode and the solution mostly ask the same ones."""
        if (query, parameter) not in self._found:
            self._found[query, parameter] = self.outcome.db.rows(query, parameter)
        return self._found[query, parameter]

    def references(self, place: Place) -> dict[str, Column]:
        """The column that each foreign-key column of `place` points at."""
        if place not in self._references:
            found = self._references[place] = {}
            tables = {name.lower(): t for name, t in self.outcome.tables[place.world].items()}
            query = "SELECT * FROM pragma_foreign_key_list(?, ?)"
            for row in self._about_schema(query, place.table, schema_name(place.world)):
                if parent := tables.get(row["table"].lower()):
                    column = row["to"] or parent.key[row["seq"]]
                    found[row["from"]] = Place(place.world, parent.name), column
        return self._references[place]

    def origin(self, place: Place, column: str) -> Column:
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
                    row["name"] for row in self._about_schema(query, name, schema_name(world))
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
        if not values:
            return set()
        before, after = self._changed_texts
        found, listed = set(), json.dumps(values)
        for place, unique in self.unique.items():
            columns = [c for c in self.outcome.table(place).columns if c in unique or c == name]
            for column in columns if place != skip else ():
                query = (
                    f"SELECT {quote(column)} AS value, count(*) AS n FROM {place.sql} "
                    f"WHERE {quote(column)} IN (SELECT value FROM json_each(?)) GROUP BY 1"
                )
                now = {row["value"]: row["n"] for row in self._about_rows(query, listed)}
                for value in values:
                    cell = place, column, value
                    if cell in before or now.get(value, 0) > after.get(cell, 0):
                        found.add(value)
        return found

    @cached_property
    def table_names(self) -> list[str]:
        """The names of the tables of every store."""
        return [name for tables in self.outcome.tables.values() for name in tables]

    def is_in_unique_key(self, place: Place, column: str) -> bool:
        """Whether `column` identifies a row, alone or together with other columns."""
        query = (
            "SELECT 1 FROM pragma_index_list(?1, ?2) i, pragma_index_info(i.name, ?2) c"
            ' WHERE i."unique" AND c.name = ?3'
        )
        return column in self.outcome.table(place).key or bool(
            self._about_schema(query, place.table, schema_name(place.world), column)
        )

    @cached_property
    def referenced(self) -> set[Column]:
        """The columns that some foreign key points at."""
        found = set()
        for world, tables in self.outcome.tables.items():
            query = (
                'SELECT DISTINCT lower(f."table") AS parent, f."to", f.seq'
                " FROM json_each(?) t, pragma_foreign_key_list(t.value, ?) f"
            )
            parents = {name.lower(): table for name, table in tables.items()}
            for row in self._about_schema(query, json.dumps(list(tables)), schema_name(world)):
                parent = parents.get(row["parent"])
                if parent:
                    found.add((Place(world, parent.name), row["to"] or parent.key[row["seq"]]))
        return found

    def rowid(self, place: Place) -> str | None:
        """The table's `INTEGER PRIMARY KEY`, which SQLite numbers if an insert leaves it out."""
        if place not in self._rowids:
            # Every other kind of primary key has an index.
            query = "SELECT 1 FROM pragma_index_list(?, ?) WHERE origin = 'pk'"
            has_index = self._about_schema(query, place.table, schema_name(place.world))
            self._rowids[place] = None if has_index else self.outcome.table(place).key[0]
        return self._rowids[place]

    def never_reuses_numbers(self, place: Place) -> bool:
        """Whether the table's key is declared `AUTOINCREMENT`."""
        query = f"SELECT sql FROM {quote(schema_name(place.world))}.sqlite_schema WHERE name = ?"
        rows = self._about_schema(query, place.table)
        return any(
            token.text.upper() == "AUTOINCREMENT" for row in rows for token in tokens(row["sql"])
        )

    def highest_at_start(self, place: Place, column: str) -> int:
        """The highest value of a table's `rowid` column when the episode began, or 0."""
        changes = [each for each in self.outcome.changes if each.place == place]
        added = {each.key[column] for each in changes if each.op == "insert"}
        kept = self.highest_but(place, column, added)
        return max([kept, *(each.key[column] for each in changes if each.old)])

    def highest_but(self, place: Place, column: str, left_out: set[int]) -> int:
        """The highest value that a table's `rowid` column has now, apart from `left_out`, or 0."""
        query = f"SELECT {quote(column)} AS n FROM {place.sql} ORDER BY 1 DESC LIMIT ?"
        highest = [row["n"] for row in self._about_rows(query, len(left_out) + 1)]
        return max((number for number in highest if number not in left_out), default=0)
