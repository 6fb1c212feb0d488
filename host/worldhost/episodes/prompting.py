"""How an episode is put to a model. Exports and trainers share this, so that they agree."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

# For the system prompt, wherever a model's plain reply does not reach the episode.
HOW_TO_END = "When you have finished, call submit, with your answer if one is asked for."


def inline_references(schema: dict[str, Any]) -> dict[str, Any]:
    """A copy of a tool's JSON schema with each `$ref` written out, and without `$defs`.

    Many trainers and chat templates look only at `properties`. Where a type holds itself, the
    inner one is left open; the world still checks it in full.
    """
    inlined: dict[str, Any] = _inlined(schema, schema.get("$defs", {}), ())
    return inlined


def _inlined(schema: Any, definitions: Mapping[str, Any], within: tuple[str, ...]) -> Any:
    if isinstance(schema, list):
        return [_inlined(each, definitions, within) for each in schema]
    if not isinstance(schema, dict):
        return schema
    rest = {key: value for key, value in schema.items() if key not in ("$defs", "$ref")}
    if not isinstance(schema.get("$ref"), str):
        return {key: _inlined(value, definitions, within) for key, value in rest.items()}
    name = schema["$ref"].rpartition("/")[2]
    target = {} if name in within else definitions.get(name, {})
    return _inlined(target | rest, definitions, (*within, name))
