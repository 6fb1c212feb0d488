"""The first check of a call's arguments: what no tool may be sent, whatever its signature."""

from __future__ import annotations

import copy
import dataclasses
import math
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json

from worldhost.jsontext import LONGEST_INTEGER_BITS, UNIT_BYTES, dump_json, is_utf8, jsonable
from worldhost.limits import Limits
from worldhost.store.log_space import LOG_FULL, LogSpace

_SMALL = 2**63
# Past this many values, arguments are kept as JSON text and not copied.
_MOST_COPIED = 20_000
_CONTAINERS = (dict, list, tuple, set, frozenset)


class Refused(Exception):
    """Arguments that were turned away. `shown` is what the call log keeps of them."""

    def __init__(self, path: str, message: str, kind: str, shown: Any = None) -> None:
        self.violation = {"path": path, "message": message, "type": kind}
        self.shown = shown


def admit(arguments: Any, limits: Limits) -> dict[str, Any]:
    """Check the size, depth and values of `arguments`, and return a deep copy. Raises `Refused`."""
    kept = admit_for_log(arguments, limits)
    return dict(from_json(kept)) if isinstance(kept, bytes) else kept


def admit_for_log(
    arguments: Any, limits: Limits, sent_bytes: int | None = None
) -> dict[str, Any] | bytes:
    """`admit`, but very many values come back as JSON text, which is up to 40 times smaller.

    Given `sent_bytes`, the size limit applies to that, and not to the arguments as JSON. Raises
    `Refused`.
    """
    if type(arguments) is dict and (sent_bytes is None or sent_bytes <= limits.argument_bytes):
        # The usual case, kept fast: a flat dict of ASCII text, small integers, booleans and None.
        size = 1
        for key, value in arguments.items():
            kind = type(value)
            if type(key) is not str or not key.isascii():
                break
            if kind is str and value.isascii():
                size += len(key) + len(value) + 1
            elif value is None or kind is bool or (kind is int and -_SMALL < value < _SMALL):
                size += len(key) + 5
            else:
                break
        else:
            if size * UNIT_BYTES <= limits.argument_bytes:
                return arguments.copy()
    elif type(arguments) is Refused:
        # A replay passes the recorded refusal, since the arguments were not kept whole.
        raise arguments
    try:
        if not isinstance(arguments, dict):
            raise Refused("", "arguments must be a JSON object", "dict_type")
        walk = _Walk(limits, sent_bytes, _MOST_COPIED)
        copied: dict[str, Any] = walk.copy(arguments, ())
        if walk.room < 0 and walk.plain:
            text = dump_json(arguments)
            walk.refuse_past(len(text))
            return text
        if walk.room < 0:
            walk = _Walk(limits, sent_bytes, math.inf)
            copied = walk.copy(arguments, ())
        # Encoding is slow, so measure exactly only if the arguments could be near the limit.
        if walk.least * UNIT_BYTES * 4 > walk.most_bytes or not walk.plain:
            exact = len(dump_json(copied if walk.plain else jsonable(copied)))
            walk.refuse_past(exact)
        return copied
    except Refused as refused:
        refused.shown = _abridged(arguments, 8)
        raise


def find_room(arguments: dict[str, Any] | bytes, space: LogSpace) -> None:
    """Count what `admit_for_log` gave against the limit of `space`. Raises `Refused` past it."""
    try:
        size = len(arguments if isinstance(arguments, bytes) else dump_json(arguments))
    except ValueError:
        size = len(dump_json(jsonable(arguments)))
    if not space.admit_arguments(size):
        raise Refused("", space.full().message, LOG_FULL, {})


def _abridged(value: Any, depth: int, room: list[int] | None = None) -> Any:
    """A short form of `value` for the log. `room[0]` counts down the values that may be kept."""
    room = [200] if room is None else room
    room[0] -= 1
    if isinstance(value, str):
        return jsonable(value[:1000] + "..." if len(value) > 1000 else str(value))
    if not isinstance(value, dict | list | tuple):
        return jsonable(value, 1)
    if depth == 0 or len(value) > room[0]:
        return "..."
    if isinstance(value, dict):
        return {str(_abridged(k, 0)): _abridged(v, depth - 1, room) for k, v in value.items()}
    return [_abridged(item, depth - 1, room) for item in value]


class _Walk:
    """Copies arguments while it checks them and estimates their size."""

    def __init__(self, limits: Limits, sent_bytes: int | None, room: float) -> None:
        self.limits = limits
        self.most_bytes: float = limits.argument_bytes
        if sent_bytes is not None:
            self.refuse_past(sent_bytes)
            self.most_bytes = math.inf
        # How many more values may be copied. Below 0, the rest is only checked.
        self.room = room
        # No JSON text of the arguments is shorter than this.
        self.least = 0
        # Whether all that was seen so far is plain JSON data.
        self.plain = True

    def refuse_past(self, size: int) -> None:
        if size > self.most_bytes:
            limit = self.limits.argument_bytes
            raise Refused("", f"the arguments are larger than {limit} bytes", "too_large")

    def copy(self, value: Any, path: tuple[Any, ...]) -> Any:
        self.least += 1
        kind = type(value)
        if kind is list or kind is dict:
            return self._copy_container(value, path)
        if isinstance(value, str):
            self.least += len(value)
            if not value.isascii() and not is_utf8(value):
                raise _refusal(path, "text holds a lone surrogate", "string_unicode")
        elif isinstance(value, int):
            self.least += value.bit_length() // 4
            if value.bit_length() > LONGEST_INTEGER_BITS:
                raise _refusal(path, "the integer has too many digits", "int_parsing_size")
        elif isinstance(value, float | Decimal):
            if not (value.is_finite() if isinstance(value, Decimal) else math.isfinite(value)):
                raise _refusal(path, "a number must be finite", "finite_number")
            self.plain &= kind is float
        elif value is not None:
            return self._copy_container(value, path)
        return value

    def _copy_container(self, value: Any, path: tuple[Any, ...]) -> Any:
        kind = type(value)
        parts: Any = value
        if kind is list or kind is dict:
            pass  # The usual case. The two checks below are slow.
        elif isinstance(value, BaseModel):
            parts = dict(value)
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            parts = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        copied: Any = None
        if isinstance(parts, _CONTAINERS):
            if len(path) >= (depth := self.limits.argument_depth):
                raise _refusal(path[:3], f"nested more than {depth} deep", "too_deep")
            self.refuse_past(self.least + 2 * len(parts))
            self.room -= len(parts)
            if isinstance(parts, dict):
                copied = {self.copy(k, path): self.copy(v, (*path, k)) for k, v in parts.items()}
                self.plain &= all(type(key) is str for key in copied)
            else:
                copied = [self.copy(item, (*path, index)) for index, item in enumerate(parts)]
        if kind is dict or kind is list:
            return copied if self.room >= 0 else value
        self.plain = False
        try:
            return copy.deepcopy(value)
        except Exception:
            return jsonable(value)


def _refusal(path: tuple[Any, ...], message: str, kind: str) -> Refused:
    return Refused(".".join(str(_abridged(part, 0)) for part in path), message, kind)
