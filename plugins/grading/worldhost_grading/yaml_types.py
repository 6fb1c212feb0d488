"""Reading `answer_type` from a YAML file: a type's name, or a part of JSON Schema."""

from __future__ import annotations

import ast
import functools
import operator
from datetime import date, datetime, time
from typing import Annotated, Any, Literal, NotRequired

import typing_extensions
from pydantic import Field

from worldhost import did_you_mean
from worldhost_grading.yaml_calls import read_data
from worldhost_grading.yaml_text import YamlNode

_NAMES: dict[str, Any] = {
    **dict.fromkeys(("string", "str"), str),
    **dict.fromkeys(("integer", "int"), int),
    **dict.fromkeys(("number", "float"), float),
    **dict.fromkeys(("boolean", "bool"), bool),
    **dict.fromkeys(("array", "list"), list),
    **dict.fromkeys(("object", "dict"), dict),
    "null": type(None),
    "date": date,
    "datetime": datetime,
    "time": time,
    "set": set,
    "tuple": tuple,
}
_FORMATS = {"date": date, "date-time": datetime, "time": time}
# JSON Schema's keywords, each with pydantic's name for it and the types that it goes with.
_LIMITS = {
    "minimum": ("ge", (int, float)),
    "maximum": ("le", (int, float)),
    "minLength": ("min_length", (str,)),
    "maxLength": ("max_length", (str,)),
    "pattern": ("pattern", (str,)),
    "minItems": ("min_length", (list,)),
    "maxItems": ("max_length", (list,)),
}
_GOES_WITH = {key: kinds for key, (_, kinds) in _LIMITS.items()} | {
    "format": (str,),
    "items": (list,),
    "properties": (dict,),
    "required": (dict,),
}
_IMPLIED_TYPES = {"items": list, "properties": dict}


def read_type(node: YamlNode) -> Any:
    """The Python type that `node` describes. Raises `YamlError`."""
    if node.is_list:
        raise node.error("a type is not a list; write list[string], or {enum: [...]} for choices")
    if node.is_mapping:
        return _from_schema(node)
    text = node.text("a type")
    try:
        return _from_expression(ast.parse(text.strip(), mode="eval").body, node)
    except (SyntaxError, ValueError, TypeError):
        raise node.error(f"{text!r:.80} is not a type; write one such as list[string]") from None


def _from_expression(part: ast.expr, node: YamlNode) -> Any:
    """A type written as in Python, such as `list[int] | None`. Nothing in it is run."""
    match part:
        case ast.Name(name) if name in _NAMES:
            return _NAMES[name]
        case ast.Name(name):
            hint = did_you_mean(name, _NAMES) or f" There are {', '.join(_NAMES)}."
            raise node.error(f"'{name}' is not a type.{hint}")
        case ast.Constant(None):
            return type(None)
        case ast.BinOp(left, ast.BitOr(), right):
            return _from_expression(left, node) | _from_expression(right, node)
        case ast.Subscript(ast.Name("Literal"), choices):
            return Literal[ast.literal_eval(choices)]
        case ast.Subscript(outer, inner):
            members = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            return _from_expression(outer, node)[tuple(_from_expression(m, node) for m in members)]
    raise ValueError


def _from_schema(node: YamlNode) -> Any:
    entries = node.entries("a type", ("type", "enum", "description", *_GOES_WITH))
    base = _base_of(node, entries)
    for key, kinds in _GOES_WITH.items():
        if key in entries and (base not in kinds or "enum" in entries):
            raise entries[key].error(f"{key} does not go with this type; remove it")
    made = _refined(base, entries)
    limits = {name: read_data(entries[key]) for key, (name, _) in _LIMITS.items() if key in entries}
    if "description" in entries:
        limits["description"] = entries["description"].text("description")
    return Annotated[made, Field(**limits)] if limits else made


def _base_of(node: YamlNode, entries: dict[str, YamlNode]) -> Any:
    if "type" in entries:
        given = entries["type"]
        members = given.items("type") if given.is_list else [given]
        if members:
            return functools.reduce(operator.or_, map(read_type, members))
    implied = [kind for key, kind in _IMPLIED_TYPES.items() if key in entries]
    if not implied and "enum" not in entries:
        raise node.error("a type needs 'type', 'enum', 'items' or 'properties'; add one")
    return implied[0] if implied else None


def _refined(base: Any, entries: dict[str, YamlNode]) -> Any:
    if "enum" in entries:
        items = entries["enum"].items("enum")
        if not items or any(item.is_list or item.is_mapping for item in items):
            raise entries["enum"].error("enum must list one or more texts or numbers")
        return Literal[tuple(i.text("a choice") if base is str else i.scalar() for i in items)]
    if "format" in entries:
        name = entries["format"].text("format")
        if name not in _FORMATS:
            raise entries["format"].error(f"format must be one of {', '.join(_FORMATS)}")
        return _FORMATS[name]
    if "items" in entries:
        return base[read_type(entries["items"])]
    if "properties" in entries:
        return _object(entries["properties"], entries.get("required"))
    return base


def _object(properties: YamlNode, required: YamlNode | None) -> Any:
    """An object with these keys and no others. Without `required`, it needs them all."""
    fields = {name: read_type(each) for name, each in properties.entries("properties").items()}
    if required is not None:
        needed = [each.text("a name") for each in required.items("required")]
        for name in needed:
            if name not in fields:
                raise required.error(f"'{name}' is not a property.{did_you_mean(name, fields)}")
        fields = {key: kind if key in needed else NotRequired[kind] for key, kind in fields.items()}
    make_typed_dict: Any = typing_extensions.TypedDict
    return make_typed_dict("Answer", fields)
