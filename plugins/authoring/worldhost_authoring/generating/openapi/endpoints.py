"""`Endpoint`: one operation of a description, with its parameters and its successful response."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from worldhost_authoring.generating.names import folded
from worldhost_authoring.generating.openapi.shapes import Shape, Shapes

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_SEPARATORS = {"form": ",", "simple": ",", "spaceDelimited": " ", "pipeDelimited": "|"}
# These are no argument of a tool, so that credentials are never recorded.
_NOT_ARGUMENTS = re.compile(r"accept$|contenttype$|authorization$|.*(token|apikey|secret)$")


@dataclass(frozen=True)
class Parameter:
    """A value in a request. `place` is `path`, `query`, `header` or `body`, for a body's member."""

    name: str
    place: str
    shape: Shape
    required: bool
    separator: str | None = None


@dataclass
class Endpoint:
    method: str
    path: str
    name: str
    description: str
    tag: str
    # One for each placeholder, in order.
    in_path: list[Parameter]
    # Those of the query and the body, which a route tells apart only by name.
    fields: list[Parameter]
    headers: list[Parameter]
    # The request's body, and whether it has to be one argument, since it is no plain object.
    body: Parameter | None
    has_whole_body: bool
    status: int
    # None if the response has no body. `is_json` is false if it has one of another type.
    response: Shape | None
    is_json: bool
    examples: list[Any] = field(default_factory=list)
    errors: list[Shape] = field(default_factory=list)

    @property
    def label(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def segments(self) -> tuple[str, ...]:
        """Its path without the placeholders' names, a last slash or a `.json`."""
        plain = PLACEHOLDER.sub("{}", self.path).removesuffix(".json")
        return tuple(filter(None, plain.split("/")))


def endpoints_of(document: dict[str, Any], notes: list[str]) -> list[Endpoint]:
    """The operations that can be routed. `notes` gets a sentence for each of the others."""
    shapes = Shapes(document.get("components", {}).get("schemas", {}))
    secrets = {name.lower() for name in api_keys(document, "header", "query")}
    endpoints: dict[tuple[str, str], Endpoint] = {}
    for written, item in document["paths"].items():
        path = re.split("[?#]", written)[0]
        for method, operation in item.items():
            label, key = f"{method.upper()} {written}", (method, PLACEHOLDER.sub("{}", path))
            if re.search(r"[\s{}]", PLACEHOLDER.sub("", path)) or not path.isprintable():
                notes.append(f"left out: {label}, since its path has a space or a stray brace")
            elif key in endpoints:
                notes.append(f"left out: {label}, since {endpoints[key].label} takes its requests")
            else:
                endpoints[key] = _endpoint(method.upper(), path, operation, shapes, secrets)
    return list(endpoints.values())


def api_keys(document: dict[str, Any], *places: str) -> list[str]:
    """The names of the parameters that hold credentials."""
    schemes = document.get("components", {}).get("securitySchemes", {}).values()
    return [str(each.get("name")) for each in schemes if each.get("in") in places]


def _endpoint(
    method: str, path: str, operation: dict[str, Any], shapes: Shapes, secrets: set[str]
) -> Endpoint:
    declared = [_parameter(each, shapes) for each in operation.get("parameters", ())]
    by_name = {each.name: each for each in declared if each.place == "path"}
    text = shapes.of({"type": "string"})
    in_path = [
        by_name.get(name) or Parameter(name, "path", text, True)
        for name in PLACEHOLDER.findall(path)
    ]
    declared = [each for each in declared if each.name.lower() not in secrets]
    fields = {each.name: each for each in declared if each.place == "query"}
    body, request_examples = _body(operation.get("requestBody", {}), shapes)
    is_whole = body is not None and not body.shape.properties
    if body is not None:
        for name, member in body.shape.properties.items():
            if name:
                is_needed = name in body.shape.required and not member.get("readOnly")
                fields[name] = Parameter(name, "body", member, is_needed)
    responses = operation.get("responses", {})
    code = min((each for each in responses if each[:1] == "2"), default="default")
    if code == "default" and any(each[:1] == "3" for each in responses):
        code = ""
    content = responses.get(code, {}).get("content", {})
    media = _json(content)
    response = shapes.of(media["schema"]) if media and media.get("schema") else None
    summary, more = (operation.get(key, "").strip() for key in ("summary", "description"))
    errors = [_json(each.get("content", {})) for key, each in responses.items() if key[:1] in "4d"]
    return Endpoint(
        method=method,
        path=path,
        name=operation.get("operationId", ""),
        description=more
        if more.startswith(summary.rstrip("."))
        else f"{summary}\n\n{more}".strip(),
        tag=next(iter(operation.get("tags", ())), ""),
        in_path=in_path,
        fields=list(fields.values()),
        headers=[
            each
            for each in declared
            if each.place == "header" and not _NOT_ARGUMENTS.match(folded(each.name))
        ],
        body=body,
        has_whole_body=is_whole,
        status=int(code) if re.fullmatch(r"2[0-9][0-9]", code) else 200,
        response=response,
        is_json=media is not None or not content,
        examples=_examples(media) + request_examples,
        errors=[shapes.of(each.get("schema")) for each in errors if each and each is not media],
    )


def _parameter(given: dict[str, Any], shapes: Shapes) -> Parameter:
    shape = shapes.of(given.get("schema"))
    is_joined = shape.kind == "array" and not given.get("explode", True)
    separator = _SEPARATORS.get(given.get("style", "form")) if is_joined else None
    return Parameter(given["name"], given["in"], shape, bool(given.get("required")), separator)


def _body(request: dict[str, Any], shapes: Shapes) -> tuple[Parameter | None, list[Any]]:
    content = request.get("content", {})
    if not content:
        return None, []
    forms = (each for kind, each in content.items() if "form" in kind)
    media = _json(content) or next(forms, None)
    if media is None:
        is_text = all(kind.startswith("text/") for kind in content)
        media = {"schema": {"type": "string", "format": "" if is_text else "binary"}}
    shape = shapes.of(media.get("schema"))
    if shape.get("additionalProperties") is False and not shape.properties:
        return None, []
    return Parameter("body", "body", shape, bool(request.get("required"))), _examples(media)


def _json(content: dict[str, Any]) -> dict[str, Any] | None:
    kinds = sorted(content, key=lambda kind: not kind.startswith("application/json"))
    return next((content[kind] for kind in kinds if "json" in kind or kind == "*/*"), None)


def _examples(media: dict[str, Any] | None) -> list[Any]:
    return [each["value"] for each in (media or {}).get("examples", {}).values() if "value" in each]
