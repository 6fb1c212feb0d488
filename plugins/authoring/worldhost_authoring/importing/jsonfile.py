"""JSON and JSON Lines, read one object at a time so that a large array is never in memory."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from worldhost import WorldBug
from worldhost_authoring.importing.source import BadCell, Row, Source, shown
from worldhost_authoring.importing.tables import Headings, fold

_CHUNK = 1 << 16
# A value that ends, or fails, this near the end of what is read may only be cut short.
_MARGIN = 64
_REMEMBERED_SHAPES = 1000
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff\x1a\x1e]+|(?://|```)[^\n]*)*")


class Number(float):
    """A JSON number with a point, which remembers its digits for a text or integer column."""

    text: str

    def __new__(cls, text: str) -> Number:
        number = super().__new__(cls, text)
        number.text = text
        return number


def as_written(value: Any) -> str:
    """Compact JSON in which each number keeps its digits."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{as_written(k)}:{as_written(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(as_written, value)) + "]"
    if not isinstance(value, Number):
        return json.dumps(value, ensure_ascii=False)
    if not value.text[-1].isdigit():
        raise BadCell(f"it holds {value.text}, which JSON lacks; write null")
    return value.text


class _SharedLine(int):
    """A line with several rows on it, which a message tells apart by the row's number."""

    row: int

    def __format__(self, spec: str) -> str:
        return f"{int(self)} (row {self.row})"


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    built = dict(pairs)
    if len(built) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {shown(max(keys, key=keys.count))} is there twice")
    return built


_DECODER = json.JSONDecoder(parse_float=Number, parse_constant=Number, object_pairs_hook=_object)


class _Scanner:
    def __init__(self, source: Source, file: TextIO, report: bool) -> None:
        self._source, self._file, self._report = source, file, report
        self._text, self._at, self._ended = "", 0, False
        self.line = 1

    def _read_more(self) -> None:
        rest = self._text[self._at :]
        more = self._file.read(max(_CHUNK, len(rest)))
        self._text, self._at, self._ended = rest + more, 0, not more
        if self._report:
            self._source.on_progress(self._file.buffer.tell())

    def _move_to(self, at: int) -> None:
        self.line += self._text.count("\n", self._at, at)
        self._at = at

    def peek(self) -> str:
        """The next character that matters, or nothing at the end of the file."""
        while True:
            gap = _BETWEEN_VALUES.match(self._text, self._at)
            end = gap.end() if gap else self._at
            if self._ended or end < len(self._text) - _MARGIN:
                self._move_to(end)
                return self._text[end : end + 1]
            self._read_more()

    def take(self, expected: str) -> bool:
        found = self.peek() == expected
        self._at += found
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            near_end = len(self._text) - _MARGIN
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                if self._ended or end < near_end:
                    self._move_to(end)
                    return value
            except json.JSONDecodeError as error:
                if self._ended or (error.pos < near_end and "Unterminated" not in error.msg):
                    self._move_to(error.pos)
                    near = self._text[error.pos : error.pos + 20].split("\n")[0]
                    where = f"near {shown(near)}" if near else "where the line or file ends"
                    raise self.invalid(f"{error.msg.removesuffix(' at')}, {where}") from error
            except (ValueError, RecursionError) as error:
                raise self.invalid(str(error)) from error
            self._read_more()

    def items(self) -> Iterator[tuple[int, Any]]:
        """The rest of an array whose bracket has been taken."""
        while not self.take("]"):
            yield self.line, self.value()

    def members(self) -> Iterator[str]:
        """The keys of an object whose brace has been taken. The caller reads each value."""
        while not self.take("}"):
            key = self.value()
            if not isinstance(key, str) or not self.take(":"):
                raise self.invalid("expected a key in quotes and a colon")
            yield key

    def skip(self) -> None:
        if self.take("["):
            for _ in self.items():
                pass
        else:
            self.value()

    def invalid(self, cause: str) -> WorldBug:
        return self._source.error(f"it is not valid JSON ({cause}); correct it", self.line)


class JsonFile:
    """Objects one after another, an array of them, or such an array under a key of one object."""

    delimiter = None

    def __init__(self, headings: Headings, encoding: str) -> None:
        self.source = headings.source
        self._headings = headings
        self._encoding = encoding
        self._wrapped_in = self._find_wrapper()

    @contextmanager
    def _scan(self, report: bool = False) -> Iterator[_Scanner]:
        with self.source.path.open(encoding=self._encoding) as file:
            yield _Scanner(self.source, file, report)

    def _find_wrapper(self) -> str | None:
        arrays, names_a_column = [], False
        with self._scan() as scanner:
            if not scanner.peek():
                raise self.source.error("the file is empty; export it again")
            if not scanner.take("{"):
                return None
            for key in scanner.members():
                if self._headings.column(key):
                    names_a_column = True
                elif scanner.take("["):
                    first = next(items := scanner.items(), (0, None))[1]
                    holds_rows = isinstance(first, dict) and any(map(self._headings.column, first))
                    arrays.append((key, holds_rows, first is None))
                    for _ in items:
                        pass
                    continue
                scanner.skip()
            if scanner.peek():
                return None
        named = [key for key, _, _ in arrays if fold(key) == fold(self._headings.table.name)]
        found = named or [key for key, holds_rows, _ in arrays if holds_rows]
        if not found and not names_a_column:
            found = [key for key, _, empty in arrays if empty][:1]
        if len(found) > 1:
            raise self.source.error(
                f"the rows could be under any of {', '.join(map(shown, found))}; rename the right "
                f"key to '{self._headings.table.name}'"
            )
        if found and not named:
            self.source.note(f"the rows are those under {shown(found[0])}")
        return found[0] if found else None

    def _values(self, scanner: _Scanner) -> Iterator[tuple[int, Any]]:
        if self._wrapped_in is not None:
            scanner.take("{")
            for key in scanner.members():
                if key == self._wrapped_in and scanner.take("["):
                    yield from scanner.items()
                else:
                    scanner.skip()
        while scanner.peek():
            if scanner.take("["):
                yield from scanner.items()
            else:
                yield scanner.line, scanner.value()

    def rows(self, *, report: bool = False) -> Iterator[Row]:
        shapes: dict[tuple[str, ...], list[str | None]] = {}
        options = self.source.options
        with self._scan(report) as scanner:
            previous = 0
            for number, (line, value) in enumerate(self._values(scanner), 1):
                if line == previous:
                    line = _SharedLine(line)
                    line.row = number
                previous = line
                if options.skip_lines and options.skips(line):
                    continue
                if not isinstance(value, dict):
                    raise self.source.error(
                        f"a row must be an object with a key for each column, not {shown(value)}",
                        line,
                    )
                keys = tuple(value)
                if keys not in shapes:
                    if len(shapes) > _REMEMBERED_SHAPES:
                        shapes.clear()
                    shapes[keys] = self._headings.match(keys, line)
                cells = zip(shapes[keys], value.values(), strict=True)
                yield line, {name: cell for name, cell in cells if name is not None}
