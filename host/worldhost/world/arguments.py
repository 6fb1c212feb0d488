"""A tool's parameters as a JSON schema and a strict validator."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from functools import cached_property
from typing import Any

import typing_extensions
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import (
    PydanticKnownError,
    PydanticSerializationError,
    SchemaValidator,
    core_schema,
    to_json,
)

from worldhost.errors import ArgumentError, printable
from worldhost.jsontext import is_plain
from worldhost.world.json_values import EARLY_VALIDATORS, TIMES, reading_json

_STRICT = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
# The keys of a pydantic core schema whose values are data, and not further schemas.
_NOT_SCHEMAS = ("metadata", "default", "serialization", "expected", "members", "config")
# pydantic's strict mode has two forms: for JSON text, which accepts "2026-06-01" as a date, and for
# Python objects, which does not. For these types the two agree, so no JSON text need be made.
_SAME_IN_BOTH_MODES = frozenset(
    [
        "typed-dict",
        "typed-dict-field",
        "default",
        "nullable",
        "union",
        "str",
        "int",
        "float",
        "bool",
        "none",
        "any",
        "list",
    ]
)
_MOST_VIOLATIONS = 100
# pydantic describes all violations or none, at hundreds of bytes each. Past this, we only count.
_MOST_DESCRIBED = 100_000
# In larger arguments, each collection is checked only up to its first wrong item.
_FULLY_CHECKED_BYTES = 16 * 1024
# Larger arguments are not handed to pydantic whole.
_PARSED_AGAIN_BYTES = 128 * 1024
_COLLECTIONS = ("list", "tuple", "set", "frozenset", "deque", "dict")


class Unsupported(Exception):
    """A type that a tool may not take. The text says why, and the fix."""


class _SchemaWriter(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def dataclass_schema(self, schema: Any) -> dict[str, Any]:
        described = super().dataclass_schema(schema)
        # pydantic 2.13 refuses a plain dataclass's unknown fields, but does not say so here.
        if schema.get("config", {}).get("extra_fields_behavior") == "forbid":
            described.setdefault("additionalProperties", False)
        return described


class Arguments:
    """The schema and validator of one tool's arguments.

    `fields` maps each parameter to its annotation, with any default inside it as a `Field`.
    """

    def __init__(self, tool: str, fields: Mapping[str, Any]) -> None:
        self._tool = tool
        make_typed_dict: Any = typing_extensions.TypedDict
        shape = with_config(_STRICT)(make_typed_dict(tool, dict(fields)))
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(shape)
            parts = list(_parts(adapter.core_schema))
            for part in parts:
                _refuse_unsupported(part)
            self.schema = adapter.json_schema(schema_generator=_SchemaWriter)
        except Unsupported:
            raise
        except Exception as error:
            if getattr(error, "code", None) == "typed-dict-version":
                raise Unsupported(
                    "before Python 3.12, import TypedDict from typing_extensions, not from typing"
                ) from error
            cause = str(error).split("\n")[0].split(". ")[0]
            raise Unsupported(
                f"its type has no JSON schema ({cause}); use JSON types, a dataclass, "
                "a TypedDict or a strict model"
            ) from error
        self.schema.pop("title", None)
        self._needs_json = not all(map(_same_in_both_modes, parts))
        schema, self._validator = adapter.core_schema, adapter.validator
        self._core_schema = schema
        self._is_early = any(part["type"] in EARLY_VALIDATORS for part in parts)
        has_own_config = any(part["type"] in ("model", "dataclass") for part in parts)
        reads_values = any(part["type"] in (*TIMES, *EARLY_VALIDATORS) for part in parts)
        if has_own_config or reads_values or any(map(_numbers_of, parts)):
            schema = _with_json_values(_with_exact_numbers(schema), None, self._is_early)
            self._validator = _rebuilt(schema)
        has_collections = any(part["type"] in _COLLECTIONS for part in parts)
        self._fail_fast = _rebuilt(_failing_fast(schema)) if has_collections else self._validator

    def validate(self, arguments: Any) -> dict[str, Any]:
        """The keywords to call the tool with."""
        if not self._needs_json:
            try:
                valid: dict[str, Any] = self._fail_fast.validate_python(arguments)
                return valid
            except ValidationError:
                # Validate again as JSON, so that messages say "array" and "object" to the agent.
                pass
        try:
            keywords: dict[str, Any] = (
                self._validate_json(arguments)
                if is_plain(arguments)
                else self._validator.validate_python(arguments)
            )
        except ValidationError as error:
            if error.error_count() > _MOST_DESCRIBED:
                message = (
                    f"{error.error_count()} values do not fit the schema; send fewer to see why"
                )
                counted = {"path": "", "message": message, "type": "too_many_violations"}
                raise ArgumentError(self._tool, [counted]) from None
            found = error.errors(include_url=False, include_context=False, include_input=False)
            violations = [
                {
                    "path": _path(each["loc"], arguments, each["type"]),
                    "message": printable(each["msg"], 1000),
                    "type": each["type"],
                }
                for each in found[:_MOST_VIOLATIONS]
            ]
            raise ArgumentError(self._tool, violations) from None
        except PydanticSerializationError:
            # `admit` refuses a lone surrogate, so middleware or world code must have added it.
            surrogate = {"path": "", "message": "text holds a lone surrogate"}
            raise ArgumentError(self._tool, [surrogate | {"type": "string_unicode"}]) from None
        return keywords

    def _validate_json(self, arguments: Any) -> Any:
        text = to_json(arguments)
        # A validator that runs before its type's own may take anything, so it must see everything.
        if len(text) > _PARSED_AGAIN_BYTES and not self._is_early:
            return self._validate_large(arguments)
        validator = self._fail_fast if len(text) > _FULLY_CHECKED_BYTES else self._validator
        return validator.validate_json(text)

    @cached_property
    def _validate_large(self) -> Callable[[Any], Any]:
        from worldhost.world.large_arguments import LargeValidator

        def build(schema: Any) -> SchemaValidator:
            return _rebuilt(
                _failing_fast(_with_json_values(_with_exact_numbers(schema), None, False))
            )

        def is_same(schema: Any) -> bool:
            return all(map(_same_in_both_modes, _parts(schema)))

        return LargeValidator(self._core_schema, is_same, build).validate


def _path(location: tuple[int | str, ...], value: Any, kind: str) -> str:
    """pydantic's location, without the labels that it gives to the members of a union."""
    path = []
    for position, part in enumerate(location, 1):
        keys = range(len(value)) if isinstance(value, list | tuple) else value
        if isinstance(keys, dict | range) and part in keys:
            value = operator.getitem(value, part)
        elif position < len(location) or not kind.startswith("missing"):
            continue
        path.append(printable(str(part), 128))
    return ".".join(path)


