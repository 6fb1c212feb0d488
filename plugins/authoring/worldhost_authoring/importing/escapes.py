"""The text format of PostgreSQL's COPY, which has backslash escapes and no quotes."""

from __future__ import annotations

import re

NULL = "\\N"
END_OF_DATA = "\\."
LOOKS_ESCAPED = re.compile(r"\\[\\bfnrtv]")

_LETTERS = dict(zip("bfnrtv", "\b\f\n\r\t\v", strict=True))
_BYTE = r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2}))"
_ESCAPE = re.compile(rf"(?P<bytes>(?:{_BYTE})+)|\\(?P<other>.)", re.DOTALL)


class Null(str):
    """`\\N` as written, unlike the text that `\\\\N` is decoded to."""


def split(line: str, delimiter: str, encoding: str) -> list[str]:
    """A line's cells, decoded. Raises `UnicodeError` if escaped bytes are not text."""
    if "\\" not in line:
        return line.split(delimiter)

    def decode(escape: re.Match[str]) -> str:
        if escape["other"] is not None:
            return _LETTERS.get(escape["other"], escape["other"])
        digits = re.findall(_BYTE, escape["bytes"])
        codes = (int(octal, 8) & 0xFF if octal else int(hexa, 16) for octal, hexa in digits)
        return bytes(codes).decode(encoding)

    mark = re.escape(delimiter)
    cells = re.findall(rf"((?:[^\\{mark}]|\\.)*\\??){mark}", line + delimiter, re.DOTALL)
    return [Null() if cell == NULL else _ESCAPE.sub(decode, cell) for cell in cells]
