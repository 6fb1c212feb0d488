"""XML-RPC over plain functions: as an HTTP handler, or as one tool that carries a method call."""

from __future__ import annotations

import inspect
import logging
import re
import typing
import xmlrpc.client
from collections.abc import Callable, Mapping
from types import GenericAlias
from typing import Any
from xml.parsers import expat
from xmlrpc.client import (
    APPLICATION_ERROR,
    INTERNAL_ERROR,
    INVALID_METHOD_PARAMS,
    INVALID_XMLRPC,
    METHOD_NOT_FOUND,
    NOT_WELLFORMED_ERROR,
    Fault,
)

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import SchemaValidator

from worldhost import CallTimeout, Ctx, Tool, ToolError, WorldBug
from worldhost_http.messages import Request, Response

__all__ = ["Fault", "XmlRpc"]

_log = logging.getLogger("worldhost.http")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XML = {"content-type": "text/xml; charset=utf-8"}
_STRICT = ConfigDict(strict=True, arbitrary_types_allowed=True)
_NOT_SCHEMAS = ("default", "expected", "metadata")


def _strict(annotation: Any) -> SchemaValidator:
    # Inside a tuple, since pydantic takes no config for a model or a TypedDict on its own.
    alone: Any = GenericAlias(tuple, annotation)
    schema = _up_to_first_error(TypeAdapter(alone, config=_STRICT).core_schema)
    return SchemaValidator(schema, {"strict": True}, _use_prebuilt=False)


def _up_to_first_error(part: Any) -> Any:
    """A fault names one error, and pydantic would keep a kilobyte for each of the others."""
    if type(part) in (list, tuple):
        return type(part)(map(_up_to_first_error, part))
    if type(part) is not dict:
        return part
    is_schema = isinstance(part.get("type"), str)
    copied = {
        key: item if is_schema and key in _NOT_SCHEMAS else _up_to_first_error(item)
        for key, item in part.items()
    }
    return copied | {"fail_fast": True} if part.get("type") in ("list", "dict") else copied


class _Method:
    def __init__(self, name: str, fn: Callable[..., Any]) -> None:
        self.name, self.fn = name, fn
        if not callable(fn) or inspect.iscoroutinefunction(fn):
            raise WorldBug(f"XML-RPC method '{name}' must be a plain function of (ctx, ...)")
        self.signature = inspect.signature(fn)
        parameters = list(self.signature.parameters.values())
        if not parameters:
            raise WorldBug(f"XML-RPC method '{name}' must take the context first; add `ctx`")
        hints = typing.get_type_hints(fn, include_extras=True) if inspect.isroutine(fn) else {}
        self.checks = {
            each.name: _strict(hints[each.name])
            for each in parameters[1:]
            if each.name in hints and each.kind <= each.POSITIONAL_OR_KEYWORD
        }

    def __call__(self, ctx: Ctx[Any], params: tuple[Any, ...]) -> Any:
        try:
            bound = self.signature.bind(ctx, *params)
        except TypeError as error:
            raise Fault(INVALID_METHOD_PARAMS, f"{self.name}: {error}") from None
        for name, value in bound.arguments.items():
            try:
                if name in self.checks:
                    (bound.arguments[name],) = self.checks[name].validate_python((value,))
            except ValidationError as error:
                first = error.errors()[0]
                place = ".".join(map(str, (name, *first["loc"][1:])))
                raise Fault(
                    INVALID_METHOD_PARAMS, f"{self.name}: {place}: {first['msg']}"
                ) from None
        return self.fn(*bound.args)


