"""Reads the cells of number columns, by one file's conventions."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal

from worldhost_authoring.importing import numbers
from worldhost_authoring.importing.conventions import Convention
from worldhost_authoring.importing.grid import Grid
from worldhost_authoring.importing.jsonfile import JsonFile
from worldhost_authoring.importing.moments import Moments
from worldhost_authoring.importing.source import BadCell, shown
from worldhost_authoring.importing.tables import Column, Table

_TRUE = ("true", "t", "yes", "y", "on", "wahr", "ja", "vrai", "oui", "verdadero", "s\xed")
_FALSE = ("false", "f", "no", "n", "off", "falsch", "nein", "faux", "non", "falso")
_BOOLEANS = dict.fromkeys(_TRUE, 1) | dict.fromkeys(_FALSE, 0)
PLAIN_INTEGER = re.compile(r"-?[0-9]{1,18}")
# Three decimals are left to the slow path, where they may prove to be thousands.
_PLAIN_REAL = re.compile(r"-?[0-9]{1,15}(\.([0-9]{1,2}|[0-9]{4,20}))?")
_ROUNDED = re.compile(r"\d[.,]\d{1,5}E\+(1[1-9]|[2-9]\d)")
_SQLITE_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)


class Quantities:
    """`texts` reads the file again, giving each number cell with its line."""

    def __init__(
        self,
        table: Table,
        file: Grid | JsonFile,
        moments: Moments,
        texts: Callable[[], Iterable[tuple[int, str]]],
    ) -> None:
        self.line = 0
        self._file, self._source, self._columns = file, file.source, table.columns
        self._moments, self._texts = moments, texts
        self._decimal = Convention(file.source, "decimal", self._decimal_evidence)
        self._holds_booleans: dict[str, bool] = {}

    def _note(self, text: str, name: str) -> None:
        self._source.note(text, self.line, name)

    def integer(self, text: str, name: str) -> int:
        if PLAIN_INTEGER.fullmatch(text):
            number, is_word = int(text), False
            if text[0] == "0" and len(text) > 1:
                self._source.note_change(
                    self.line, name, text, number, "to keep the zeros, declare the column TEXT"
                )
        elif is_word := text.lower() in _BOOLEANS:
            number = _BOOLEANS[text.lower()]
            if text.lower() not in ("true", "false"):
                self._source.note_change(
                    self.line, name, text, number, "it is read as true or false"
                )
        elif name.lower().endswith("_at") and not numbers.readings(text):
            self._note("the column is INTEGER, so times are stored as Unix seconds", name)
            return int(self._moments.in_utc(text, name).timestamp())
        else:
            self.note_rounding(text, name)
            number = numbers.whole(self._number(text, name, grouping_is_usual=True), text)
        if (is_word or not 0 <= number <= 1) and (
            self._holds_booleans.setdefault(name, is_word) != is_word
        ):
            others = "numbers" if is_word else "yes or no"
            raise BadCell(f"{shown(text)} does not fit, since rows above it hold {others}")
        return number

    def real(self, text: str, name: str) -> float:
        is_plain = len(text) <= 15 and _PLAIN_REAL.fullmatch(text)
        if is_plain and (self._decimal.choice == "point" or "." not in text):
            if "." in text:
                self._source.use("decimal")
            return float(text)
        return self.nearest_float(self._number(text, name, grouping_is_usual=False), text, name)

    def numeric(self, text: str, name: str) -> float:
        return int(text) if PLAIN_INTEGER.fullmatch(text) else self.real(text, name)

    def nearest_float(self, exact: Decimal, text: str, name: str) -> float:
        # A NUMERIC column holds whole numbers of more digits than a REAL has.
        if self._columns[name].kind == "numeric" and abs(exact) < 2**63 and exact == int(exact):
            return int(exact)
        number = float(exact)
        if not math.isfinite(number):
            raise BadCell(f"{shown(text)} is too large for a REAL")
        if Decimal(repr(number)) != exact:
            self._source.note_change(
                self.line, name, text, number, "to keep every digit, declare the column TEXT"
            )
        return number

    def _number(self, text: str, name: str, *, grouping_is_usual: bool) -> Decimal:
        readings = numbers.readings(text)
        if not readings:
            raise BadCell(
                f"{shown(text)} is not a number; correct it, or if it means no value, pass --null "
                f"{shown(text)}, or if the row is not data, {self._file.how_to_skip(self.line)}"
            )
        # Where commas separate cells, a decimal comma is rare enough to need evidence.
        usual = self._file.delimiter in (",", None) and (grouping_is_usual or "," not in text)
        number = self._decimal.pick(readings, text, self.line, numbers.POINT if usual else None)
        if numbers.CURRENCY.search(text):
            self._note("currency signs are left out", name)
        return number

    def note_rounding(self, text: str, name: str) -> None:
        if "E+" in text and _ROUNDED.fullmatch(text):
            self._note(
                "a spreadsheet seems to have rounded a long number; if it is an id, format the "
                "column as text and export it again",
                name,
            )

    def note_conversion(self, text: str, column: Column) -> None:
        """SQLite itself turns a text that looks like a number into one."""
        if column.affinity == "BLOB":
            return
        if _SQLITE_NUMBER.fullmatch(text):
            number = float(text) if len(text) > 18 or not text.strip().isdigit() else int(text)
            number = int(number) if number % 1 == 0 and abs(number) < 2**63 else number
            if str(number) != text:
                why = f"the column's type has {column.affinity} affinity, so declare it TEXT"
                self._source.note_change(self.line, column.name, text, number, why)

    def _decimal_evidence(self) -> Iterator[tuple[int, Iterable[str]]]:
        for line, text in self._texts():
            if "." in text or "," in text:
                yield line, numbers.readings(text)
