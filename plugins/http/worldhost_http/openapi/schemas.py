"""Rewrites the schemas of any version of OpenAPI as JSON Schema 2020-12."""

from __future__ import annotations

import re
import warnings
from collections import deque
from typing import Any

from worldhost_http.openapi.files import Files, Place

PREFIX = "#/components/schemas/"

_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
# The keywords that are copied as they are, if their value is of the right kind.
_PLAIN: dict[str, Any] = {
    **dict.fromkeys(("title", "description", "format"), str),
    **dict.fromkeys(("readOnly", "writeOnly", "uniqueItems"), bool),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), int),
    **dict.fromkeys(("minProperties", "maxProperties"), int),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), int | float),
    **dict.fromkeys(("enum", "examples"), list),
    "default": object,
}
_ANNOTATIONS = ("title", "description", "readOnly", "writeOnly", "default", "examples")


class Schemas:
    """Converts schemas. Whatever a `$ref` names becomes one of the named schemas."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._names: dict[Place, str] = {}
        self._named: dict[str, Any] = {}
        self._waiting: deque[tuple[str, Any, Place]] = deque()

    def named(self) -> dict[str, Any]:
        """Each schema that a converted one refers to, however indirectly."""
        while self._waiting:
            name, value, place = self._waiting.popleft()
            self._named[name] = self.convert(value, place)
        return self._named

    def convert(self, value: Any, place: Place) -> dict[str, Any]:
        """The schema at `place`. Keywords that are unknown or malformed are left out."""
        if isinstance(value, bool | None):
            return {"not": {}} if value is False else {}
        if not isinstance(value, dict):
            raise place.error(f"a schema is an object, but this is {value!r:.60}")
        schema = _plain_keywords(value) | self._inner_schemas(value, place)
        if isinstance(value.get("$ref"), str):
            schema["$ref"] = PREFIX + self._name(value["$ref"], place)
        if value.get("nullable") is True or value.get("x-nullable") is True:
            notes = {key: schema.pop(key) for key in _ANNOTATIONS if key in schema}
            return notes | {"anyOf": [schema, {"type": "null"}]}
        return schema

    def _name(self, reference: str, place: Place) -> str:
        value, target = self._files.target(reference, place)
        if target not in self._names:
            if isinstance(value, dict):
                # This refuses references that lead only to each other.
                self._files.mapping(value, target)
            name = re.sub(r"[^\w.-]", "_", target.keys[-1] if target.keys else target.file.stem)
            while name in self._named or not name:
                name += "_"
            self._names[target], self._named[name] = name, {}
            self._waiting.append((name, value, target))
        return self._names[target]

    def _inner_schemas(self, value: dict[str, Any], place: Place) -> dict[str, Any]:
        def each_of(key: str) -> list[dict[str, Any]]:
            return [self.convert(each, place / key / at) for at, each in enumerate(value[key])]

        inner: dict[str, Any] = {}
        for key in ("properties", "patternProperties"):
            if isinstance(value.get(key), dict):
                inner[key] = {
                    name: self.convert(each, place / key / name)
                    for name, each in value[key].items()
                    if key == "properties" or _is_pattern(name)
                }
        for key in ("additionalProperties", "items", "not"):
            if isinstance(value.get(key), dict):
                inner[key] = self.convert(value[key], place / key)
            elif isinstance(value.get(key), bool):
                inner[key] = value[key]
        for key in ("allOf", "anyOf", "prefixItems", "oneOf"):
            if isinstance(value.get(key), list) and value[key]:
                # The alternatives of a `oneOf` often overlap, though they should not.
                is_choice = key == "oneOf" and "anyOf" not in inner
                inner["anyOf" if is_choice else key] = each_of(key)
        if isinstance(value.get("items"), list) and value["items"]:
            # No version allows a list here. Swagger 2.0 has no `oneOf`, and this stands in for it.
            choice = {"anyOf": each_of("items")}
            inner |= {"items": choice} if value.get("type") == "array" else choice
        return inner


def _plain_keywords(value: dict[str, Any]) -> dict[str, Any]:
    schema = {
        key: each
        for key, each in value.items()
        if key in _PLAIN
        and isinstance(each, _PLAIN[key])
        and (_PLAIN[key] in (bool, object) or not isinstance(each, bool))
    }
    named = value["type"] if isinstance(value.get("type"), list) else [value.get("type")]
    types = [each for each in _TYPES if each in named]
    if types:
        schema["type"] = types[0] if len(types) == 1 else types
    elif value.get("type") == "file":
        schema |= {"type": "string", "format": "binary"}
    if "contentMediaType" in value and "contentEncoding" not in value and types == ["string"]:
        schema.setdefault("format", "binary")
    for bound in ("Minimum", "Maximum"):
        if value.get(f"exclusive{bound}") is True and bound.lower() in schema:
            schema[f"exclusive{bound}"] = schema.pop(bound.lower())
    if "const" in value:
        schema["enum"] = [value["const"]]
    if schema.get("enum") == []:
        del schema["enum"]
    if "example" in value:
        schema["examples"] = [value["example"], *schema.get("examples", ())]
    if isinstance(value.get("required"), list):
        schema["required"] = list(dict.fromkeys(map(str, value["required"])))
    if _is_pattern(value.get("pattern")):
        schema["pattern"] = value["pattern"]
    return schema


def _is_pattern(pattern: Any) -> bool:
    """Whether Python can use it. JavaScript's regular expressions differ a little."""
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
    except (re.error, TypeError, Warning, OverflowError):
        return False
    return True