class XmlRpc:
    """`methods` maps each name to a function `(ctx, *params)`. One that fails is rolled back.

    `fault_codes` gives the fault's number for the code of a `ToolError`.
    """

    def __init__(
        self,
        methods: Mapping[str, Callable[..., Any]],
        *,
        fault_codes: Mapping[str, int] | None = None,
        allow_none: bool = True,
    ) -> None:
        self._methods: dict[str, _Method]
        offered: dict[str, Callable[..., Any]] = {
            "system.listMethods": lambda ctx: sorted(self._methods),
            "system.methodHelp": lambda ctx, name: inspect.getdoc(self._method(name).fn) or "",
            **methods,
        }
        self._methods = {name: _Method(name, fn) for name, fn in offered.items()}
        self._fault_codes = dict(fault_codes or {})
        self._allow_none = allow_none

    def handle(self, ctx: Ctx[Any], request: Request) -> Response:
        """An HTTP handler. It answers at any path."""
        if request.method != "POST":
            return Response(405, {"allow": "POST"}, "XML-RPC takes POST requests")
        return Response(200, _XML, self.answer(ctx, request.body))

    def on_error(self, error: ToolError) -> Response:
        """For `mount`, so that an error raised by middleware is a fault too."""
        return Response(200, _XML, _fault_document(self._as_fault(error)))

    def tool(self, name: str = "xmlrpc", description: str | None = None) -> Tool:
        """One tool that takes a `<methodCall>` and returns a `<methodResponse>`."""

        def call(ctx: Ctx[Any], body: str) -> str:
            return self.answer(ctx, body)

        default = (
            "Send an XML-RPC <methodCall> document as `body`, and get the <methodResponse>. "
            f"Methods: {', '.join(sorted(self._methods))}."
        )
        return Tool.from_function(call, name=name, description=description or default)

    def answer(self, ctx: Ctx[Any], document: bytes | str) -> str:
        """The `<methodResponse>` to a `<methodCall>`: a result or a fault."""
        try:
            name, params = _read_call(document)
            # The result is written inside, so that one XML-RPC cannot carry rolls back too.
            with ctx.db.transaction():
                return self._result_document(self._method(name)(ctx, params))
        except CallTimeout:
            raise
        except Fault as fault:
            return _fault_document(fault)
        except ToolError as error:
            return _fault_document(self._as_fault(error))
        except Exception:
            _log.exception("an XML-RPC method failed in episode %s", ctx.instance.id)
            return _fault_document(Fault(INTERNAL_ERROR, "internal error"))

    def _method(self, name: object) -> _Method:
        if not isinstance(name, str) or name not in self._methods:
            raise Fault(METHOD_NOT_FOUND, f"no method {name!r:.128}; see system.listMethods")
        return self._methods[name]

    def _as_fault(self, error: ToolError) -> Fault:
        return Fault(self._fault_codes.get(error.code, APPLICATION_ERROR), error.message)

    def _result_document(self, result: Any) -> str:
        document = xmlrpc.client.dumps((result,), methodresponse=True, allow_none=self._allow_none)
        if found := _NOT_IN_XML.search(document):
            raise WorldBug(f"XML cannot carry the character {found[0]!a}; return bytes instead")
        # A parser turns a bare carriage return into a line feed.
        return document.replace("\r", "&#13;")


def _fault_document(fault: Fault) -> str:
    text = _NOT_IN_XML.sub("\ufffd", str(fault.faultString))
    return xmlrpc.client.dumps(Fault(fault.faultCode, text), methodresponse=True)


def _refuse_doctype(*_: object) -> None:
    raise Fault(INVALID_XMLRPC, "a DOCTYPE, and so any XML entity, is refused; remove it")


def _read_call(document: bytes | str) -> tuple[str, tuple[Any, ...]]:
    # Entities can only be declared in a DOCTYPE, and this pass stops before reading one.
    scanner = expat.ParserCreate()
    scanner.StartDoctypeDeclHandler = _refuse_doctype
    try:
        scanner.Parse(document, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise Fault(NOT_WELLFORMED_ERROR, f"the request is not XML: {error}") from None
    try:
        params, name = xmlrpc.client.loads(document, use_builtin_types=True)
    except Exception:
        # The standard parser raises errors of many types, and a `Fault` if it reads one.
        params, name = (), None
    if name is None:
        raise Fault(INVALID_XMLRPC, "the request is not a valid <methodCall>")
    return name, params
