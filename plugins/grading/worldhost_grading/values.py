"""When two values are the same data, and how a value is shown in a grade."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeVar

from worldhost import is_deeper_than

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# The usual types of a value, which `==` compares rightly. Testing for the others is much slower.
PLAIN = frozenset({str, int, type(None)})
_DEEPEST_JSON = 100
_LISTED = 5
_T = TypeVar("_T")


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        # SQLite reads the first of a repeated key and Python the last, so it has no one meaning.
        raise ValueError
    return data


def may_be_json(value: Any) -> bool:
    """Whether `value` is text that starts as a JSON object or array does."""
    return isinstance(value, str) and value.lstrip()[:1] in ("{", "[")


def as_data(value: Any) -> Any:
    """The object or array that `value` spells in JSON; any other value as it is."""
    if may_be_json(value):
        try:
            data = json.loads(value, object_pairs_hook=_refuse_repeats)
        except (ValueError, RecursionError):
            return value
        return value if is_deeper_than(data, _DEEPEST_JSON) else data
    return value


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def frozen(value: Any) -> Hashable:
    """A hashable form in which 33 is 33.0, but True is not 1 and "33" is not 33."""
    if type(value) in PLAIN:
        return value  # type: ignore[no-any-return]
    if isinstance(value, bool):
        return ("bool", value)
    if isinstance(value, float | Decimal):
        number = float(value)
        # Keep 14 digits, because the last digits of a sum depend on the order of its terms.
        return number if number.is_integer() else float(f"{number:.14g}")
    if isinstance(value, Mapping):
        return ("object", frozenset((key, frozen(item)) for key, item in value.items()))
    if isinstance(value, list | tuple):
        return ("array", tuple(map(frozen, value)))
    return value if isinstance(value, Hashable) else repr(value)


def canonical(column_value: Any) -> Hashable:
    """Like `frozen`, for a column's value: text that holds JSON counts as its data."""
    return frozen(as_data(column_value))


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value inside `value`, with the nearest key above it."""
    if type(value) in PLAIN:
        yield name, value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(item, str(key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item, name)
    else:
        yield name, value


def show(value: Any, limit: int = 120) -> str:
    """`repr(value)`, cut to `limit` characters."""
    try:
        text = repr(value)
    except (ValueError, RecursionError):
        text = f"<{type(value).__name__} too large to show>"
    return text if len(text) <= limit else text[:limit] + "..."


def first_few(items: Sequence[_T], describe: Callable[[_T], str] = str) -> str:
    """The first few of `items`, and how many more there are."""
    more = f"; and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return "; ".join(map(describe, items[:_LISTED])) + more
