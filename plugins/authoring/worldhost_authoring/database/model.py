"""A plain description of a source database, and the interface for reading its rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from worldhost.sqlite import quote

StrictType: TypeAlias = Literal["INTEGER", "REAL", "TEXT", "BLOB", "ANY"]
# A row's values in the order of its table's columns, then one that tells equal rows apart.
Row: TypeAlias = tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Column:
    """One column. `type` holds all its values unchanged, and `declared` is the source's word."""

    name: str
    type: StrictType
    declared: str
    nullable: bool = True
    # A constant, as SQLite's SQL.
    default: str | None = None
    # A default that is not a constant, such as `now()`, as the source's SQL.
    computed_default: str | None = None
    # The source computes it from other columns.
    generated: bool = False
    # The labels of an enum.
    choices: tuple[str, ...] = ()
    collation: str | None = None

    @property
    def is_boolean(self) -> bool:
        """Whether it holds true and false, as 1 and 0."""
        return self.type == "INTEGER" and self.declared.upper() in ("BOOL", "BOOLEAN")


@dataclass(frozen=True, slots=True)
class ForeignKey:
    """`columns` refer to `parent_columns` of the table `parent`."""

    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]
    on_delete: str = "NO ACTION"
    on_update: str = "NO ACTION"
    deferred: bool = False


@dataclass(frozen=True, slots=True)
class Index:
    """An index or a unique constraint. `sql` is what follows the table's name in CREATE INDEX."""

    name: str
    unique: bool
    sql: str
    # Empty if it has an expression or a WHERE clause.
    columns: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Table:
    """One table. `key` is empty if it has no primary key."""

    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]
    foreign_keys: tuple[ForeignKey, ...] = ()
    indexes: tuple[Index, ...] = ()
    # The highest id that AUTOINCREMENT has given out; None without it.
    last_id: int | None = None
    # What else the source has on this table, in words: checks, triggers.
    extras: tuple[str, ...] = ()

    @property
    def column_names(self) -> list[str]:
        """The names, in the order of a row's values."""
        return [column.name for column in self.columns]


class Database(ABC):
    """One consistent, read-only view of a source. `open_database` makes it."""

    # The path or URL, without a password.
    name: str
    tables: dict[str, Table]
    # What else the source has, in words: views, virtual tables, other schemas.
    extras: list[str]

    @abstractmethod
    def rows(self, table: Table, limit: int | None = None) -> Iterator[Row]:
        """Stream the rows in key order, as values that SQLite can store."""

    @abstractmethod
    def rows_with(self, table: Table, columns: Sequence[str], values: Row) -> list[Row]:
        """The rows that have these values in these columns."""

    @abstractmethod
    def has_rows(self, query: str) -> bool:
        """Whether a SELECT gives anything."""

    def has_orphans(self, table: Table, key: ForeignKey) -> bool:
        """Whether a row breaks the foreign key, which a source need not have enforced."""
        filled = " AND ".join(f"child.{quote(name)} IS NOT NULL" for name in key.columns)
        matches = " AND ".join(
            f"parent.{quote(theirs)} = child.{quote(ours)}"
            for ours, theirs in zip(key.columns, key.parent_columns, strict=True)
        )
        return self.has_rows(
            f"SELECT 1 FROM {quote(table.name)} AS child WHERE {filled} AND NOT EXISTS "
            f"(SELECT 1 FROM {quote(key.parent)} AS parent WHERE {matches}) LIMIT 1"
        )


def listed(names: Sequence[str]) -> str:
    """Names as SQL, with commas between."""
    return ", ".join(map(quote, names))


def text_literal(text: str) -> str:
    """A text as SQL."""
    return "'" + text.replace("'", "''") + "'"