def _children(schema: dict[str, Any]) -> Iterator[str]:
    return (key for key in schema if key not in _NOT_SCHEMAS)


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("type"), str)


def _parts(value: Any) -> Iterator[dict[str, Any]]:
    """Every schema inside a pydantic core schema."""
    if _is_schema(value):
        yield value
        value = [value[key] for key in _children(value)]
    if isinstance(value, dict | list | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _parts(child)


def _refuse_unsupported(part: dict[str, Any]) -> None:
    literal_values = part["expected"] if part["type"] == "literal" else ()
    for value in literal_values:
        if value is not None and not isinstance(value, str | int | float):
            raise Unsupported(
                f"JSON cannot send the Literal value {value!r}; use text, a number, "
                "or a member of a StrEnum"
            )
    if part["type"] in ("model", "dataclass", "typed-dict") and (owner := part.get("cls")):
        config = getattr(owner, "model_config", getattr(owner, "__pydantic_config__", None))
        is_pydantic = hasattr(owner, "__pydantic_fields__")
        if (config is not None or is_pydantic) and "strict" not in (config or {}):
            raise Unsupported(
                f"{owner.__name__} has a pydantic config of its own, so it would coerce values; "
                "give it ConfigDict(strict=True)"
            )


def _same_in_both_modes(part: dict[str, Any]) -> bool:
    if part["type"] == "literal":
        return is_plain(list(part["expected"]))
    if part["type"] == "dict":
        return part.get("keys_schema", {"type": "any"})["type"] in ("str", "any")
    return part["type"] in _SAME_IN_BOTH_MODES


def _numbers_of(part: dict[str, Any]) -> list[Any]:
    """The integers and booleans among the choices of a Literal or an Enum."""
    if part["type"] not in ("literal", "enum"):
        return []
    choices = part["expected"] if part["type"] == "literal" else part["members"]
    return [each for each in choices if isinstance(_value(each), int)]


def _value(choice: Any) -> Any:
    return choice.value if isinstance(choice, Enum) else choice


def _rebuilt(schema: Any) -> SchemaValidator:
    """A validator for `schema` in which nested models do not reuse their own validators."""
    return SchemaValidator(schema, _use_prebuilt=False)


def _failing_fast(value: Any) -> Any:
    """A copy of a core schema in which each collection stops at its first wrong item."""
    if isinstance(value, list | tuple):
        return type(value)(map(_failing_fast, value))
    if not isinstance(value, dict):
        return value
    if not _is_schema(value):
        return {key: _failing_fast(item) for key, item in value.items()}
    copied = value | {key: _failing_fast(value[key]) for key in _children(value)}
    return copied | {"fail_fast": True} if value["type"] in _COLLECTIONS else copied


def _with_json_values(value: Any, config: Any, is_early: bool, is_key: bool = False) -> Any:
    """A copy of a core schema with `reading_json` on its times, or if `is_early` on every part."""
    if isinstance(value, list | tuple):
        return type(value)(_with_json_values(item, config, is_early) for item in value)
    if not isinstance(value, dict):
        return value
    if not _is_schema(value):
        return {key: _with_json_values(item, config, is_early) for key, item in value.items()}
    config = value.get("config", config)
    copied = value | {
        key: _with_json_values(value[key], config, is_early, key == "keys_schema")
        for key in _children(value)
    }
    is_wanted = is_early or value["type"] in TIMES
    return reading_json(copied, config, is_key=is_key) if is_wanted else copied


def _with_exact_numbers(value: Any) -> Any:
    """A copy of a core schema that closes two gaps in pydantic's strict mode.

    pydantic accepts `true` and `1.0` for a `Literal[1]`, and infinity for a nested model's float.
    """
    if isinstance(value, list | tuple):
        return type(value)(map(_with_exact_numbers, value))
    if not _is_schema(value):
        is_dict = isinstance(value, dict)
        return {key: _with_exact_numbers(item) for key, item in value.items()} if is_dict else value
    if value["type"] == "float":
        return {"allow_inf_nan": False} | value
    if not _numbers_of(value):
        # The keys of a JSON object arrive as text, which pydantic converts itself.
        keys = [
            key for key in _children(value) if key != "keys_schema" or value[key]["type"] == "float"
        ]
        return value | {key: _with_exact_numbers(value[key]) for key in keys}
    choices = value.get("expected") or value["members"]

    def exact(given: Any, info: core_schema.ValidationInfo) -> Any:
        for choice in choices:
            wanted = _value(choice) if info.mode == "json" else choice
            if type(given) is type(wanted) and given == wanted:
                return choice
        listed = " or ".join(repr(_value(choice)) for choice in choices)
        raise PydanticKnownError("literal_error", {"expected": listed})

    return core_schema.with_info_plain_validator_function(exact, ref=value.get("ref"))
