"""Foreign keys: finding a row that breaks one, and filling one from another column's value."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from worldhost import Db, WorldBug
from worldhost.sqlite import quote
from worldhost_authoring.importing.source import BadCell, shown
from worldhost_authoring.importing.tables import Table, fold


def foreign_keys(db: Db, table: str) -> dict[int, tuple[str, dict[str, str]]]:
    """By each key's id: its parent table, and the parent's column for each of the table's."""
    keys: dict[int, tuple[str, dict[str, str]]] = {}
    for part in db.rows("SELECT * FROM pragma_foreign_key_list(?) ORDER BY id, seq", table):
        parent = part["table"]
        primary = db.one(
            "SELECT name FROM pragma_table_info(?) WHERE pk = ?", parent, part["seq"] + 1
        )
        pairs = keys.setdefault(part["id"], (parent, {}))[1]
        pairs[part["from"]] = part["to"] or (primary["name"] if primary else "rowid")
    return keys


@dataclass(frozen=True, slots=True)
class Orphan:
    """The `values` of a row's foreign key, which no row of `parent` has in `parent_columns`."""

    values: dict[str, Any]
    parent: str
    parent_columns: list[str]

    def __str__(self) -> str:
        return (
            f"no row of {self.parent} has {', '.join(self.parent_columns)} "
            f"{', '.join(map(shown, self.values.values()))}, which this foreign key needs"
        )


def find_orphan(db: Db, table: str) -> Orphan | None:
    """One row of `table` that breaks a foreign key, if there is any."""
    broken = db.one("SELECT * FROM pragma_foreign_key_check(?)", table)
    if broken is None:
        return None
    parent, pairs = foreign_keys(db, table)[broken["fkid"]]
    values = db.rows(
        f"SELECT {', '.join(map(quote, pairs))} FROM {quote(table)} AS child WHERE "
        + "".join(f"{quote(name)} IS NOT NULL AND " for name in pairs)
        + f"NOT EXISTS (SELECT 1 FROM {quote(parent)} AS parent WHERE "
        + " AND ".join(f"parent.{quote(to)} = +child.{quote(name)}" for name, to in pairs.items())
        + ") LIMIT 1"
    )[0]
    return Orphan(values, parent, list(pairs.values()))


class Lookup:
    """`--lookup COLUMN=BY`: the file has the parent's `by` where `column` needs its key."""

    def __init__(self, table: Table, column: str, by: str) -> None:
        keys = [key for key in foreign_keys(table.db, table.name).values() if column in key[1]]
        if not keys:
            raise WorldBug(
                f"--lookup names {table.name}.{column}, which is no foreign key; add REFERENCES "
                "to it in the schema, or write the flag as TABLE.COLUMN=BY to mean another table"
            )
        self.parent = parent = Table(table.db, keys[0][0])
        self._key = keys[0][1][column]
        found = [n for n in parent.columns if fold(by) in (fold(n), fold(parent.name + n))]
        if not found:
            raise WorldBug(
                f"--lookup names {shown(by)}, which is no column of {parent.name}; it has "
                f"{', '.join(parent.columns)}"
            )
        self.by = found[0]

    @cached_property
    def _rows(self) -> dict[str, list[tuple[str, Any]]]:
        """Read once, so ask only after the parent is loaded."""
        by, rows = quote(self.by), dict[str, list[tuple[str, Any]]]()
        for row in self.parent.db.rows(
            f"SELECT CAST({by} AS TEXT) AS text, {quote(self._key)} AS key "
            f"FROM {quote(self.parent.name)} WHERE {by} IS NOT NULL"
        ):
            rows.setdefault(row["text"].casefold(), []).append((row["text"], row["key"]))
        return rows

    def find(self, text: str) -> tuple[Any, bool]:
        """The key of the one row that has `text`, and whether it has it in the same case."""
        alike = self._rows.get(text.casefold(), [])
        rows = [row for row in alike if row[0] == text] or alike
        if len(rows) == 1:
            return rows[0][1], rows[0][0] == text
        name, wanted = self.parent.name, f"{self.by} {shown(text)}"
        if rows:
            raise BadCell(f"{len(rows)} rows of {name} have {wanted}; look up by a unique column")
        raise BadCell(
            f"no row of {name} has {wanted}; correct it, load that row with --table {name}=FILE "
            f"or --from PARENT, or if it means no value, pass --null {shown(text)}"
        )
