"""Says in words how a JSON value differs from its schema."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError

_FORMATS = FormatChecker(["date", "uuid"])
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)")


def _is_time(value: object) -> bool:
    return not isinstance(value, str) or bool(_RFC_3339.fullmatch(value))


_FORMATS.checks("date-time")(_is_time)


def differences(value: Any, schema: dict[str, Any], named: dict[str, Any]) -> dict[str, str]:
    """A sentence for each fault, under a key that is the same when the fault comes again."""
    validator = Draft202012Validator(
        schema | {"components": {"schemas": named}}, format_checker=_FORMATS
    )
    found: dict[str, str] = {}
    for error in _causes(validator.iter_errors(value)):
        steps = ["[]" if isinstance(each, int) else f".{each}" for each in error.absolute_path]
        place = f"`{''.join(steps).lstrip('.')}`" if steps else "the body"
        said = _say(error, named)
        if said:
            found.setdefault(f"{place} {error.validator}", f"{place} {said}")
    return found


def _causes(errors: Iterable[ValidationError]) -> Iterator[ValidationError]:
    """The errors, where those of a choice are the errors of its nearest alternative."""
    for error in errors:
        by_alternative: dict[Any, list[ValidationError]] = {}
        for inner in error.context or ():
            by_alternative.setdefault(inner.relative_schema_path[0], []).append(inner)
        if by_alternative:
            options = [list(_causes(each)) for each in by_alternative.values()]
            yield from min(options, key=lambda each: _distance(each, len(error.absolute_path)))
        else:
            yield error


def _distance(errors: list[ValidationError], depth: int) -> tuple[bool, int, int]:
    """A wrong type counts most, then a wrong constant, which often tells alternatives apart."""
    wrong_type = any(e.validator == "type" and len(e.absolute_path) == depth for e in errors)
    return wrong_type, sum(each.validator == "enum" for each in errors), len(errors)


def _say(error: ValidationError, named: dict[str, Any]) -> str | None:
    wanted: Any = error.validator_value
    value: Any = error.instance
    schema: Any = error.schema
    properties = schema.get("properties", {}) if isinstance(schema, dict) else {}
    if error.validator == "required":
        needed = [each for each in wanted if not _is_write_only(properties.get(each, {}), named)]
        missing = [each for each in needed if each not in value]
        counts = f"{len(missing)} of its {len(needed)} required fields"
        return f"lacks {counts}: {', '.join(missing)}" if missing else None
    if error.validator == "additionalProperties" and "patternProperties" not in schema:
        return (
            f"has undescribed fields: {', '.join(each for each in value if each not in properties)}"
        )
    if error.validator in (None, "not"):
        return "is not allowed there"
    return (
        f"is {json.dumps(value):.60}, which breaks `{error.validator}`: {json.dumps(wanted):.120}"
    )


def _is_write_only(schema: dict[str, Any], named: dict[str, Any]) -> bool:
    target = named.get(schema.get("$ref", "").rpartition("/")[2], {})
    return bool(schema.get("writeOnly") or target.get("writeOnly"))
