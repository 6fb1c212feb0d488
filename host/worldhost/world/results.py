"""The check that a result can cross a wire, made before its call commits."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from worldhost.errors import ToolError, WorldBug
from worldhost.jsontext import LONGEST_INTEGER_BITS, UNIT_BYTES, dump_json, is_utf8

_DEEPEST = 192
# Smaller integers fit in two units.
_SMALL = 10**9


class _Unsendable(Exception):
    def __init__(self, what: str) -> None:
        self.what = what
        self.path: list[str] = []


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
    kind = type(value)
    if kind is dict or kind is list:
        if depth > _DEEPEST:
            raise _Unsendable("a cycle, or nesting too deep")
        size, key = 1, None
        try:
            if kind is list:
                for key, item in enumerate(value):  # noqa: B007  # `key` locates a failure
                    size += _units(item, depth + 1) + 1
                return size
            for key, item in value.items():
                if type(key) is not str or not key.isascii():
                    break
                if type(item) is str and item.isascii():
                    size += len(key) + len(item) + 1
                elif item is None or (type(item) is int and -_SMALL < item < _SMALL):
                    size += len(key) + 3
                else:
                    size += len(key) + 1 + _units(item, depth + 1)
            else:
                return size
        except _Unsendable as found:
            found.path.append(str(key))
            raise
        return _odd_keys(value, depth)
    if isinstance(value, str):
        if not value.isascii() and not is_utf8(value):
            raise _Unsendable("text with no UTF-8 form")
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


def _odd_keys(mapping: dict[Any, Any], depth: int) -> int:
    """`_units` for a dict with a key that is not ASCII text."""
    size = _units(list(mapping), depth)
    try:
        names = to_jsonable_python(dict.fromkeys(mapping))
    except (ValueError, TypeError):
        raise _Unsendable("a key that is not text") from None
    if len(names) < len(mapping):
        raise _Unsendable("keys that collide as text")
    return size + len(mapping) + _units(list(mapping.values()), depth)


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
