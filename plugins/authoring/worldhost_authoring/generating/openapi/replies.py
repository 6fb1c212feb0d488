"""Python for the bodies of responses: an item, the envelope round it, and an error."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from worldhost_authoring.generating.blueprint import Steps
from worldhost_authoring.generating.names import folded, with_article
from worldhost_authoring.generating.openapi.endpoints import PLACEHOLDER, Endpoint
from worldhost_authoring.generating.openapi.resources import wrapped
from worldhost_authoring.generating.openapi.samples import neutral
from worldhost_authoring.generating.openapi.shapes import Shape
from worldhost_authoring.generating.openapi.storage import Storage
from worldhost_authoring.generating.source import call, dict_of, docstring, literal

_SUCCEEDED = ("ok", "success", "succeeded", "deleted")


@dataclass(frozen=True)
class Value:
    """An expression, and whether it can be None."""

    source: str
    may_be_none: bool = False


# Gives the value at a place in a body, if it knows one.
Known: TypeAlias = Callable[[Steps, Shape], Value | None]


def build(shape: Shape, known: Known, steps: Steps = ()) -> Value | None:
    """An object of the members that are known or required, or None if none is known."""
    members, optional, is_any_known = {}, [], False
    for name, member in shape.properties.items():
        place = (*steps, name)
        value = known(place, member)
        if value is None and member.properties and len(place) < 3:
            value = build(member, known, place)
        is_any_known = is_any_known or value is not None
        if value is None and name in shape.required and not member.get("writeOnly"):
            value = Value(literal(neutral(name, member)))
        if value is None:
            continue
        members[name] = value.source
        if value.may_be_none and not member.nullable:
            if name not in shape.required:
                optional.append(name)
            elif member.kind == "string":
                members[name] = f'({value.source}) or ""'
    if steps and not is_any_known:
        return None
    if not optional:
        return Value(dict_of(members))
    keeps_nulls = any(shape.properties[name].nullable for name in members)
    only = literal(tuple(optional)) if keeps_nulls else None
    return Value(call("without_nulls", dict_of(members), only=only))


def success_flag(name: str, shape: Shape) -> Value | None:
    is_flag = shape.kind == "boolean" and folded(name) in _SUCCEEDED and shape.fits(True)
    return Value("True") if is_flag else None


class Items:
    """Shows the rows of one table. `function` is the name of the helper that does."""

    def __init__(self, storage: Storage, function: str) -> None:
        self._storage, self.function = storage, function

    def helper(self) -> str:
        storage = self._storage
        said = f"{with_article(storage.entity.noun).capitalize()}, as the API gives it."
        body = self._members(storage.resource.shape, {}, ())
        heading = f"def {self.function}(row: Row) -> Row:"
        return "\n".join([heading, docstring(said, indent=" " * 4), f"    return {body}"])

    def reply(self, shape: Shape | None, shown: dict[str, Steps], steps: Steps = ()) -> str:
        """`row` in this shape. `shown` is told where each column went."""
        storage, whole = self._storage, self._storage.resource.shape
        if shape is None or shape.kind == "any" or list(shape.properties) == list(whole.properties):
            shown |= {each.name: (*steps, each.wire) for each in storage.columns if each.wire}
            return f"{self.function}(row)"
        if shape.kind != "object":
            if shape.kind != storage.lookup.shape.kind:
                return literal(neutral("result", shape))
            shown[storage.lookup.name] = steps
            return f"row[{literal(storage.lookup.name)}]"
        member = wrapped(shape, storage.resource.noun)
        if not shape.properties:
            return "{}" if shape.extras is None else self.reply(None, shown, steps)
        if member is None or steps[1:]:
            return self._members(shape, shown, steps)

        def known(place: Steps, inner: Shape) -> Value | None:
            if place == (member,):
                return Value(self.reply(inner, shown, (*steps, *place)))
            return success_flag(place[-1], inner)

        return (build(shape, known) or Value("{}")).source

    def _members(self, shape: Shape, shown: dict[str, Steps], steps: Steps) -> str:
        storage = self._storage

        def known(place: Steps, member: Shape) -> Value | None:
            name = place[-1]
            if len(place) > 1 or member.get("writeOnly"):
                return None
            if name == storage.own_address:
                return Value(self._address())
            column = storage.named(name, member)
            if column is None and folded(name) == "id" and storage.lookup.holds(member):
                column = storage.lookup
            is_whole = shape is storage.resource.shape
            if not is_whole and success_flag(name, member):
                return success_flag(name, member)
            if column is None:
                return None
            shown[column.name] = (*steps, name)
            is_set = column.required or column in (*storage.key, *storage.scope)
            return Value(f"row[{literal(column.name)}]", not is_set)

        return (build(shape, known) or Value("{}")).source

    def _address(self) -> str:
        resource = self._storage.resource
        paths = [each.path for each, _ in resource.endpoints if each.segments == resource.items]
        path = PLACEHOLDER.sub("{}", paths[0]) if paths else "/" + "/".join(resource.items or ())
        values = [f"row[{literal(each.name)}]" for each in self._storage.address]
        return call("url_of", literal(path), *values)


def error_body(endpoints: list[Endpoint]) -> str:
    """The body of an error, in the shape that the description uses most."""
    shapes = [each for endpoint in endpoints for each in endpoint.errors if each.properties]
    if not shapes:
        return '{"code": error.code, "message": error.message, "details": error.details}'
    commonest = Counter(tuple(each.properties) for each in shapes).most_common(1)[0][0]
    shape = next(each for each in shapes if tuple(each.properties) == commonest)
    return (build(shape, _about_an_error) or Value("{}")).source


def _about_an_error(place: Steps, shape: Shape) -> Value | None:
    name = folded(place[-1])
    if shape.kind == "array" and name in ("errors", "detail") and len(place) < 2:
        item = build(shape.items, _about_an_error, place)
        text = "error.message" if shape.items.kind == "string" else ""
        return Value(f"[{item.source if item else text}]")
    if shape.kind == "boolean" and name in _SUCCEEDED:
        return Value("False")
    if shape.kind in ("integer", "number") and re.search("(status|code)$", name):
        return Value("status")
    if shape.kind != "string":
        return None
    if re.search("(message|msg|detail|description|reason)$", name):
        return Value("error.message")
    if name in ("error", "title") and not shape.choices:
        return Value("error.message")
    if name.endswith(("code", "error")) and len(shape.choices) != 1:
        return Value("error.code.lower()" if "".join(shape.choices).islower() else "error.code")
    return None
