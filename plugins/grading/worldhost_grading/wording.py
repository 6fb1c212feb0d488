"""Values and rows in the words of a grade, which people read who may not know Python."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import date, time
from enum import Enum
from itertools import islice
from typing import Any

_DEEPEST = 6
_MOST_ITEMS = 40


def say(value: Any, limit: int = 120) -> str:
    """A value for a line of a grade, cut to `limit` characters. Text is in quotes."""
    return _cut(_say(value, _DEEPEST), limit)


def say_fields(fields: Mapping[str, Any], limit: int = 300) -> str:
    """Columns or arguments with their values: `key 'ENG-12', status 'done'`."""
    return _cut(_fields(fields, _DEEPEST), limit)


def say_call(tool: str, arguments: Mapping[str, Any]) -> str:
    """`get_issue with key 'ENG-12'`."""
    return f"{tool} with {say_fields(arguments, 120)}" if arguments else tool


def say_conditions(wanted: Mapping[str, Any]) -> str:
    """What columns must hold: `key is 'ENG-12' and due is empty`."""
    return _cut(" and ".join(f"{name} is {say(each, 300)}" for name, each in wanted.items()), 300)


def listing(items: Iterable[str], conjunction: str) -> str:
    """`a, b or c`, for the conjunction "or"."""
    *first, last = items
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def counted(number: int, noun: str) -> str:
    """`1 row`, `2 rows`."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "..."


def _fields(fields: Mapping[Any, Any], depth: int) -> str:
    shown = [f"{name} {_say(each, depth)}" for name, each in islice(fields.items(), _MOST_ITEMS)]
    return ", ".join(shown + ["..."] * (len(fields) > _MOST_ITEMS))


def _say(value: Any, depth: int) -> str:
    if isinstance(value, Enum):
        value = value.value
    if value is None:
        return "empty"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return repr(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return f"({_fields(value, depth - 1) or 'no fields'})" if depth else "(...)"
    if isinstance(value, list | tuple):
        shown = [_say(item, depth - 1) for item in value[:_MOST_ITEMS]] if depth else []
        return f"[{', '.join(shown + ['...'] * (len(value) > len(shown)))}]"
    try:
        return str(value)
    except (ValueError, RecursionError):
        return "a value too large to show"
