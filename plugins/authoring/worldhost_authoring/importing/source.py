"""One file to import: where it is, how to read it, and how to say what is wrong with it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path
from typing import Any, TypeAlias

from worldhost import WorldBug
from worldhost.command import printable

# The line on which a row starts, and its cells by the table's column names.
Row: TypeAlias = tuple[int, dict[str, Any]]


class BadCell(Exception):
    """Why a value cannot be read. Whoever catches it adds the file, line and column."""


class Typed(str):
    """The text of a workbook's number or boolean, which needs no reading."""

    value: float

    def __new__(cls, value: float) -> Typed:
        typed = super().__new__(cls, str(value).lower())
        typed.value = value
        return typed


@dataclass(frozen=True, slots=True)
class Options:
    """What the flags settle. None leaves a choice to the file's own evidence."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    serial_dates: str | None = None
    timezone: tzinfo | None = None
    nulls: frozenset[str] = frozenset()
    date_columns: frozenset[str] = frozenset()
    keep_empty: frozenset[str] = frozenset()
    new_ids: frozenset[str] = frozenset()
    renames: Mapping[str, str] = field(default_factory=dict)
    skip_lines: tuple[range, ...] = ()
    verbatim: bool = False
    escapes: str | None = None
    header: tuple[str, ...] = ()
    sheet: str | None = None
    rows: str | None = None
    # By (column, the file's value). A column here may be written as TABLE.COLUMN.
    maps: Mapping[tuple[str, str], str] = field(default_factory=dict)
    lookups: Mapping[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Source:
    """`name` is the file as the user wrote it; `path` can be read more than once."""

    table: str
    name: str
    path: Path
    options: Options
    notes: dict[tuple[str, str | None], str] = field(default_factory=dict)
    on_progress: Callable[[int], None] = lambda position: None
    # The flags that had an effect, each with the setting that had it, if it can have several.
    used: set[tuple[str, object]] = field(default_factory=set)

    def use(self, flag: str, setting: object = None) -> None:
        """Record that a flag had an effect. Those that never do are noted at the end."""
        self.used.add((flag, setting))

    def skips(self, line: int) -> bool:
        spans = [span for span in self.options.skip_lines if line in span]
        self.used.update(("skip_lines", span) for span in spans)
        return bool(spans)

    def keeps_as_written(self) -> bool:
        """Ask just before changing a value: whether `--verbatim` forbids it."""
        self.use("verbatim")
        return self.options.verbatim

    def error(self, cause: str, line: int | None = None, column: str | None = None) -> WorldBug:
        return WorldBug(self._located(cause, line, column))

    def note(self, text: str, line: int | None = None, column: str | None = None) -> None:
        """Say what was assumed or left out, once however often it happens."""
        if (text, column) not in self.notes:
            self.notes[text, column] = self._located(text, line, column)

    def note_change(self, line: int, column: str, given: str, stored: object, why: str) -> None:
        """Show the first cell of a column that changes for this reason."""
        if (why, column) not in self.notes:
            text = f"values change, as {shown(given)} does to {shown(stored)}; {why}"
            self.notes[why, column] = self._located(text, line, column)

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
