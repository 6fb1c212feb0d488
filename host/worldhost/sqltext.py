"""SQL as text: its tokens, its comments and the names in it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_SPACE = r"[ \t\n\f\r\ufeff]+"
_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
# A doubled quote stands for itself, so 'it''s' is two quoted parts with nothing between them.
_BRACKETED = r"|\[[^\]]*+\]"
_QUOTED = r"""(?:'[^']*+')++|(?:"[^"]*+")++|(?:`[^`]*+`)++""" + _BRACKETED
_LETTER = r"(?:[A-Za-z0-9_$]++|[^\x00-\x7f])"
# SQLite lets a named parameter end in a bracketed suffix, in which quotes have no meaning.
_PARAMETER = rf"\?[0-9]*|[$@:#](?:{_LETTER}|::)++(?:\([^\s)]*\)?)?"
_PIECE = re.compile(
    rf"{_SPACE}|(?P<comment>{_COMMENT})|(?P<token>{_QUOTED}|{_PARAMETER}|{_LETTER}++|.)",
    re.DOTALL | re.ASCII,
)
# A schema's hash cuts words by Python's rules and not SQLite's. Fixtures store that hash, so this
# must keep cutting every text as it does now.
_HASHED_PIECE = re.compile(rf"{_COMMENT}|({_QUOTED}|\w+|\S)", re.DOTALL)
_INTERNAL_TABLE = re.compile(
    r"""CREATE\s+TABLE\s+(IF\s+NOT\s+EXISTS\s+)?["'`\[]?sqlite_(sequence|stat\d)["'`\]]?"""
    r"\s*\([^()]*\)\s*;?",
    re.IGNORECASE,
)
# In the order in which SQLite tries them.
_AFFINITIES = {
    "INTEGER": "INT",
    "TEXT": "CHAR|CLOB|TEXT",
    "BLOB": "BLOB|^$",
    "REAL": "REAL|FLOA|DOUB",
}
_BY_MEANING = {"INTEGER": "BOOL|SERIAL|^BIT", "REAL": "NUM|DEC|MONEY", "BLOB": "BINARY|BYTEA"}
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


class Token(NamedTuple):
    """A piece of SQL as it was written, and the index of its first character."""

    text: str
    offset: int


def _pieces(pattern: re.Pattern[str], sql: str) -> Iterator[re.Match[str]]:
    for match in pattern.finditer(sql):
        yield match
        if match[0] == "[":
            # No `]` follows. Without this, each later `[` would search to the end for one.
            rest = re.compile(pattern.pattern.replace(_BRACKETED, ""), pattern.flags)
            yield from rest.finditer(sql, match.end())
            return


def tokens(sql: str) -> Iterator[Token]:
    """The words, strings, quoted names, parameters and punctuation of `sql`, in order.

    Strings, names and comments begin and end where SQLite says they do. Punctuation comes one
    character at a time, and so does a quote that is never closed. Any text is accepted.
    """
    return (Token(m[0], m.start()) for m in _pieces(_PIECE, sql) if m.lastgroup == "token")


def comments(sql: str) -> Iterator[Token]:
    """The `--` and `/* */` comments of `sql`, with their markers."""
    return (Token(m[0], m.start()) for m in _pieces(_PIECE, sql) if m.lastgroup == "comment")


def hashed_form(sql: str) -> str:
    """`sql` without its comments and layout, as a schema's hash reads it."""
    return " ".join(m[1] for m in _pieces(_HASHED_PIECE, sql) if m[1])


def unquote(token: str) -> str:
    """The name that a token stands for. SQLite also takes a string where it expects a name."""
    mark = token[0]
    if mark in "'\"`":
        return token[1:-1].replace(mark * 2, mark)
    return token[1:-1] if mark == "[" else token


def fold(name: str) -> str:
    """`name` in the form in which SQLite compares names: only ASCII letters are lowered."""
    return name.lower() if name.isascii() else name.translate(_ASCII_LOWER)


def affinity(declared: str) -> str:
    """The affinity of a column of this declared type: INTEGER, TEXT, BLOB, REAL or NUMERIC."""
    for name, pattern in _AFFINITIES.items():
        if re.search(pattern, declared.upper()):
            return name
    return "NUMERIC"


def strict_type(declared: str) -> str:
    """The type of a STRICT table's column that best stands for a declared type, such as VARCHAR."""
    declared = declared.upper()
    if declared in ("", "ANY"):
        return "ANY"
    # POINT and INTERVAL have INT in them by accident, as ENUM has NUM.
    if re.search("POINT|INTERVAL|ENUM", declared):
        return "REAL" if "FLOAT" in declared else "TEXT"
    if affinity(declared) != "NUMERIC":
        return affinity(declared)
    for name, pattern in _BY_MEANING.items():
        if re.search(pattern, declared):
            return name
    return "TEXT"


def without_internal_tables(sql: str) -> str:
    """`sql` with spaces in place of each `CREATE TABLE` of a table that SQLite makes itself.

    The shell's `.schema` prints these, such as sqlite_sequence, and SQLite refuses to run them.
    """
    found = list(_INTERNAL_TABLE.finditer(sql)) if "sqlite_" in sql else []
    # One inside a string or a comment starts no token.
    starts = {token.offset for token in tokens(sql)} if found else set()
    for match in found:
        if match.start() in starts:
            sql = sql[: match.start()] + re.sub(".", " ", match[0]) + sql[match.end() :]
    return sql
