"""The console's routes, as `/openapi.json` shows them."""

from __future__ import annotations

from typing import Any

from worldhost_console.api import OPERATIONS, Operation


def _describe(operation: Operation) -> dict[str, Any]:
    parameters: list[dict[str, Any]] = []
    described = {
        "summary": operation.handler.__doc__,
        "parameters": parameters,
        "responses": {"200": {"description": "JSON."}, "default": {"description": "An error."}},
    }
    if "{id}" in operation.path:
        text = {"type": "string"}
        parameters.append({"name": "id", "in": "path", "required": True, "schema": text})
    if operation.takes is None:
        return described
    schema = operation.takes.model_json_schema()
    if operation.method == "POST":
        return described | {"requestBody": {"content": {"application/json": {"schema": schema}}}}
    for name, field in schema["properties"].items():
        parameters.append({"name": name, "in": "query", "schema": field})
    return described


def path_items() -> dict[str, Any]:
    return {each.path: {each.method.lower(): _describe(each)} for each in OPERATIONS}
