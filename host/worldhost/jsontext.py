"""Writing strict JSON, and parsing the not quite valid JSON that agents send."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json, to_json, to_jsonable_python

if TYPE_CHECKING:
    from worldhost.limits import Limits

# Python will not print an integer of more than 4,300 digits.
LONGEST_INTEGER_BITS = 13_000
# JSON takes at most six bytes for a character, so sizes are estimated in units of six bytes.
UNIT_BYTES = 6
_PARSED_DEPTH = 250
_SCANNED_TOKENS = 500_000
# A string need not end: otherwise each escaped quote in it would be scanned to the end again.
_STRUCTURE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([\[{]+)|([\]}]+)', re.DOTALL)


def dump_json(value: Any) -> bytes:
    """Compact, strict UTF-8 JSON for JSON data, models and dataclasses."""
    return to_json(value, inf_nan_mode="strings")


def parse_json(text: str | bytes, limits: Limits | None = None) -> Any:
    """Parse a frame, or raise ValueError.

    Lone surrogates, NaN, huge integers and very deep nesting are accepted here. The call then
    refuses them as `invalid_arguments`, so the agent gets an error that it can read. Give `limits`
    for what a client sent: arguments far past `argument_bytes` are then not parsed, and a stand-in
    that is also too large takes their place.
    """
    if limits is not None and len(text) > limits.argument_bytes:
        from worldhost.oversize import without_excess

        data = text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
        kept = without_excess(data, limits.argument_bytes)
        text = text if kept is data else kept
    try:
        return from_json(text)
    except (ValueError, TypeError):
        source = text if isinstance(text, str) else text.decode()
    try:
        return json.loads(source, parse_int=_integer)
    except RecursionError:
        return json.loads(_shallow(source), parse_int=_integer)


def _integer(digits: str) -> int:
    # A number too long to convert becomes one that is just too large for a call to accept.
    return int(digits) if len(digits) < 4_000 else 1 << LONGEST_INTEGER_BITS


def _shallow(source: str) -> str:
    """`source` with `null` in place of whatever is nested too deep to parse."""
    kept, start, depth = [], 0, 0
    for count, token in enumerate(_STRUCTURE.finditer(source)):
        if count > _SCANNED_TOKENS:
            raise ValueError("the JSON is nested too deeply")
        change = len(token[1] or "") - len(token[2] or "")
        if depth <= _PARSED_DEPTH < depth + change:
            kept.append(source[start : token.start() + _PARSED_DEPTH - depth])
            start = len(source)
        elif depth + change <= _PARSED_DEPTH < depth:
            kept.append("null")
            start = token.start() + depth - _PARSED_DEPTH
        depth += change
    return "".join(kept) + source[start:]


def jsonable(value: Any, depth: int = 190) -> Any:
    """A copy of anything as strict JSON data. What JSON cannot hold becomes descriptive text."""
    kind = type(value)
    if value is None or kind is bool:
        return value
    if kind is str:
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if kind is int:
        return value if value.bit_length() <= LONGEST_INTEGER_BITS else "<a huge integer>"
    if kind is float:
        return value if math.isfinite(value) else json.dumps(value)
    if depth <= 0:
        return "<nested too deeply>"
    if isinstance(value, dict):
        copied = {}
        for key, item in value.items():
            # Most keys and values are plain already, and a call for each would double the time.
            name = key if type(key) is str and key.isascii() else str(jsonable(key, 1))
            if type(item) is str:
                is_plain_already = item.isascii()
            elif type(item) is int:
                is_plain_already = item.bit_length() <= LONGEST_INTEGER_BITS
            else:
                is_plain_already = item is None or type(item) is bool
            copied[name] = item if is_plain_already else jsonable(item, depth - 1)
        return copied
    if isinstance(value, list | tuple):
        return [jsonable(item, depth - 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((jsonable(item, depth - 1) for item in value), key=repr)
    if not isinstance(value, Iterator):
        try:
            return jsonable(to_jsonable_python(value, bytes_mode="base64"), depth - 1)
        except (ValueError, TypeError):
            pass
    return f"<{kind.__name__}>"


def is_deeper_than(value: Any, levels: int) -> bool:
    """Whether anything in JSON data lies more than `levels` deep. `value` itself is level 1.

    It does not recurse, so it is safe on data of any depth.
    """
    level = [value]
    for _ in range(levels):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return False
    return True


def is_utf8(text: str) -> bool:
    """Whether `text` can be encoded, which it cannot if it holds a lone surrogate."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def is_plain(value: Any) -> bool:
    """Whether `value` is JSON data at every depth."""
    kind = type(value)
    if kind is dict:
        return all(type(key) is str and is_plain(item) for key, item in value.items())
    if kind is list:
        return all(map(is_plain, value))
    return value is None or kind in (str, int, float, bool)
