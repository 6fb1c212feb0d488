"""One file to import: where it is, how to read it, and how to say what is wrong with it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Any, TypeAlias

from worldhost import WorldBug
from worldhost.command import printable

# The line on which a row starts, and its cells by the table's column names.
Row: TypeAlias = tuple[int, dict[str, Any]]


class BadCell(Exception):
    """Why a value cannot be read. Whoever catches it adds the file, line and column."""


@dataclass(frozen=True, slots=True)
class Options:
    """What the flags settle. None leaves a choice to the file's own evidence."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    serial_dates: str | None = None
    timezone: tzinfo = UTC
    nulls: frozenset[str] = frozenset()
    date_columns: frozenset[str] = frozenset()
    keep_empty: frozenset[str] = frozenset()
    new_ids: frozenset[str] = frozenset()
    renames: Mapping[str, str] = field(default_factory=dict)
    skip_lines: tuple[range, ...] = ()
    verbatim: bool = False

    def skips(self, line: int) -> bool:
        return any(line in lines for lines in self.skip_lines)


@dataclass(slots=True)
class Source:
    """`name` is the file as the user wrote it; `path` can be read more than once."""

    table: str
    name: str
    path: Path
    options: Options
    notes: dict[tuple[str, str | None], str] = field(default_factory=dict)
    on_progress: Callable[[int], None] = lambda position: None

    def error(self, cause: str, line: int | None = None, column: str | None = None) -> WorldBug:
        return WorldBug(self._located(cause, line, column))

    def note(self, text: str, line: int | None = None, column: str | None = None) -> None:
        """Say what was assumed or left out, once however often it happens."""
        if (text, column) not in self.notes:
            self.notes[text, column] = self._located(text, line, column)

    def skip_hint(self, line: int) -> str:
        return f"pass --skip-lines {self.table}={line}"

    def _located(self, text: str, line: int | None, column: str | None) -> str:
        place = self.name
        if line is not None:
            place += f", line {line}"
        if column is not None:
            place += f", column {column}"
        return printable(f"{place}: {text}")


def shown(value: object) -> str:
    """A value as a message quotes it."""
    return f"'{printable(value, 60)}'" if isinstance(value, str) else printable(repr(value), 60)
