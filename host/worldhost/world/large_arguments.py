"""Validating large arguments without making pydantic parse all of them again.

pydantic's tree of JSON text can take 100 times its size, and holds the interpreter while
it is built. So an array or object is left out of the text in two cases. If its type reads the same
from Python objects, the validator is handed the object that we have already. If its type cannot
take it at all, an empty one draws the same error.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from pydantic_core import SchemaValidator, core_schema, to_json

Schema = dict[str, Any]
# Gives the value to write in the JSON text in place of the one that was sent.
Shrink = Callable[[Any], Any]

_SCALARS = frozenset(
    {"str", "int", "float", "bool", "none", "literal", "bytes", "decimal", "uuid", "url"}
    | {"date", "time", "datetime", "timedelta"}
)
_FIELDS = ("typed-dict-field", "model-field", "dataclass-field")
_WRAPPERS = (*_FIELDS, "default", "nullable", "function-after", "model", "dataclass")
_WITH_FIELDS = ("typed-dict", "model-fields", "dataclass-args")
_set_aside: ContextVar[list[Any]] = ContextVar("worldhost arguments set aside")


def _unchanged(value: Any) -> Any:
    return value


def _emptied(value: Any) -> Any:
    return type(value)() if isinstance(value, dict | list) else value


def _put_aside(value: Any) -> Any:
    if not isinstance(value, dict | list):
        return value
    held = _set_aside.get()
    held.append(value)
    return [len(held) - 1]


def _take_back(value: Any) -> Any:
    return _set_aside.get()[value[0]] if type(value) is list else value


def _is_scalar(schema: Schema) -> bool:
    if schema["type"] == "union":
        return all(isinstance(each, dict) and _is_scalar(each) for each in schema["choices"])
    if schema["type"] == "enum":
        return all(isinstance(each.value, str | int | float) for each in schema["members"])
    return schema["type"] in _SCALARS


class LargeValidator:
    """Gives the results and errors of `build(schema).validate_json`, from plain JSON data.

    `is_same` says whether a schema reads the same from Python objects as from JSON text.
    """

    def __init__(
        self,
        schema: Any,
        is_same: Callable[[Schema], bool],
        build: Callable[[Schema], SchemaValidator],
    ) -> None:
        self._is_same = is_same
        definitions = schema["definitions"] if schema["type"] == "definitions" else []
        self._shrinks: dict[str, Shrink] = {}
        # The originals stay too, for the parts of the schema that are left as they are.
        all_definitions = list(definitions)
        for each in definitions:
            planned, self._shrinks[each["ref"]] = self._plan(each, {})
            all_definitions.append(planned | {"ref": f"large {each['ref']}"})
        planned, self._shrink = self._plan(schema["schema"] if definitions else schema, {})
        self._validator = build(
            {"type": "definitions", "schema": planned, "definitions": all_definitions}
        )

    def validate(self, arguments: Any) -> Any:
        token = _set_aside.set([])
        try:
            return self._validator.validate_json(to_json(self._shrink(arguments)))
        finally:
            _set_aside.reset(token)

    def _plan(self, schema: Schema, config: Schema) -> tuple[Schema, Shrink]:
        """A copy of `schema`, and the function that shrinks a value for that copy."""
        kind, config = schema["type"], schema.get("config", config)
        if config.get("validate_default") or schema.get("validate_default"):
            # A default would reach the validator without having been set aside.
            return schema, _unchanged
        if _is_scalar(schema):
            return schema, _emptied
        if kind in _WRAPPERS and not schema.get("custom_init"):
            inner, shrink = self._plan(schema["schema"], config)
            return schema | {"schema": inner}, shrink
        if self._is_same(schema):
            taking_back = core_schema.no_info_before_validator_function(_take_back, schema)
            return dict(taking_back), _put_aside
        if kind == "definition-ref":
            ref = schema["schema_ref"]
            return schema | {"schema_ref": f"large {ref}"}, lambda value: self._shrinks[ref](value)
        if kind in ("list", "set", "frozenset") and "items_schema" in schema:
            return self._plan_items(schema, config)
        if kind == "dict" and "values_schema" in schema:
            return self._plan_values(schema, config)
        if kind in _WITH_FIELDS:
            return self._plan_fields(schema, config)
        return schema, _unchanged

    def _plan_items(self, schema: Schema, config: Schema) -> tuple[Schema, Shrink]:
        inner, shrink = self._plan(schema["items_schema"], config)

        def shrink_items(value: Any) -> Any:
            return [shrink(item) for item in value] if type(value) is list else _emptied(value)

        return schema | {"items_schema": inner}, shrink_items

    def _plan_values(self, schema: Schema, config: Schema) -> tuple[Schema, Shrink]:
        inner, shrink = self._plan(schema["values_schema"], config)

        def shrink_values(value: Any) -> Any:
            if type(value) is not dict:
                return _emptied(value)
            return {key: shrink(item) for key, item in value.items()}

        return schema | {"values_schema": inner}, shrink_values

    def _plan_fields(self, schema: Schema, config: Schema) -> tuple[Schema, Shrink]:
        fields = schema["fields"]
        named = fields if isinstance(fields, dict) else {each["name"]: each for each in fields}
        if any("validation_alias" in each for each in named.values()):
            return schema, _unchanged
        planned, shrinks = {}, {}
        for name, each in named.items():
            planned[name], shrinks[name] = self._plan(each, config)
        is_closed = schema.get("extra_behavior", config.get("extra_fields_behavior")) == "forbid"
        other = _emptied if is_closed else _unchanged

        def shrink_fields(value: Any) -> Any:
            if type(value) is not dict:
                return _emptied(value)
            return {key: shrinks.get(key, other)(item) for key, item in value.items()}

        copied = planned if isinstance(fields, dict) else list(planned.values())
        return schema | {"fields": copied}, shrink_fields
