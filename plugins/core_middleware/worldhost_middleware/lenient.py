"""`lenient_arguments`: repair what models often send, guided by the tool's JSON schema."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, TypeAlias

from worldhost import Call, Ctx, Handler, Middleware, Tool
from worldhost_middleware.options import Options, parse

Schema: TypeAlias = dict[str, Any]

_JSON_TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_WORDS = {"true": True, "false": False, "null": None, "none": None}
# Beyond this a float may not be the integer that was meant.
_EXACT_INTEGERS = 2**53
_LONGEST_INTEGER_BITS = 4096
_DEEPEST_REPAIR = 32
_SURROGATE = re.compile("[\ud800-\udfff]")


@lru_cache(maxsize=4096)
def _schema_of(tool: Tool) -> Schema:
    # `input_schema` makes a deep copy each time it is read.
    return tool.input_schema


def _branches(schema: object, root: Schema, seen: tuple[str, ...] = ()) -> Iterator[Schema]:
    """The alternatives that a schema offers, with references followed."""
    if not isinstance(schema, dict):
        yield {}
    elif reference := schema.get("$ref"):
        if reference not in seen:
            target = root.get("$defs", {}).get(reference.rpartition("/")[2])
            yield from _branches(target, root, (*seen, reference))
    elif options := schema.get("anyOf") or schema.get("oneOf"):
        for option in options:
            yield from _branches(option, root, seen)
    else:
        yield schema


def _takes(branch: Schema, value: object) -> bool:
    """Whether `value` has a JSON type that `branch` allows."""
    wanted = branch.get("type")
    if wanted is None:
        return True
    kind = _JSON_TYPES.get(type(value))
    kinds = (wanted,) if isinstance(wanted, str) else wanted
    return kind in kinds or (kind == "integer" and "number" in kinds)


def _readings(value: object) -> Iterator[object]:
    """What else `value` may have meant, likeliest first. None of them loses information."""
    if type(value) is str:
        try:
            meant = json.loads(value)
        except (ValueError, RecursionError):
            meant = _WORDS.get(value.strip().lower(), value)
        if not isinstance(meant, str):
            yield meant
            if type(meant) is float:
                yield from _readings(meant)
    elif type(value) is float and value.is_integer() and abs(value) < _EXACT_INTEGERS:
        yield int(value)
    elif type(value) is int and value.bit_length() <= 64:
        yield str(value)


def _looks_like_a_list(value: object) -> bool:
    return isinstance(value, str) and value.lstrip().startswith("[")


def _repair(value: Any, schema: object, root: Schema, depth: int = 0) -> Any:
    """`value` itself if it needs no repair or has none; otherwise a repaired copy."""
    if type(value) not in _JSON_TYPES or depth > _DEEPEST_REPAIR:
        return value
    branches = list(_branches(schema, root))
    fitting = [branch for branch in branches if _takes(branch, value)]
    if len(fitting) == 1:
        return _repair_inside(value, fitting[0], root, depth + 1)
    if fitting:
        return value
    for meant in _readings(value):
        if any(_takes(branch, meant) for branch in branches):
            return _repair(meant, schema, root, depth + 1)
    lists = [branch for branch in branches if _takes(branch, [])]
    if len(lists) == 1 and value is not None and not _looks_like_a_list(value):
        return _repair_inside([value], lists[0], root, depth + 1)
    return value


def _repair_inside(value: Any, branch: Schema, root: Schema, depth: int) -> Any:
    if type(value) is dict:
        changes = _repair_members(value, branch, root, depth)
        return value | changes if changes else value
    if type(value) is list:
        first, rest = branch.get("prefixItems", ()), branch.get("items")
        if not first and not rest:
            return value
        items = [
            _repair(item, first[index] if index < len(first) else rest, root, depth)
            for index, item in enumerate(value)
        ]
        return value if all(a is b for a, b in zip(items, value, strict=True)) else items
    if type(value) is str and value not in (members := branch.get("enum", (value,))):
        alike = [m for m in members if isinstance(m, str) and m.lower() == value.strip().lower()]
        return alike[0] if len(alike) == 1 else value
    return value


def _repair_members(given: Any, branch: Schema, root: Schema, depth: int) -> dict[str, Any]:
    declared, other = branch.get("properties", {}), branch.get("additionalProperties")
    changes = {}
    for name, value in given.items():
        schema = declared.get(name, other)
        if isinstance(schema, dict) and (new := _repair(value, schema, root, depth)) is not value:
            changes[name] = new
    return changes


def _could_be_sent(value: object, depth: int) -> bool:
    """Whether the host would admit `value`. It checked the text, but not what the text held."""
    if isinstance(value, dict | list):
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return depth > 0 and all(_could_be_sent(part, depth - 1) for part in parts)
    if isinstance(value, str):
        return not _SURROGATE.search(value)
    if isinstance(value, int):
        return value.bit_length() <= _LONGEST_INTEGER_BITS
    return not isinstance(value, float) or math.isfinite(value)


def lenient_arguments(**options: Any) -> Middleware:
    """Repair arguments of the wrong JSON type. What has no repair is refused as usual."""
    parse("lenient_arguments", Options, options)

    def lenient_arguments(ctx: Ctx, call: Call, next_: Handler) -> Any:
        schema = _schema_of(call.tool)
        changes = _repair_members(call.arguments, schema, schema, 0)
        if not changes or not _could_be_sent(changes, ctx.limits.argument_depth):
            return next_(ctx, call)
        for name in changes:
            call.mark(f"repaired:{name}")
        return next_(ctx, call.with_arguments(**changes))

    return lenient_arguments
