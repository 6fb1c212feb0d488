"""Writes a shape as a Python type, and the `TypedDict`s that it needs."""

from __future__ import annotations

import keyword
import re

from pydantic_core import SchemaError, SchemaValidator, core_schema

from worldhost_authoring.generating.names import Names, pascal, singular, snake
from worldhost_authoring.generating.openapi.shapes import Shape
from worldhost_authoring.generating.source import (
    call,
    dict_of,
    docstring,
    literal,
    long_text,
    one_line,
)

# Deeper objects are plain dicts, so that one tool's schema does not hold the whole API's.
_DEEPEST = 4
_ANY_OBJECT = "dict[str, Any]"
_PLAIN = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "file": "File"}
_FORMATS = {
    ("string", "date-time"): "Timestamp",
    ("string", "date"): "Date",
    ("string", "uuid"): "Uuid",
    ("integer", "int32"): "Int32",
}
_BOUNDS = {"minimum": "ge", "maximum": "le", "exclusiveMinimum": "gt", "exclusiveMaximum": "lt"}
_LIMITS = {
    "string": {"minLength": "min_length", "maxLength": "max_length", "pattern": "pattern"},
    "array": {"minItems": "min_length", "maxItems": "max_length"},
    "integer": _BOUNDS,
    "number": _BOUNDS,
}


class Annotations:
    """`models` holds the source of each `TypedDict` by name, each after those that it uses."""

    def __init__(self, names: Names) -> None:
        self.models: dict[str, str] = {}
        self._names = names
        self._by_name: dict[str, str] = {}
        self._by_members: dict[str, str] = {}

    def of(
        self, shape: Shape, hint: str, inside: tuple[str | None, ...] = (), description: str = ""
    ) -> str:
        """The type. `hint` names an object that has no name, and `inside` those that hold it."""
        base = self._base(shape, hint, inside)
        limits = _limits(shape) if base in _PLAIN.values() or shape.kind == "array" else {}
        if shape.kind == "integer" and base == "Int32" and _limits(shape):
            base, limits = "int", _limits(shape)
        if limits:
            base = f"Annotated[{base}, {call('Field', **limits)}]"
        if shape.nullable and base != "Any":
            base += " | None"
        if one_line(description):
            return f"Annotated[{base}, Field(description={long_text(one_line(description))})]"
        return base

    def _base(self, shape: Shape, hint: str, inside: tuple[str | None, ...]) -> str:
        if shape.choices and shape.kind in ("string", "integer"):
            return f"Literal[{', '.join(map(literal, shape.choices))}]"
        if shape.kind in _PLAIN:
            return _FORMATS.get((shape.kind, shape.get("format")), _PLAIN[shape.kind])
        # Models' APIs cannot be sent a type that holds itself.
        if len(inside) >= _DEEPEST * 2 or (shape.name and shape.name in inside):
            return {"object": _ANY_OBJECT, "array": "list[AnyItem]"}.get(shape.kind, "Any")
        inside = (*inside, shape.name)
        if shape.kind == "array":
            item = self.of(shape.items, singular(snake(hint)), inside)
            return f"list[{'AnyItem' if item == 'Any' else item}]"
        if shape.kind == "union":
            types = dict.fromkeys(self.of(each, hint, inside) for each in shape.options)
            if "int" in types and "float" in types:
                types = dict.fromkeys("Number" if t in ("int", "float") else t for t in types)
            options = (each.removesuffix(" | None") for each in types)
            return "Any" if "Any" in types else " | ".join(options)
        if shape.kind != "object":
            return "Any"
        if shape.extras and not shape.properties:
            return f"dict[str, {self.of(shape.extras, hint, inside)}]"
        if shape.extras or not shape.properties:
            return _ANY_OBJECT
        return self._model(shape, hint, (*inside, None))

    def _model(self, shape: Shape, hint: str, inside: tuple[str | None, ...]) -> str:
        if shape.name in self._by_name:
            return self._by_name[shape.name]
        members = {}
        for key, member in shape.properties.items():
            annotation = self.of(member, key, inside, member.description)
            is_needed = key in shape.required and not member.get("readOnly")
            members[key] = annotation if is_needed else f"NotRequired[{annotation}]"
        signature = dict_of(members)
        if shape.name or signature not in self._by_members:
            title = (shape.name or shape.get("title") or hint).rpartition(".")[2]
            name = self._by_members[signature] = self._names.take(pascal(title), "Model")
            self.models[name] = _typed_dict(name, members, shape.description)
        if shape.name:
            self._by_name[shape.name] = self._by_members[signature]
        return self._by_members[signature]


def _typed_dict(name: str, members: dict[str, str], description: str) -> str:
    if not all(map(_is_attribute, members)):
        return f"\n{name} = TypedDict({literal(name)}, {dict_of(members)})\n"
    lines = [docstring(description, indent=" " * 4)] if one_line(description) else []
    lines += [f"    {key}: {annotation}" for key, annotation in members.items()]
    return "\n".join([f"\nclass {name}(TypedDict):", *lines, ""])


def _is_attribute(key: str) -> bool:
    return bool(re.fullmatch(r"(?!__)[A-Za-z_]\w*", key, re.ASCII)) and not keyword.iskeyword(key)


def _limits(shape: Shape) -> dict[str, str]:
    limits = {}
    for source, name in _LIMITS.get(shape.kind, {}).items():
        value = shape.get(source)
        if value is None or (name == "min_length" and value == 0):
            continue
        if name == "pattern":
            if _is_usable(value):
                limits[name] = literal(value)
        elif name.endswith("length"):
            if 0 <= value < 2**31:
                limits[name] = literal(value)
        elif shape.kind == "number" or value == int(value):
            limits[name] = literal(int(value) if value == int(value) else value)
    return limits


def _is_usable(pattern: str) -> bool:
    """pydantic's engine has no look-around and no back-references."""
    try:
        SchemaValidator(core_schema.str_schema(pattern=pattern))
    except SchemaError:
        return False
    return True
