"""The check that a result can cross a wire, made before its call commits."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from worldhost.errors import ToolError, WorldBug
from worldhost.jsontext import LONGEST_INTEGER_BITS, UNIT_BYTES, dump_json, is_utf8

_DEEPEST = 192
# Smaller integers fit in two units.
_SMALL = 10**9
_TOO_DEEP = "a cycle, or nesting too deep"
_NOT_UTF8 = "text with no UTF-8 form"


class _Unsendable(Exception):
    def __init__(self, what: str) -> None:
        self.what = what
        # From the inside out.
        self.path: list[str] = []

    def add_place(self, item: Any, among: Iterable[tuple[Any, Any]]) -> None:
        """Add the key or the index under which a container holds `item`, if it is a value."""
        self.path += [str(key) for key, each in among if each is item][:1]


def check_result(value: Any, tool: str, limit: int, what: str = "result") -> None:
    """Raise unless `value` is JSON data, a model or a dataclass of at most `limit` bytes."""
    try:
        if _units(value, 0) * UNIT_BYTES <= limit or len(dump_json(value)) <= limit:
            return
    except _Unsendable as found:
        place = f" at {'.'.join(reversed(found.path[-8:]))!a}" if found.path else ""
        raise WorldBug(
            f"the {what} of tool '{tool}' holds {found.what}{place}, which JSON cannot send; "
            "return JSON data, a model or a dataclass"
        ) from None
    raise ToolError(
        "result_too_large", f"the {what} is larger than {limit} bytes; ask for less at a time"
    )


def _units(value: Any, depth: int) -> int:
    """An upper bound on the size of `value` as JSON, in units of `UNIT_BYTES`.

    It is much faster than encoding. Raises `_Unsendable` for what JSON cannot hold.
    """
    if type(value) is dict:
        return _dict_units(value, depth)
    if type(value) is list:
        return _list_units(value, depth)
    if isinstance(value, str):
        if not value.isascii() and not is_utf8(value):
            raise _Unsendable(_NOT_UTF8)
        return len(value) + 1
    if isinstance(value, int):
        if value.bit_length() > LONGEST_INTEGER_BITS:
            raise _Unsendable("an integer with too many digits")
        return value.bit_length() // 16 + 2
    if isinstance(value, float):
        if not math.isfinite(value):
            raise _Unsendable(repr(value))
        return 5
    return 1 if value is None else _units(_as_data(value), depth + 1)


def _list_units(items: list[Any], depth: int) -> int:
    if depth > _DEEPEST:
        raise _Unsendable(_TOO_DEEP)
    size, item = 1 + len(items), None
    try:
        for item in items:
            size += _units(item, depth + 1)
    except _Unsendable as found:
        found.add_place(item, enumerate(items))
        raise
    return size


def _dict_units(mapping: dict[Any, Any], depth: int) -> int:
    """Most dicts are rows, so their keys and their text values are checked as one text."""
    if depth > _DEEPEST:
        raise _Unsendable(_TOO_DEEP)
    size, texts, item = 1 + 3 * len(mapping), [*mapping], None
    try:
        for item in mapping.values():
            if type(item) is str:
                texts.append(item)
            elif item is not None and not (type(item) is int and -_SMALL < item < _SMALL):
                size += _units(item, depth + 1)
    except _Unsendable as found:
        found.add_place(item, mapping.items())
        raise
    try:
        text = "".join(texts)
    except TypeError:
        size += _odd_key_units(mapping, depth)
        text = "".join(texts[len(mapping) :])
    if not text.isascii() and not is_utf8(text):
        unsendable = _Unsendable(_NOT_UTF8)
        bad = next(each for each in texts if isinstance(each, str) and not is_utf8(each))
        unsendable.add_place(bad, mapping.items())
        raise unsendable
    return size + len(text)


def _odd_key_units(mapping: dict[Any, Any], depth: int) -> int:
    """The size of a dict's keys, when some are not text."""
    size = _list_units(list(mapping), depth)
    try:
        names = to_jsonable_python(dict.fromkeys(mapping))
    except (ValueError, TypeError):
        raise _Unsendable("a key that is not text") from None
    if len(names) < len(mapping):
        raise _Unsendable("keys that collide as text")
    return size


def _as_data(value: Any) -> Any:
    """`value` as the dict, list or scalar that it is sent as."""
    if isinstance(value, dict):
        return dict(value)
    if isinstance(value, list | tuple):
        return list(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    unsendable = isinstance(value, bytes | bytearray | set | frozenset | Iterator)
    if not unsendable and not (isinstance(value, Decimal) and not value.is_finite()):
        try:
            if isinstance(value, BaseModel):
                return value.model_dump(by_alias=True)
            return to_jsonable_python(value)
        except (ValueError, TypeError):
            pass
    raise _Unsendable(f"a value of type {type(value).__name__}")
