"""Where each of a tool's arguments is in a request, and reading them from one."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from worldhost import ArgumentError, Tool, ToolError, WorldBug
from worldhost_http.conversion import Converter, Sent, split_name
from worldhost_http.forms import BINARY, File, check_field_count, media_type
from worldhost_http.messages import Request, form_fields

_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


@dataclass(frozen=True)
class Conventions:
    """How an `Api` reads parameters, on all of its routes."""

    drop_unknown: bool
    ignored: Collection[str]
    wire_name: Callable[[str], str]
    query_in_writes: bool


class Binding:
    """`path`, `headers` and `fields` each map a name in the request to the tool's argument."""

    def __init__(
        self,
        tool: Tool,
        conventions: Conventions,
        placeholders: Sequence[str],
        *,
        names: Mapping[str, str],
        headers: Mapping[str, str],
        body: str | None,
        split: Mapping[str, str],
    ) -> None:
        schema = tool.input_schema
        self._tool = tool.name
        self._conventions = conventions
        self._converter = Converter(schema, conventions.drop_unknown)
        self._schemas: dict[str, Any] = schema.get("properties", {})
        self._split = dict(split)
        self.body = body
        whole = [] if body is None else [body]
        wire = {each: names.get(each) or conventions.wire_name(each) for each in self._schemas}
        by_wire = {name: argument for argument, name in wire.items()}
        self.path = {
            each: each if each in wire else by_wire.get(each, each) for each in placeholders
        }
        self.headers = {name.lower(): argument for argument, name in headers.items()}
        placed = [*self.path.values(), *headers, *whole]
        self._check_arguments([*placed, *names, *split])
        others = [each for each in wire if each not in placed]
        self.fields = {wire[each]: each for each in others}
        for each in placed:
            if placed.count(each) > 1:
                raise WorldBug(f"the argument '{each}' is given two places; keep one")
        for each in others:
            if self.fields[wire[each]] != each:
                raise WorldBug(f"two arguments are both sent as '{wire[each]}'; change names=")

    def _check_arguments(self, named: list[str]) -> None:
        for argument in named:
            if argument not in self._schemas:
                raise WorldBug(
                    f"tool '{self._tool}' has no argument '{argument}'. "
                    f"It has: {', '.join(self._schemas) or 'none'}"
                )
        for argument, schema in self._schemas.items():
            if any(each.get("format") == "binary" for each in self._converter.branches(schema)):
                raise WorldBug(
                    f"the argument '{argument}' is `bytes`, which a call can hold only if they "
                    "are text; annotate it as worldhost_http.File, and read its `.data`"
                )
            if argument in self._split and not (
                self._split[argument] and self._converter.takes(schema, "array")
            ):
                raise WorldBug(f"split= needs a separator, and '{argument}' to be a list")

    def read(
        self, request: Request, from_path: Mapping[str, str]
    ) -> tuple[dict[str, Any], ToolError | None]:
        """The arguments, as far as they can be read, and the error if the request is malformed."""
        try:
            return self._read(request, from_path)
        except ToolError as error:
            return {}, error
        except RecursionError:
            # A type that contains itself, such as a list of such lists, can be followed forever.
            return {}, ToolError("invalid_body", "a parameter does not fit its recursive type")

    def _read(
        self, request: Request, from_path: Mapping[str, str]
    ) -> tuple[dict[str, Any], ToolError | None]:
        located = {
            argument: self._convert(argument, Sent([from_path[name]]))
            for name, argument in self.path.items()
        }
        for name, argument in self.headers.items():
            sent = Sent([value for each, value in request.headers if each == name])
            if sent.values:
                located[argument] = self._convert(argument, sent)
        fields, data, failure = Sent(), {}, None
        try:
            self._add_fields(fields, request.params.pairs)
            is_write = request.method in ("POST", "PUT", "PATCH")
            if is_write and not self._conventions.query_in_writes:
                self._refuse_query(request)
            reads_body = self._conventions.query_in_writes or request.method not in ("GET", "HEAD")
            if self.body is not None:
                located |= self._whole_body(self.body, request)
            elif reads_body and _is_json(request):
                data = _json_object(request)
            elif reads_body and request.body:
                self._add_fields(fields, _form(request))
        except ToolError as error:
            failure = error
        arguments, misplaced = self._name_fields(fields, data, located)
        if misplaced and failure is None:
            extra = {"message": "Extra inputs are not permitted", "type": "extra_forbidden"}
            failure = ArgumentError(self._tool, [{"path": each} | extra for each in misplaced])
        return arguments, failure

    def _refuse_query(self, request: Request) -> None:
        if request.params.keys() - self._conventions.ignored:
            message = f"a {request.method} takes its fields in the body, not in a query"
            raise ToolError("invalid_body", message)

    def _add_fields(self, fields: Sent, pairs: Sequence[tuple[str, str | File]]) -> None:
        for name, value in pairs:
            # A name with brackets, such as `page[size]`, may be an argument's whole name.
            if name:
                fields.add([name] if name in self.fields else split_name(name), value)

    def _name_fields(
        self, fields: Sent, data: dict[str, Any], located: dict[str, Any]
    ) -> tuple[dict[str, Any], list[str]]:
        """All the arguments, and the unknown names that the tool would mistake for its own."""
        arguments, misplaced = dict(located), []
        for name, value in (fields.members | data).items():
            argument = self.fields.get(name)
            if argument is not None:
                arguments[argument] = self._convert(argument, value)
            elif self._conventions.drop_unknown or name in self._conventions.ignored:
                continue
            elif name in self.path and self._convert(self.path[name], value) == located.get(
                self.path[name]
            ):
                # Clients often send back a whole object, with the id that is in its path.
                continue
            elif name in self._schemas:
                misplaced.append(name)
            else:
                is_text = isinstance(value, Sent)
                arguments[name] = self._converter.convert(value, None) if is_text else value
        return arguments, misplaced

    def _convert(self, argument: str, value: Any) -> Any:
        """`value` is text in a `Sent`, or else JSON data."""
        schema, separator = self._schemas[argument], self._split.get(argument)
        if separator and isinstance(value, str):
            value = Sent([value])
        if not isinstance(value, Sent):
            return self._converter.trim(value, schema)
        if separator:
            pieces = [piece for each in value.values for piece in _pieces(each, separator)]
            value = Sent(pieces, value.members)
        return self._converter.convert(value, schema)

    def _whole_body(self, argument: str, request: Request) -> dict[str, Any]:
        schema, converter = self._schemas[argument], self._converter
        content_type = request.header("content-type") or BINARY
        is_multipart = media_type(content_type) == "multipart/form-data"
        if converter.takes(schema, "file"):
            if not is_multipart:
                return {argument: File.of(request.body, "", content_type).model_dump()}
            parts: list[str | File] = [*request.files().values(), *request.form().values()]
            return {argument: self._convert(argument, Sent(parts[:1]))} if parts else {}
        if not request.body:
            return {}
        if converter.takes(schema, "string"):
            text = request.text
            with suppress(ToolError):
                if _says_json(request) and isinstance(request.json(), str):
                    text = request.json()
            return {argument: text}
        if _is_json(request):
            return {argument: self._convert(argument, request.json())}
        fields = Sent()
        for name, value in _form(request):
            if name and name not in self._conventions.ignored:
                fields.add(split_name(name), value)
        return {argument: self._convert(argument, fields)}

    def in_wire_names(self, error: ToolError) -> ToolError:
        """A validation error that names the parameters as the client must send them."""
        wire = {argument: name for name, argument in (self.fields | self.headers).items()}
        try:
            violations = error.details["violations"]
            if (
                ArgumentError(self._tool, violations).message.partition(": ")[2]
                not in error.message
            ):
                return error
            renamed = [_renamed(each, wire) for each in violations]
        except (AttributeError, KeyError, TypeError):
            return error
        if renamed == violations:
            return error
        restated = ArgumentError(self._tool, renamed)
        return ToolError(error.code, restated.message, restated.details)


