"""JSON text, read one value at a time so that a large array is never in memory."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from worldhost import WorldBug
from worldhost_authoring.importing.source import BadCell, Source, shown

_CHUNK = 1 << 16
# A value that ends, or fails, this near the end of what is read may only be cut short.
_MARGIN = 64
_OUTLINED_MEMBERS = 1000
_OUTLINED_LEVELS = 12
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


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    built = dict(pairs)
    if len(built) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {shown(max(keys, key=keys.count))} is there twice")
    return built


_DECODER = json.JSONDecoder(parse_float=Number, parse_constant=Number, object_pairs_hook=_object)


class Scanner:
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

    def outline(self, levels: int = _OUTLINED_LEVELS) -> Any:
        """The next value, with only the first item of each array and the start of each object."""
        if levels and self.take("["):
            first = [] if self.peek() == "]" else [self.outline(levels - 1)]
            for _ in self.items():
                pass
            return first
        if levels and self.take("{"):
            members: dict[str, Any] = {}
            for key in self.members():
                if len(members) < _OUTLINED_MEMBERS:
                    members[key] = self.outline(levels - 1)
                else:
                    self.skip()
            return members
        return self.value()

    def invalid(self, cause: str) -> WorldBug:
        return self._source.error(f"it is not valid JSON ({cause}); correct it", self.line)
