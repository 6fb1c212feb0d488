"""Tools and calls, rewritten into what every API takes."""

from __future__ import annotations

import copy
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from worldhost.recordings import dump_json

LONGEST_NAME = 64
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
# The keywords of JSON Schema that hold other schemas. The rest, such as `default`, hold data.
_ONE_OR_A_LIST = {"items", "prefixItems", "anyOf", "oneOf", "allOf", "not", "additionalProperties"}
_ONE_OR_A_LIST |= {"propertyNames", "contains", "if", "then", "else"}
_BY_NAME = {"properties", "patternProperties"}


def sendable_name(name: str) -> str:
    """`name` if every API takes it. Otherwise one that they do, and that no other tool has."""
    plain = _NOT_IN_A_NAME.sub("_", name)
    if plain == name and 0 < len(name) <= LONGEST_NAME:
        return name
    suffix = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return f"{plain[: LONGEST_NAME - len(suffix) - 1]}_{suffix}"


def sendable_arguments(text: str) -> str:
    """Servers parse the arguments in a history, and refuse the request if they cannot."""
    try:
        parsed = json.loads(text)
        json.dumps(parsed, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return "{}"
    return text if isinstance(parsed, dict) else "{}"


class SendableSchema:
    """A schema with each `$ref` written out and `items` in each array, and what that lost."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        self._definitions = schema.get("$defs", {})
        self.recursive_types: set[str] = set()
        self.has_untyped_array = False
        self.schema: dict[str, Any] = self._rewrite(dict(schema), ())

    def _rewrite(self, schema: Any, within: tuple[str, ...]) -> Any:
        if isinstance(schema, list):
            return [self._rewrite(each, within) for each in schema]
        if not isinstance(schema, dict):
            return schema
        rewritten = self._referred_to(schema["$ref"], within) if "$ref" in schema else {}
        for key, value in schema.items():
            if key in _ONE_OR_A_LIST:
                rewritten[key] = self._rewrite(value, within)
            elif key in _BY_NAME:
                rewritten[key] = {name: self._rewrite(each, within) for name, each in value.items()}
            elif key == "discriminator":
                # Its mapping points into `$defs`, and each branch already has its own constant.
                continue
            elif key not in ("$defs", "$ref"):
                rewritten[key] = value
        if rewritten.get("type") == "array" and not rewritten.get("items"):
            rewritten["items"] = self._items(rewritten.get("prefixItems", []))
        return rewritten

    def _referred_to(self, reference: str, within: tuple[str, ...]) -> dict[str, Any]:
        name = reference.rpartition("/")[2]
        target = self._definitions.get(name, {})
        if name in within:
            # The world still checks such an argument in full.
            self.recursive_types.add(name)
            return {"type": "object"} if target.get("type") == "object" else {}
        return dict(self._rewrite(target, (*within, name)))

    def _items(self, members: list[Any]) -> Any:
        distinct = [each for place, each in enumerate(members) if each not in members[:place]]
        if len(distinct) > 1:
            return {"anyOf": distinct}
        self.has_untyped_array |= not distinct
        return distinct[0] if distinct else {}


class OfferedTools:
    """The tools of a request. `sendable` has each one's `name`, `description` and `parameters`."""

    def __init__(self, tools: Sequence[Mapping[str, Any]]) -> None:
        self.given = copy.deepcopy(list(tools))
        self._real_names = {sendable_name(tool["name"]): tool["name"] for tool in tools}
        self.sendable = [
            {
                "name": sendable_name(tool["name"]),
                "description": tool["description"],
                "parameters": SendableSchema(tool["input_schema"]).schema,
            }
            for tool in self.given
        ]

    def real_name(self, sent: str) -> str:
        return str(self._real_names.get(sent, sent))

    @cached_property
    def chat_json(self) -> bytes:
        """The tools are most of a short request, so they are encoded once."""
        return dump_json([{"type": "function", "function": each} for each in self.sendable])
