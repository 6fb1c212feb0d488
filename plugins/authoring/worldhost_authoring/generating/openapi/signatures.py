"""`Signature`: an endpoint's arguments, and the route that says how they are sent."""

from __future__ import annotations

import re
from collections.abc import Callable

from worldhost_authoring.generating.blueprint import Action, Argument, Input, Operation
from worldhost_authoring.generating.names import IN_A_TOOL, Names, snake
from worldhost_authoring.generating.openapi.annotations import Annotations
from worldhost_authoring.generating.openapi.endpoints import PLACEHOLDER, Endpoint, Parameter
from worldhost_authoring.generating.openapi.samples import samples_of, valid
from worldhost_authoring.generating.openapi.shapes import SCALARS
from worldhost_authoring.generating.source import call, literal, one_line

_RESULTS = {"object": "dict[str, Any]", "array": "list[Any]", "string": "str", "integer": "int"}


class Signature:
    """Add the placeholders in order and then the other parameters, and end with `finish`."""

    def __init__(
        self,
        endpoint: Endpoint,
        name: str,
        action: Action,
        annotations: Annotations,
        wire_name: Callable[[str], str],
    ) -> None:
        self.endpoint = endpoint
        has_text = bool(one_line(endpoint.description))
        self.operation = Operation(
            name, action, endpoint.description if has_text else endpoint.label
        )
        self._annotations, self._wire_name = annotations, wire_name
        self._arguments = Names(IN_A_TOOL)
        self._placeholders: list[str] = []
        self._route: dict[str, dict[str, str]] = {"names": {}, "headers": {}, "split": {}}
        self._body: str | None = None

    def add(
        self,
        parameter: Parameter,
        absent: str = "OMITTED",
        *,
        name: str | None = None,
        annotation: str | None = None,
        use_default: bool = False,
    ) -> str:
        """Add an argument, and return its name. `absent` is its default if it is optional."""
        shape = parameter.shape
        name = name or snake(parameter.name)
        if name in self._placeholders and parameter.place == "body":
            name = f"new_{name}"
        name = self._arguments.take(name, "field")
        annotation = annotation or self._annotations.of(shape, parameter.name)
        default = None if parameter.required else absent
        stated = shape.get("default")
        if default and use_default and shape.kind in SCALARS and valid(stated, shape):
            default = literal(stated)
        if default == "None" and annotation != "Any" and not annotation.endswith("| None"):
            annotation += " | None"
        described = one_line(shape.description)
        self.operation.arguments.append(Argument(name, annotation, default, described))
        if parameter.place == "path":
            self._placeholders.append(name)
        elif parameter.place == "header":
            self._route["headers"][name] = parameter.name
        elif parameter is self.endpoint.body:
            self._body = name
        elif self._wire_name(name) != parameter.name:
            self._route["names"][name] = parameter.name
        if parameter.separator and annotation.removeprefix("Annotated[").startswith("list["):
            self._route["split"][name] = parameter.separator
        return name

    def add_input(self, parameter: Parameter, column: str | None, *steps: str) -> None:
        """Say that a scenario or a test can give this parameter, at `steps` in the arguments."""
        samples = samples_of(parameter.name, parameter.shape)
        self.operation.inputs.append(Input(steps, column, parameter.required, samples))

    def finish(self) -> Operation:
        endpoint, operation = self.endpoint, self.operation
        names = iter(self._placeholders)
        path = PLACEHOLDER.sub(lambda _: f"{{{next(names)}}}", endpoint.path)
        operation.request = endpoint.method, path
        route = call(
            "",
            literal(f"{endpoint.method} {path}"),
            status=None if endpoint.status == 200 else str(endpoint.status),
            body=self._body and literal(self._body),
            unwritten="True" if operation.action == "unwritten" else None,
            **{key: literal(value) for key, value in self._route.items() if value},
        )
        operation.route = route[1:-1]
        return operation

    def unwritten(self) -> Operation:
        """The operation with all its parameters, and no behaviour."""
        endpoint = self.endpoint
        whole = [endpoint.body] if endpoint.body and endpoint.has_whole_body else []
        for parameter in (*endpoint.in_path, *endpoint.fields, *whole, *endpoint.headers):
            self.add(parameter, "None", use_default=True)
        if endpoint.response is None and endpoint.is_json:
            self.operation.result = None
        kind = endpoint.response.kind if endpoint.response else "any"
        self.operation.result_type = _RESULTS.get(kind, "Any")
        return self.finish()


def default_name(endpoint: Endpoint) -> str:
    """A name for an operation that has no `operationId`."""
    return snake(f"{endpoint.method.lower()} " + re.sub(r"\{", " by ", endpoint.path))
