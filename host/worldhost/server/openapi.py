"""`/openapi.json`: the host's routes, and those that each transport describes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from starlette.routing import Route

from worldhost.clock import CLOCK_MODES
from worldhost.server.transport import Transport

_TEXT = {"type": "string"}
RESET_SCHEMA: dict[str, Any] = {
    "fixture": _TEXT,
    "seed": {"type": "integer"},
    "now": {"type": "string", "format": "date-time"},
    "clock_mode": {"enum": list(CLOCK_MODES)},
    "startup": {"type": "object"},
    "setup_sql": _TEXT,
    "state_format": _TEXT,
    "middleware": {"type": ["array", "object"]},
    "scenario": _TEXT,
    "actor": _TEXT,
    "fork": _TEXT,
    "at": {"type": "integer", "minimum": 0},
    "resume": _TEXT,
    "user": {"enum": ["script", "person"]},
}
_BODIES: dict[str, dict[str, Any]] = {
    "/episodes": RESET_SCHEMA | {"ttl": {"type": "number", "exclusiveMinimum": 0}},
    "/episodes/{id}/calls": {"tool": _TEXT, "arguments": {"type": "object"}, "actor": _TEXT},
    "/episodes/{id}/agents": {"actor": _TEXT},
    "/episodes/{id}/advance": {"seconds": {"type": "number", "minimum": 0}},
    "/episodes/{id}/grade": {"answer": {}},
    "/episodes/{id}/user": {"text": _TEXT, "calls": {"type": "array"}},
    "/episodes/{id}/submit": {"answer": {}},
}


def _operation(route: Route, method: str) -> dict[str, Any]:
    status = "201" if (method, route.path) == ("POST", "/episodes") else "200"
    operation: dict[str, Any] = {
        "summary": route.endpoint.__doc__,
        "parameters": [
            {"name": name, "in": "path", "required": True, "schema": _TEXT}
            for name in route.param_convertors
        ],
        "responses": {
            status: {"description": "JSON."},
            "default": {"description": "`{error: {code, message, details}}`."},
        },
    }
    if method == "POST":
        schema = {
            "type": "object",
            "properties": _BODIES[route.path],
            "additionalProperties": False,
        }
        operation["requestBody"] = {"content": {"application/json": {"schema": schema}}}
    return operation


def describe_api(title: str, routes: Iterable[Route], transports: Iterable[Transport]) -> Any:
    paths: dict[str, Any] = {}
    for route in routes:
        for method in (route.methods or set()) - {"HEAD"}:
            paths.setdefault(route.path, {})[method.lower()] = _operation(route, method)
    for transport in transports:
        paths |= transport.openapi
    return {"openapi": "3.1.0", "info": {"title": title, "version": "1.0.0"}, "paths": paths}