def _renamed(violation: dict[str, str], wire: Mapping[str, str]) -> dict[str, str]:
    first, dot, rest = violation["path"].partition(".")
    if violation["type"] == "extra_forbidden" and not dot:
        return violation
    return violation | {"path": wire.get(first, first) + dot + rest}


def _pieces(value: str | File, separator: str) -> Sequence[str | File]:
    if isinstance(value, File) or value.lstrip().startswith("["):
        return [value]
    check_field_count(value.count(separator))
    return [piece.strip() for piece in value.split(separator)]


def _says_json(request: Request) -> bool:
    kind = media_type(request.header("content-type"))
    return kind == "application/json" or kind.endswith("+json")


def _is_json(request: Request) -> bool:
    if _says_json(request):
        return bool(request.body)
    # A client that is not told that a body is JSON sends it under some type of its own choosing.
    return request.body.removeprefix(BOM_UTF8).lstrip()[:1] in (b"{", b"[")


def _json_object(request: Request) -> dict[str, Any]:
    data = request.json()
    if not isinstance(data, dict | None):
        raise ToolError("invalid_body", "the request body must be a JSON object")
    return data or {}


def _form(request: Request) -> Sequence[tuple[str, str | File]]:
    kind = media_type(request.header("content-type"))
    if kind and kind not in _FORMS:
        raise ToolError(
            "unsupported_media_type",
            f"a body of the type {kind!a:.80} cannot be read; send JSON or a form",
        )
    fields = form_fields(request)
    check_field_count(sum(name.count("[") for name, _ in fields))
    return fields
