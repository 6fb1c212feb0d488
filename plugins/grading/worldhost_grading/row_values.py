"""Filling `${name}` into SQL and regular expressions, so that a row's value stays a value."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any, TypeAlias

from worldhost.sqlite import quote

PLACEHOLDER = re.compile(r"\$\{(\w+)\}")

# Takes the text, and a function that gives the value of a name.
Filler: TypeAlias = Callable[[str, Callable[[str], Any]], str]

# A string, a quoted name, a comment, or a placeholder that is outside all of those.
_SQL_PART = re.compile(rf"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|{PLACEHOLDER.pattern}""", re.DOTALL)


class RowValues(dict[str, Any]):
    """A query's row. The author did not write its values, unlike the cases of `variants`."""


def _spell(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def fill_text(text: str, value_of: Callable[[str], Any]) -> str:
    """Put each value in as it is spelt. A value is never searched for placeholders itself."""
    return PLACEHOLDER.sub(lambda found: _spell(value_of(found[1])), text)


def fill_pattern(text: str, value_of: Callable[[str], Any]) -> str:
    """Put each value into a regular expression, to match only itself."""
    return fill_text(text, lambda name: re.escape(_spell(value_of(name))))


def fill_sql(text: str, value_of: Callable[[str], Any]) -> str:
    """Put each value into SQL as a literal, or as part of the quoted text that it is in."""

    def fill(found: re.Match[str]) -> str:
        part = found[0]
        if found[1]:
            return _literal(value_of(found[1]))
        if part[0] == "'":
            return fill_text(part, lambda name: _spell(value_of(name)).replace("'", "''"))
        if part[0] == '"':
            return fill_text(part, lambda name: quote(_spell(value_of(name)))[1:-1])
        return part

    return _SQL_PART.sub(fill, text)


def _literal(value: Any) -> str:
    if value is None or isinstance(value, int | float):
        # The space keeps `1-${n}` from becoming a comment when n is negative.
        return f" {json.dumps(value)}"
    return "'" + _spell(value).replace("'", "''") + "'"
