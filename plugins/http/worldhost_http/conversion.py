"""Text from a path, query or form, converted as a tool's JSON schema says.

What does not convert is left as it is, so that the tool's own validation refuses it.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from worldhost import ToolError
from worldhost_http.forms import File

Schema: TypeAlias = dict[str, Any]

_INTEGER = re.compile(r"[+-]?[0-9]{1,1000}")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_BRACKETED = re.compile(r"([^\[\]]+)((?:\[[^\[\]]*\])+)")
# Far beyond the limit on arguments, which refuses such a value, and within Python's stack.
_DEEPEST = 200


@dataclass(slots=True)
class Sent:
    """All that was sent under one name: its values, and what was sent as `name[key]`."""

    values: list[str | File] = field(default_factory=list)
    members: dict[str, Sent] = field(default_factory=dict)

    def add(self, keys: list[str], value: str | File) -> None:
        if len(keys) > _DEEPEST:
            raise ToolError("invalid_body", f"a parameter is nested more than {_DEEPEST} deep")
        place = self
        for position, key in enumerate(keys, 1):
            if not key and position < len(keys):
                key = place._open_item(keys[position])
            if key:
                place = place.members.setdefault(key, Sent())
        place.values.append(value)

    def _open_item(self, member: str) -> str:
        """`a[][b]` goes to the last item of `a`, or starts another if that has a `b` already."""
        last = self.members.get(str(len(self.members) - 1))
        is_open = last is not None and member not in last.members
        return str(len(self.members) - is_open)


def split_name(name: str) -> list[str]:
    """`a[b][]` gives `["a", "b", ""]`."""
    found = _BRACKETED.fullmatch(name)
    return [found[1], *found[2][1:-1].split("][")] if found else [name]


class Converter:
    """Converts for one tool. With `drop_unknown`, members that an object does not declare go."""

    def __init__(self, root: Schema, drop_unknown: bool) -> None:
        self._definitions = root.get("$defs", {})
        self._drop_unknown = drop_unknown

    def branches(self, schema: object, seen: tuple[str, ...] = ()) -> Iterator[Schema]:
        """The alternatives that `schema` offers, with references followed."""
        if not isinstance(schema, dict):
            yield {}
        elif "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            if name not in seen:
                yield from self.branches(self._definitions.get(name), (*seen, name))
        elif "anyOf" in schema or "oneOf" in schema:
            for option in schema.get("anyOf") or schema["oneOf"]:
                yield from self.branches(option, seen)
        else:
            yield schema

    def takes(self, schema: object, kind: str) -> bool:
        """Whether `schema` names the JSON type `kind`, or `file`."""
        return any(_kind(branch) == kind for branch in self.branches(schema))

    def convert(self, sent: Sent, schema: object) -> Any:
        branches = list(self.branches(schema))
        array = next((each for each in branches if _kind(each) == "array"), None)
        if sent.members:
            if array is not None and all(_INTEGER.fullmatch(key) for key in sent.members):
                numbered = [sent.members[key] for key in sorted(sent.members, key=int)]
                return self._items(numbered + [Sent([each]) for each in sent.values], array)
            return self._object(sent, branches)
        if not sent.values:
            return {}
        if array is None or len(sent.values) == 1:
            value = self._single(sent.values[-1], branches)
            if value is not _NO_FIT:
                return self.trim(value, schema)
        if array is None:
            last = sent.values[-1]
            return last.model_dump() if isinstance(last, File) else last
        values = [] if sent.values == [""] else sent.values
        return self._items([Sent([each]) for each in values], array)

    def _items(self, items: list[Sent], array: Schema) -> list[Any]:
        return [self.convert(item, _item_schema(array, at)) for at, item in enumerate(items)]

    def _object(self, sent: Sent, branches: list[Schema]) -> dict[str, Any]:
        objects = [each for each in branches if _kind(each) in ("object", "file")]
        converted = {}
        for key, member in sent.members.items():
            options = [_member_schema(each, key) for each in objects]
            options = [each for each in options if each is not False]
            if options or not objects or not self._drop_unknown:
                converted[key] = self.convert(member, {"anyOf": options} if options else None)
        return converted

    def _single(self, value: str | File, branches: list[Schema]) -> Any:
        kinds = {_kind(each) for each in branches}
        if isinstance(value, File):
            if "file" in kinds:
                return value.model_dump()
            if value.encoding != "utf-8" or self._takes_files(branches):
                return _NO_FIT
            value = value.content
        # Text that is allowed as text is never reinterpreted: `007` may be a name.
        if any(_takes_text(each, value) for each in branches):
            return value
        for branch in branches:
            meant = _read(value, branch)
            if meant is not _NO_FIT:
                return meant
        if "null" in kinds and value in ("", "null") and (value or "array" not in kinds):
            return None
        return File.of(value.encode()).model_dump() if "file" in kinds else _NO_FIT

    def _takes_files(self, branches: list[Schema]) -> bool:
        return any(self.takes(each.get("items"), "file") for each in branches)

    def trim(self, value: Any, schema: object, depth: int = 0) -> Any:
        """JSON data without the members that `schema` does not declare, if those are dropped."""
        if not self._drop_unknown or not isinstance(value, dict | list) or depth > _DEEPEST:
            return value
        kinds = ("array", None) if isinstance(value, list) else ("object", "file", None)
        fitting = [each for each in self.branches(schema) if _kind(each) in kinds]
        if not fitting or any(_kind(each) is None for each in fitting):
            return value
        if isinstance(value, list):
            return [
                self.trim(item, {"anyOf": [_item_schema(each, at) for each in fitting]}, depth + 1)
                for at, item in enumerate(value)
            ]
        trimmed = {}
        for key, member in value.items():
            options = [_member_schema(each, key) for each in fitting]
            options = [each for each in options if each is not False]
            if options:
                trimmed[key] = self.trim(member, {"anyOf": options}, depth + 1)
        return trimmed


_NO_FIT = object()


def _kind(branch: Schema) -> str | None:
    if branch.get("properties", {}).keys() == File.model_fields.keys():
        return "file"
    kind = branch.get("type")
    return kind if isinstance(kind, str) else None


def _item_schema(array: Schema, position: int) -> object:
    first = array.get("prefixItems", ())
    return first[position] if position < len(first) else array.get("items")


def _member_schema(branch: Schema, key: str) -> object:
    """False if the object takes no such member."""
    return branch.get("properties", {}).get(key, branch.get("additionalProperties"))


def _choices(branch: Schema) -> list[Any] | None:
    return [branch["const"]] if "const" in branch else branch.get("enum")


def _takes_text(branch: Schema, text: str) -> bool:
    choices = _choices(branch)
    if choices is not None:
        return text in choices
    # No date, UUID or other formatted text is empty; there, an empty field means null.
    return _kind(branch) in ("string", None) and bool(text or "format" not in branch)


def _read(text: str, branch: Schema) -> Any:
    """What `text` means as a value of `branch`, or `_NO_FIT`."""
    kind = _kind(branch)
    if kind in ("integer", "number") and _INTEGER.fullmatch(text):
        return int(text)
    if kind == "number" and _NUMBER.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    if kind == "boolean":
        return _BOOLEANS.get(text.lower(), _NO_FIT)
    if text.lstrip()[:1] == {"array": "[", "object": "{"}.get(kind or ""):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return _NO_FIT
    mixed = _choices(branch) if kind is None else None
    return next((each for each in mixed or () if json.dumps(each) == text), _NO_FIT)
