"""`Shape`: a schema with its `$ref`, `allOf` and `anyOf` worked out, one level at a time."""

from __future__ import annotations

from functools import cached_property
from typing import Any, TypeAlias

from jsonschema import Draft202012Validator

Schema: TypeAlias = dict[str, Any]

SCALARS = ("string", "integer", "number", "boolean")
_KINDS = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array"}
_NOTES = ("description", "readOnly", "writeOnly", "default", "examples", "title")


class Shapes:
    """Makes the shapes of one description."""

    def __init__(self, named: dict[str, Schema]) -> None:
        self.named = named
        self._flat: dict[str, Schema] = {}

    def of(self, schema: Any) -> Shape:
        schema = schema if isinstance(schema, dict) else {}
        return Shape(self, schema, self._flatten(schema))

    def _flatten(self, schema: Schema) -> Schema:
        """One schema. It may gain `name`, `nullable`, and `options` for a choice of kinds."""
        own = {key: each for key, each in schema.items() if key not in ("$ref", "allOf", "anyOf")}
        parts = [self._flatten(each) for each in schema.get("allOf", ())]
        if "$ref" in schema:
            parts.insert(0, self._referred(schema["$ref"].rpartition("/")[2]))
        choices = list(schema.get("anyOf", ()))
        if isinstance(own.get("type"), list):
            types = own.pop("type")
            rules = {key: each for key, each in own.items() if key not in _NOTES}
            choices = choices or [rules | {"type": each} for each in types]
        if choices:
            parts.append(_either([self._flatten(each) for each in choices]))
        flat: Schema = {}
        for part in (*parts, own):
            flat = _both(flat, part)
        if None in flat.get("enum", ()) and flat.get("type") != "null":
            others = [each for each in flat["enum"] if each is not None]
            flat |= {"enum": others, "nullable": flat.get("nullable") or "type" not in flat}
        return flat

    def _referred(self, name: str) -> Schema:
        if name not in self._flat:
            # A schema that is made of itself adds nothing the second time round.
            self._flat[name] = {}
            self._flat[name] = self._flatten(self.named.get(name, {})) | {"name": name}
        return self._flat[name]


def _both(first: Schema, second: Schema) -> Schema:
    merged = first | second
    if "properties" in first and "properties" in second:
        merged["properties"] = first["properties"] | {
            name: {"allOf": [first["properties"][name], each]}
            if name in first["properties"]
            else each
            for name, each in second["properties"].items()
        }
        merged.pop("name", None)
        # An example of one part is no example of the whole.
        merged["examples"] = second.get("examples", [])
    if "required" in first and "required" in second:
        merged["required"] = list(dict.fromkeys([*first["required"], *second["required"]]))
    return merged


def _either(choices: list[Schema]) -> Schema:
    spread = [each for choice in choices for each in choice.get("options", [choice])]
    options = [each for each in spread if _kind(each) != "null"]
    nullable = len(options) < len(spread) or any(each.get("nullable") for each in choices)
    kinds = {_kind(each) for each in options}
    merged: Schema = {}
    if len(options) == 1:
        merged = options[0]
    elif kinds == {"object"} and all("properties" in each for each in options):
        members: dict[str, list[Schema]] = {}
        for option in options:
            for name, member in option["properties"].items():
                if member not in members.setdefault(name, []):
                    members[name].append(member)
        required = [
            name for name in members if all(name in each.get("required", ()) for each in options)
        ]
        properties = {name: {"anyOf": each} for name, each in members.items()}
        merged = {"type": "object", "properties": properties, "required": required}
    elif len(kinds) == 1 and kinds <= set(SCALARS):
        merged = {"type": kinds.pop()}
        if all("enum" in each for each in options):
            merged["enum"] = [value for each in options for value in each["enum"]]
    elif options and "any" not in kinds:
        merged = {"options": options}
    return merged | ({"nullable": True} if nullable else {})


def _kind(flat: Schema) -> str:
    if "options" in flat:
        return "union"
    if "type" in flat:
        return (
            "file" if (flat["type"], flat.get("format")) == ("string", "binary") else flat["type"]
        )
    if "properties" in flat or "additionalProperties" in flat:
        return "object"
    if "items" in flat:
        return "array"
    kinds = {_KINDS.get(type(each), "any") for each in flat.get("enum", ())}
    return kinds.pop() if len(kinds) == 1 else "any"


class Shape:
    """`kind` is a JSON type, `file`, `union` or `any`. `get` reads a keyword."""

    def __init__(self, shapes: Shapes, schema: Schema, flat: Schema) -> None:
        self._shapes, self._schema, self._flat = shapes, schema, flat
        self.kind = "any" if _kind(flat) == "null" else _kind(flat)
        self.name: str | None = flat.get("name")
        self.nullable = bool(flat.get("nullable")) or _kind(flat) == "null"
        self.required: list[str] = flat.get("required", [])
        self.description: str = flat.get("description", "")

    def get(self, keyword: str, default: Any = None) -> Any:
        return self._flat.get(keyword, default)

    @cached_property
    def properties(self) -> dict[str, Shape]:
        members = self.get("properties", {}) if self.kind == "object" else {}
        return {name: self._shapes.of(each) for name, each in members.items()}

    @cached_property
    def items(self) -> Shape:
        return self._shapes.of(None if self.get("prefixItems") else self.get("items"))

    @cached_property
    def extras(self) -> Shape | None:
        """The shape of the members that `properties` does not name, if it says there are any."""
        extras = self.get("additionalProperties", False)
        if self.get("patternProperties"):
            extras = True
        return None if extras is False else self._shapes.of(extras)

    @cached_property
    def options(self) -> list[Shape]:
        return [Shape(self._shapes, each, each) for each in self.get("options", ())]

    @cached_property
    def choices(self) -> list[Any]:
        """The values of its enum that are of its kind."""
        wanted = ("integer", "number") if self.kind == "number" else (self.kind,)
        values = [each for each in self.get("enum", ()) if _KINDS.get(type(each)) in wanted]
        return list(dict.fromkeys(values)) if self.kind in SCALARS else []

    def fits(self, value: Any) -> bool:
        schema = self._schema | {"components": {"schemas": self._shapes.named}}
        if self.kind == "integer" and isinstance(value, float):
            return False
        try:
            return bool(Draft202012Validator(schema).is_valid(value))
        except RecursionError:
            return False
