"""Turns a file's cells into the values that its table's columns hold."""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from worldhost import WorldBug
from worldhost_authoring.importing import dates, numbers
from worldhost_authoring.importing.escapes import Null
from worldhost_authoring.importing.grid import Gathered, Grid
from worldhost_authoring.importing.jsonfile import JsonFile
from worldhost_authoring.importing.jsontext import Number, as_written
from worldhost_authoring.importing.moments import Moments
from worldhost_authoring.importing.quantities import PLAIN_INTEGER, Quantities
from worldhost_authoring.importing.source import BadCell, Typed, shown
from worldhost_authoring.importing.tables import Column, Kind, Table
from worldhost_authoring.importing.text import PADDING, composed, trimmed

_NULLS = frozenset({"NULL", "null", "\\N"})
_EXCEL_TEXT = re.compile(r'="([^"]*)"')


def _encodable(text: str) -> str:
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise BadCell(f"{shown(text)} holds half of a surrogate pair; correct the escape")
    return text


def _spelling(scalar: object) -> str:
    return scalar.text if isinstance(scalar, Number) else json.dumps(scalar)


class Cells:
    def __init__(self, table: Table, file: Grid | JsonFile) -> None:
        self._file = file
        self._source = source = file.source
        self._options = options = source.options
        self._is_json = isinstance(file, JsonFile)
        self._columns = table.columns
        self._surely_dates = set(map(table.named_by, options.date_columns))
        self._kinds: dict[str, Kind] = {name: each.kind for name, each in table.columns.items()}
        for name, kind in self._kinds.items():
            if kind in ("text", "any") and name in self._surely_dates:
                self._kinds[name] = "date"
        self._kept_empty = set(map(table.named_by, options.keep_empty))
        self._maps: dict[str | None, dict[str, str]] = {}
        for (column, given), stored in options.maps.items():
            self._maps.setdefault(table.named_by(column), {})[given] = stored
        self._moments = Moments(source, lambda: self._texts("timestamp", "date"))
        self._quantities = Quantities(
            table, file, self._moments, lambda: self._texts("integer", "real", "numeric")
        )
        by_kind: dict[Kind, Callable[[str, str], Any]] = {
            "text": self._text,
            "timestamp": self._timestamp,
            "date": self._date,
            "integer": self._quantities.integer,
            "real": self._quantities.real,
            "numeric": self._quantities.numeric,
            "blob": self._blob,
            "any": self._any,
        }
        self._readers = {name: by_kind[kind] for name, kind in self._kinds.items()}
        # These cells hold another table's value, which `Load` exchanges for the key.
        self._looked_up = set(map(table.named_by, options.lookups))
        for name in filter(None, self._looked_up):
            self._kinds[name] = "any"
            self._readers[name] = lambda text, _: composed(_encodable(text))
        self._line = 0
        self._sampled: set[str] = set()

    def read(self, line: int, row: dict[str, Any]) -> dict[str, Any]:
        """The values to insert. A column that is left out takes its default."""
        self._line = self._moments.line = self._quantities.line = line
        values = {}
        for name, cell in row.items():
            try:
                if type(cell) is Gathered:
                    items = (self._prepared(each, name) for each in cell)
                    cell = [item for item in items if item not in (None, "")]
                else:
                    cell = self._prepared(cell, name)
                value = self._value(cell, name)
                column = self._columns[name]
                if value is not None or self._stores_null(column, cell):
                    values[name] = value
                if type(value) is str and column.affinity != "TEXT" and name not in self._looked_up:
                    self._quantities.note_conversion(value, column)
            except BadCell as error:
                raise self._source.error(str(error), line, name) from None
        return values

    def _prepared(self, cell: Any, name: str) -> Any:
        """The cell without its padding, and after `--map` and `--null`."""
        if type(cell) is str:
            if cell.strip(PADDING) != cell:
                cell = self._trimmed(cell, name)
            text = cell
        elif cell is None or type(cell) is Null:
            return None
        elif isinstance(cell, dict | list):
            return cell
        else:
            cell = cell.value if type(cell) is Typed else cell
            text = _spelling(cell)
        if name in self._maps and text in self._maps[name]:
            self._source.use("map", (name, text))
            return self._maps[name][text] or None
        if text in self._options.nulls:
            self._source.use("null", text)
            return None
        return cell

    def _value(self, cell: Any, name: str) -> Any:
        kind = self._kinds[name]
        if type(cell) is not str:
            return None if cell is None else self._json_value(cell, name)
        if not cell and name in self._kept_empty and kind in ("text", "any"):
            self._source.use("keep_empty", name)
            return ""
        # In an exact file, an empty text or the word NULL is a text like any other.
        if kind == "text" or (
            kind == "any" and self._file.is_exact and name not in self._looked_up
        ):
            if cell:
                return self._text(cell, name)
            return "" if self._file.is_exact else None
        text = cell.strip()
        if not text or text in _NULLS:
            return None
        if kind == "any" or (kind in ("timestamp", "date") and self._options.verbatim):
            text = cell
        return self._readers[name](text, name)

    def _trimmed(self, cell: str, name: str) -> str:
        text = trimmed(cell)
        if self._file.is_exact or text == cell or self._source.keeps_as_written():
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
                f"the row is not data, {self._file.how_to_skip(self._line)}{column.new_ids_hint}"
            )
        # An explicit null is kept where it can be; a blank takes the default.
        if column.nullable and (cell != "" or not column.has_default):
            return True
        self._note("a cell with no value takes the column's default", column.name)
        return False

    def _note(self, text: str, name: str) -> None:
        self._source.note(text, self._line, name)

    def _json_value(self, cell: Any, name: str) -> Any:
        kind = self._kinds[name]
        if isinstance(cell, dict | list):
            if kind not in ("text", "any"):
                raise BadCell(f"{shown(cell)} is a JSON object or array; give one {kind} value")
            return _encodable(as_written(cell))
        text = _spelling(cell)
        if name in self._looked_up:
            return text
        if isinstance(cell, Number):
            if not math.isfinite(cell):
                raise BadCell(f"{text} is not a finite number; if it means none, --null {text}")
            if kind == "integer":
                return numbers.whole(Decimal(text), cell)
            if kind in ("real", "numeric", "any"):
                return self._quantities.nearest_float(Decimal(text), text, name)
        return cell if kind == "any" else self._readers[name](text, name)

    def _text(self, text: str, name: str) -> str:
        column = self._columns[name]
        choice = column.choice_for(text) if column.choices else text
        if self._options.verbatim:
            if choice != text or composed(text) != text or _EXCEL_TEXT.fullmatch(text):
                self._source.use("verbatim")
            return _encodable(text)
        if choice != text:
            self._note(f"{shown(text)} is stored as the schema's {shown(choice)}", name)
            return choice
        if name not in self._sampled:
            self._sampled.add(name)
            with suppress(BadCell):
                if not re.match(r"\d{4}-|\d+$|\d+\.\d+\.\d\d?$", text) and dates.parse(text):
                    self._note(f"dates are kept as written; to convert them, --date {name}", name)
        if text in _NULLS:
            self._note(f"{text} is kept as text; if it means no value, pass --null", name)
        elif self._file.is_exact:
            if text[:1] == " " or text[-1:] == " ":
                self._note("spaces around a text are kept", name)
        elif text[0] == "=" and (quoted := _EXCEL_TEXT.fullmatch(text)):
            self._source.note_change(self._line, name, text, quoted[1], "to keep it, --verbatim")
            return quoted[1]
        if text.isascii():
            self._quantities.note_rounding(text, name)
            return text
        if "\xa0" in text:
            self._note("a no-break space inside a text is kept", name)
        if (joined := composed(_encodable(text))) != text:
            self._note("accents are joined to their letters; to keep them apart, --verbatim", name)
        return joined

    def _any(self, text: str, name: str) -> Any:
        if not self._is_json:
            if PLAIN_INTEGER.fullmatch(text) and str(int(text)) == text:
                return int(text)
            if re.fullmatch(r"-?\d+\.\d+", text) and str(float(text)) == text:
                return float(text)
        return self._text(text, name)

    def _blob(self, text: str, name: str) -> bytes:
        try:
            if hexadecimal := re.fullmatch(r"(?:\\x|0x)(\w*)|[xX]'(\w*)'", text):
                return bytes.fromhex(hexadecimal[1] or hexadecimal[2] or "")
            self._note("the column is BLOB, so its cells are decoded as base64", name)
            return base64.b64decode("".join(text.split()), validate=True)
        except ValueError:
            raise BadCell(f"{shown(text)} is not base64, or hexadecimal after \\x or 0x") from None

    def _timestamp(self, text: str, name: str) -> str:
        if self._keeps_dates(name):
            return _encodable(text)
        return self._respelled(text, self._moments.timestamp(text, name), name)

    def _date(self, text: str, name: str) -> str:
        if self._keeps_dates(name):
            return _encodable(text)
        day = self._moments.day(text, name, required=name in self._surely_dates)
        if day is None:
            # The column's name is only a hint: `signed_on` may hold a device.
            self._note("a value that is not a date is kept as text", name)
            return self._text(text, name)
        return self._respelled(text, day, name)

    def _keeps_dates(self, name: str) -> bool:
        if name in self._surely_dates:
            self._source.use("date", name)
            return False
        return self._source.keeps_as_written()

    def _respelled(self, text: str, stored: str, name: str) -> str:
        if stored != text and name not in self._surely_dates:
            self._source.note_change(
                self._line, name, text, stored, "to keep dates as written, --verbatim"
            )
        return stored

    def _texts(self, *kinds: Kind) -> Iterator[tuple[int, str]]:
        """Every cell of these kinds, up to a row that the import itself will report."""
        with suppress(WorldBug):
            for line, row in self._file.rows():
                for name, cell in row.items():
                    if type(cell) is str and self._kinds[name] in kinds:
                        yield line, cell.strip(PADDING)
