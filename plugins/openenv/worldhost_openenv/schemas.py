"""What `/schema` answers."""

from __future__ import annotations

from typing import Any

from worldhost.transport import RESET_SCHEMA
from worldhost_openenv.replies import ERROR_TYPES

_TEXT = {"type": "string"}
_OBJECT = {"type": "object"}
_SHARED = {"metadata": _OBJECT, "reward": {"type": ["number", "null"]}, "done": {"type": "boolean"}}


def _object(properties: dict[str, Any], *required: str, **keywords: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, **keywords}


def _nullable(schema: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [schema, {"type": "null"}]}


_ERROR = _object(
    {"error_type": {"enum": ["execution_error", *ERROR_TYPES.values()]}, "message": _TEXT},
    "error_type",
    "message",
)
_TOOL = _object({"name": _TEXT, "description": _TEXT, "input_schema": _OBJECT})

SCHEMAS = {
    # Trainers recognise a tool-calling environment by this title.
    "action": _object(
        {
            "type": {"type": "string", "const": "call_tool", "default": "call_tool"},
            "tool_name": _TEXT,
            "arguments": _OBJECT,
            "metadata": _OBJECT,
        },
        "tool_name",
        title="CallToolAction",
        additionalProperties=False,
    ),
    "observation": _object(
        {
            "tool_name": _TEXT,
            "result": _nullable(_object({"data": {"description": "The tool's result."}}, "data")),
            "error": _nullable(_ERROR),
            "tools": {"type": "array", "items": _TOOL, "description": "Only in a listing."},
            **_SHARED,
        },
        title="CallToolObservation",
    ),
    "reset_observation": _object(
        {"scenario": _TEXT, "prompt": _TEXT, "system": _nullable(_TEXT), **_SHARED},
        title="ResetObservation",
    ),
    "reset_options": _object(
        RESET_SCHEMA | {"episode_id": _TEXT}, title="ResetOptions", additionalProperties=False
    ),
    "state": _object(
        {
            "episode_id": _nullable(_TEXT),
            "step_count": {"type": "integer", "minimum": 0},
            "call_count": {"type": "integer", "minimum": 0},
            "format": _TEXT,
            "state": {"description": "Its shape is set by `format`."},
        },
        "episode_id",
        "step_count",
        title="State",
    ),
}
