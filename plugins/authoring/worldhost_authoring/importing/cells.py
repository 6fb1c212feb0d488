"""Turns a file's cells into the values that its table's columns hold."""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from worldhost import WorldBug
from worldhost_authoring.importing import dates, numbers
from worldhost_authoring.importing.conventions import Convention
from worldhost_authoring.importing.delimited import DelimitedFile
from worldhost_authoring.importing.jsonfile import JsonFile, Number, as_written
from worldhost_authoring.importing.source import BadCell, shown
from worldhost_authoring.importing.tables import Column, Kind, Table, fold
from worldhost_authoring.importing.text import PADDING, composed, trimmed

_TRUE = ("true", "t", "yes", "y", "on", "wahr", "ja", "vrai", "oui", "verdadero", "s\xed")
_FALSE = ("false", "f", "no", "n", "off", "falsch", "nein", "faux", "non", "falso")
_BOOLEANS = dict.fromkeys(_TRUE, 1) | dict.fromkeys(_FALSE, 0)
_NULLS = frozenset({"NULL", "null", "\\N"})
_PLAIN_INTEGER = re.compile(r"-?[0-9]{1,18}")
# Three decimals are left to the slow path, where they may prove to be thousands.
_PLAIN_REAL = re.compile(r"-?[0-9]{1,15}(\.([0-9]{1,2}|[0-9]{4,20}))?")
_PLAIN_TIME = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)?)?", re.ASCII
)
_ROUNDED = re.compile(r"\d[.,]\d{1,5}E\+(1[1-9]|[2-9]\d)")
_EXCEL_TEXT = re.compile(r'="([^"]*)"')


def _encodable(text: str) -> str:
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise BadCell(f"{shown(text)} holds half of a surrogate pair; correct the escape")
    return text


