"""Finds a file's encoding, and refuses to guess between code pages."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator

from worldhost_authoring.importing.source import Source, shown

_CHUNK = 1 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_TEXT = {
    b"PGDMP": "a PostgreSQL dump; restore it to a server, and pass its URL as --database",
    b"%PDF": "a PDF; export the table as CSV",
    b"\x1f\x8b": "compressed; unpack it with gunzip",
    b"PAR1": "a Parquet file; export it as CSV or JSON Lines",
    b"SQLite format 3\0": "a SQLite database; pass it as --database",
}
# Read as Windows-1252, other code pages give long runs of accents, or symbols inside words.
_OTHER_CODE_PAGE = re.compile(
    r"[^\x00-\x7f\s]{4}|[A-Za-z][\u0192\u2020\u2021\u02c6\u2030\xa4-\xa6\xac\xb1\xb3\xb6\xb8\xb9"
    r"\xbc-\xbf][a-z]|[a-z][\u0178\u0160\u017d\u0152][a-z]"
)
_UTF8_LETTER = re.compile(rb"[\xc2-\xc5\xd0\xd1][\x80-\xbf]|\xe2\x80[\x80-\xbf]")
_FIX = "name it with --encoding, such as cp1252, cp1250, cp1251, mac_roman, shift_jis or gbk"


def find_encoding(source: Source) -> str:
    """An encoding in which the whole file decodes."""
    with source.path.open("rb") as file:
        head = file.read(4096)
    for magic, cause in _NOT_TEXT.items():
        if head.startswith(magic):
            raise source.error(f"it is {cause}")
    stated = next((name for mark, name in _MARKS if head.startswith(mark)), None)
    if stated is None or stated[:5] == codecs.lookup(source.options.encoding or stated).name[:5]:
        source.use("encoding")
    stated = stated or source.options.encoding or _unmarked_utf16(head)
    bad_line = _first_bad_line(source, stated or "utf-8")
    if bad_line is None:
        return stated or "utf-8"
    if stated:
        raise source.error(f"it is not valid {stated}; export the file again, or {_FIX}", bad_line)
    _require_windows_1252(source, bad_line)
    source.note("not UTF-8, so read as Windows-1252; if its accents are wrong, pass --encoding")
    return "cp1252"


def _unmarked_utf16(head: bytes) -> str | None:
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) * 8 <= len(head) or min(even, odd) * 2 > max(even, odd):
        return None
    return "utf-16-be" if even > odd else "utf-16-le"


def _chunks(source: Source) -> Iterator[bytes]:
    with source.path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk
    yield b""


def _first_bad_line(source: Source, encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    for chunk in _chunks(source):
        try:
            line += decoder.decode(chunk, final=not chunk).count("\n")
        except UnicodeError as error:
            return line + chunk.count(b"\n", 0, getattr(error, "start", 0))
    return None


def _require_windows_1252(source: Source, not_utf8_at: int) -> None:
    line = 1
    for chunk in _chunks(source):
        if letter := _UTF8_LETTER.search(chunk):
            start = chunk.rfind(b"\n", 0, letter.start()) + 1
            whole_line = chunk[start:].split(b"\n", 1)[0]
            if "\ufffd" not in whole_line.decode(errors="replace"):
                utf8_at = line + chunk.count(b"\n", 0, start)
                raise source.error(
                    f"it is not UTF-8, though line {utf8_at} is, so the file mixes encodings; "
                    f"save all of it as UTF-8, or if it has one encoding, {_FIX}",
                    not_utf8_at,
                )
        text = chunk.decode("cp1252", errors="replace")
        if odd := re.search("\ufffd", text) or _OTHER_CODE_PAGE.search(text):
            raise source.error(
                "the encoding is not UTF-8, and Windows-1252 gives "
                f"{shown(text[max(0, odd.start() - 6) : odd.end() + 6])}; {_FIX}",
                line + text.count("\n", 0, odd.start()),
            )
        line += text.count("\n")