class Cells:
    def __init__(self, table: Table, file: DelimitedFile | JsonFile) -> None:
        self._file = file
        self._source = file.source
        self._options = options = file.source.options
        self._is_json = file.delimiter is None
        self._columns = table.columns
        also_dates = set(map(fold, options.date_columns))
        self._kinds: dict[str, Kind] = {
            name: "date" if each.kind in ("text", "any") and fold(name) in also_dates else each.kind
            for name, each in table.columns.items()
        }
        self._surely_dates = {name for name in table.columns if fold(name) in also_dates}
        kept = set(map(fold, options.keep_empty))
        self._empty_text = {
            name: "" if self._is_json or fold(name) in kept else None for name in table.columns
        }
        self._readers: dict[str, Callable[[str, str], Any]] = {
            name: getattr(self, f"_{kind}") for name, kind in self._kinds.items()
        }
        note = file.source.note
        self._decimal = Convention("--decimal", options.decimal, self._decimal_evidence, note)
        self._order = Convention("--date-order", options.date_order, self._order_evidence, note)
        self._line = 0
        self._sampled: set[str] = set()
        self._holds_booleans: dict[str, bool] = {}

    def read(self, line: int, row: dict[str, Any]) -> dict[str, Any]:
        """The values to insert. A column that is left out takes its default."""
        self._line, values, nulls = line, {}, self._options.nulls
        for name, cell in row.items():
            if type(cell) is str and cell.strip(PADDING) != cell:
                cell = self._trimmed(cell, name)
            try:
                if type(cell) is not str:
                    value = None if cell is None else self._json_value(cell, name)
                elif cell in nulls:
                    value = None
                elif self._kinds[name] == "text":
                    value = self._text(cell, name) if cell else self._empty_text[name]
                elif (text := cell.strip()) and text not in _NULLS:
                    value = self._readers[name](text, name)
                else:
                    value = None
                if value is not None or self._stores_null(self._columns[name], cell):
                    values[name] = value
            except BadCell as error:
                raise self._source.error(str(error), line, name) from None
        return values

    def _trimmed(self, cell: str, name: str) -> str:
        if self._is_json or self._options.verbatim or (text := trimmed(cell)) == cell:
            return cell
        if self._kinds[name] in ("text", "any"):
            self._note("spaces around a text are left out; to keep them, --verbatim", name)
        return text

    def _stores_null(self, column: Column, cell: object) -> bool:
        if column.required:
            fix = "fill it in"
            if column.kind == "text" and cell == "":
                fix += f", or pass --keep-empty {column.name} to store an empty text"
            raise BadCell(
                f"it is empty, and the column needs a value and has no default; {fix}, or if "
                f"the row is not data, {self._how_to_skip()}{column.new_ids_hint}"
            )
        # An explicit null is kept where it can be; a blank takes the default.
        return column.nullable and (cell != "" or not column.has_default)

    def _how_to_skip(self) -> str:
        return "remove it" if self._is_json else self._source.skip_hint(self._line)

    def _note(self, text: str, name: str) -> None:
        self._source.note(text, self._line, name)

    def _json_value(self, cell: Any, name: str) -> Any:
        kind = self._kinds[name]
        if isinstance(cell, dict | list):
            if kind not in ("text", "any"):
                raise BadCell(f"{shown(cell)} is a JSON object or array; give one {kind} value")
            return _encodable(as_written(cell))
        text = cell.text if isinstance(cell, Number) else json.dumps(cell)
        if text in self._options.nulls:
            return None
        if isinstance(cell, Number):
            if not math.isfinite(cell):
                raise BadCell(f"{text} is not a finite number; if it means none, --null {text}")
            if kind in ("integer", "real", "any"):
                return numbers.whole(Decimal(text), cell) if kind == "integer" else float(cell)
        return cell if kind == "any" else self._readers[name](text, name)

    def _text(self, text: str, name: str) -> str:
        if self._options.verbatim:
            return _encodable(text)
        if (column := self._columns[name]).choices and (choice := column.choice_for(text)) != text:
            self._note(f"{shown(text)} is stored as the schema's {shown(choice)}", name)
            return choice
        if name not in self._sampled:
            self._sampled.add(name)
            with suppress(BadCell):
                if not re.match(r"\d{4}-|\d+$|\d+\.\d+\.\d\d?$", text) and dates.parse(text):
                    self._note(f"dates are kept as written; to convert them, --date {name}", name)
        if text in _NULLS:
            self._note(f"{text} is kept as text; if it means no value, pass --null", name)
        elif self._is_json:
            if text[:1] == " " or text[-1:] == " ":
                self._note("spaces around a text are kept", name)
        elif text[0] == "=" and (quoted := _EXCEL_TEXT.fullmatch(text)):
            return quoted[1]
        if text.isascii():
            self._note_rounding(text, name)
            return text
        if "\xa0" in text:
            self._note("a no-break space inside a text is kept", name)
        if (joined := composed(_encodable(text))) != text:
            self._note("accents are joined to their letters; to keep them apart, --verbatim", name)
        return joined

    def _note_rounding(self, text: str, name: str) -> None:
        if "E+" in text and _ROUNDED.fullmatch(text):
            self._note(
                "a spreadsheet seems to have rounded a long number; if it is an id, format the "
                "column as text and export it again",
                name,
            )

    def _any(self, text: str, name: str) -> Any:
        if not self._is_json:
            if _PLAIN_INTEGER.fullmatch(text) and str(int(text)) == text:
                return int(text)
            if re.fullmatch(r"-?\d+\.\d+", text) and str(float(text)) == text:
                return float(text)
        return self._text(text, name)

    def _blob(self, text: str, name: str) -> bytes:
        try:
            if hexadecimal := re.fullmatch(r"(?:\\x|0x)(\w*)|[xX]'(\w*)'", text):
                return bytes.fromhex(hexadecimal[1] or hexadecimal[2] or "")
            return base64.b64decode("".join(text.split()), validate=True)
        except ValueError:
            raise BadCell(f"{shown(text)} is not base64, or hexadecimal after \\x or 0x") from None

    def _integer(self, text: str, name: str) -> int:
        if _PLAIN_INTEGER.fullmatch(text):
            number, is_word = int(text), False
        elif is_word := text.lower() in _BOOLEANS:
            number = _BOOLEANS[text.lower()]
        elif name.lower().endswith("_at") and not numbers.readings(text):
            self._note("the column is INTEGER, so times are stored as Unix seconds", name)
            return int(self._in_utc(text, name).timestamp())
        else:
            self._note_rounding(text, name)
            number = numbers.whole(self._number(text, grouping_is_usual=True), text)
        if (is_word or not 0 <= number <= 1) and (
            self._holds_booleans.setdefault(name, is_word) != is_word
        ):
            others = "numbers" if is_word else "yes or no"
            raise BadCell(f"{shown(text)} does not fit, since rows above it hold {others}")
        return number

    def _real(self, text: str, name: str) -> float:
        if _PLAIN_REAL.fullmatch(text) and (self._decimal.choice == "point" or "." not in text):
            return float(text)
        number = float(self._number(text, grouping_is_usual=False))
        if not math.isfinite(number):
            raise BadCell(f"{shown(text)} is too large for a REAL")
        return number

    def _number(self, text: str, *, grouping_is_usual: bool) -> Decimal:
        readings = numbers.readings(text)
        if not readings:
            raise BadCell(
                f"{shown(text)} is not a number; correct it, or if it means no value, pass --null "
                f"{shown(text)}, or if the row is not data, {self._how_to_skip()}"
            )
        # Where commas separate cells, a decimal comma is rare enough to need evidence.
        usual = self._file.delimiter in (",", None) and (grouping_is_usual or "," not in text)
        return self._decimal.pick(readings, text, self._line, numbers.POINT if usual else None)

    def _timestamp(self, text: str, name: str) -> str:
        return self._canonical(self._in_utc(text, name), name)

    def _canonical(self, moment: datetime, name: str) -> str:
        if moment.microsecond % 1000:
            self._note("times are cut to milliseconds", name)
        return dates.canonical(moment)

    def _date(self, text: str, name: str) -> str:
        moment = self._moment(text, name)
        if moment is None:
            if name in self._surely_dates:
                raise self._not_a_date(text)
            # The column's name is only a hint: `signed_on` may hold a device.
            self._note("a value that is not a date is kept as text", name)
            return self._text(text, name)
        if moment.tzinfo is None and moment.time() == time():
            return moment.date().isoformat()
        return self._canonical(dates.in_utc(moment, self._options.timezone, text), name)

    def _in_utc(self, text: str, name: str) -> datetime:
        moment = self._moment(text, name)
        if moment is None:
            raise self._not_a_date(text)
        return dates.in_utc(moment, self._options.timezone, text)

    def _not_a_date(self, text: str) -> BadCell:
        return BadCell(
            f"{shown(text)} is not a date; write it like 2026-06-01 09:00, or if it means no "
            f"value, pass --null {shown(text)}"
        )

    def _moment(self, text: str, name: str) -> datetime | None:
        if _PLAIN_TIME.fullmatch(text):
            with suppress(ValueError):
                return datetime.fromisoformat(text)
        spelled = dates.parse(text)
        if spelled is None:
            moment = dates.from_number(text, self._options.serial_dates)
            if moment is not None and moment.tzinfo is not None:
                self._note("numbers are read as Unix times", name)
            return moment
        if spelled.short_year:
            self._note("two-digit years are read as 1969 to 2068", name)
        day = spelled.days.get("") or self._order.pick(
            self._likely(spelled, text), text, self._line, spelled.usual_order
        )
        return datetime.combine(day, spelled.time or time())

    def _likely(self, spelled: dates.Spelled, text: str) -> dict[str, date]:
        """Only with dashes is a two-digit year often first; elsewhere that takes the flag."""
        if self._options.date_order or len(spelled.days) == 1 or "-" in text[:3]:
            return spelled.days
        return {order: day for order, day in spelled.days.items() if order != "ymd"}

    def _texts(self, *kinds: Kind) -> Iterator[tuple[int, str]]:
        """Every cell of these kinds, up to a row that the import itself will report."""
        with suppress(WorldBug):
            for line, row in self._file.rows():
                for name, cell in row.items():
                    if type(cell) is str and self._kinds[name] in kinds:
                        yield line, cell.strip(PADDING)

    def _decimal_evidence(self) -> Iterator[tuple[int, Iterable[str]]]:
        for line, text in self._texts("integer", "real"):
            if "." in text or "," in text:
                yield line, numbers.readings(text)

    def _order_evidence(self) -> Iterator[tuple[int, Iterable[str]]]:
        for line, text in self._texts("timestamp", "date"):
            with suppress(BadCell):
                if (spelled := dates.parse(text)) and "" not in spelled.days:
                    yield line, self._likely(spelled, text)
