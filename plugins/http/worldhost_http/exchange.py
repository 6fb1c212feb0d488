"""One request as one call, and the call's outcome as the response; served or in process."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from worldhost import Instance, ToolError, WorldBug
from worldhost_http.address import Address, with_body
from worldhost_http.endpoint import endpoint_of, to_arguments, to_response
from worldhost_http.errors import ErrorRenderer, checked, render_api_error
from worldhost_http.messages import BASE_URL, Request, Response
from worldhost_http.route import Route, matchable
from worldhost_http.services import Service, services_of


@dataclass
class Exchange:
    """The call that a request stands for. `options` are the keywords of `Instance.invoke`."""

    tool: str
    arguments: dict[str, Any]
    address: Address
    render: Callable[[Any], Response]
    render_error: ErrorRenderer
    options: dict[str, Any] = field(default_factory=dict)
    headers_only: bool = False

    def succeeded(self, result: Any) -> Response:
        return self._leaving(self.render(result))

    def failed(self, error: dict[str, Any]) -> Response:
        """From `{code, message, details}`, which is all that is left of a served call's error."""
        return self._leaving(checked(self.render_error(ToolError(**error)), "on_error"))

    def _leaving(self, response: Response) -> Response:
        response = self.address.fill(response)
        if not self.headers_only or not response.body:
            return response
        headers = [pair for pair in response.headers if pair[0] != "content-length"]
        return Response(response.status, [*headers, ("content-length", str(len(response.body)))])


def send(instance: Instance, request: Request) -> Response:
    """Make a request in process. Its path may be a whole URL that starts with `BASE_URL`.

    An exception that is no `ToolError` reaches the caller.
    """
    if request.path.startswith(BASE_URL):
        path, _, query = request.path.removeprefix(BASE_URL).partition("?")
        query = "&".join(filter(None, (query, request.query)))
        request = Request(request.method, path or "/", query, request.headers, request.body)
    exchange = prepare(instance, request, Address())
    try:
        result = instance.invoke(exchange.tool, exchange.arguments, **exchange.options)
    except ToolError as error:
        return exchange.failed(error.to_dict())
    return exchange.succeeded(result)


def prepare(
    instance: Instance, request: Request, address: Address, actor: str | None = None
) -> Exchange:
    """Choose the tool, read its arguments and authenticate. It changes nothing in `instance`.

    `actor` is the further agent whose address the request came to.
    """
    services = _services_for(instance, request)
    allowed: list[str] = []
    for service in services:
        found = _find_route(service, _below(service, request), allowed)
        if found is not None:
            return _call(instance, service, request, address, found, actor)
    for service in services:
        if service.prefix == services[0].prefix and service.handler_tool is not None:
            return _call(instance, service, request, address, None, actor)
    return _unrouted(services[0], address.hide(request), address, allowed)


def _services_for(instance: Instance, request: Request) -> list[Service]:
    services = services_of(instance.world)
    if not services:
        raise WorldBug(
            f"world '{instance.world.name}' has no HTTP API; declare one with Api() or mount()"
        )
    path = f"{request.path}/"
    return [each for each in services if not each.prefix or path.startswith(f"{each.prefix}/")]


def _below(service: Service, request: Request) -> Request:
    if not service.prefix:
        return request
    path = request.path.removeprefix(service.prefix) or "/"
    return Request(request.method, path, request.query, request.headers, request.body)


def _find_route(service: Service, request: Request, allowed: list[str]) -> Route | None:
    """The route that takes `request`. The methods of the others on its path go to `allowed`."""
    path = matchable(request)
    on_path = [
        route
        for route in service.routes
        if route._match(path) is not None and service.name_of(route.tool) is not None
    ]
    allowed += [method for route in on_path for method in route.methods]
    for method in (request.method, "GET") if request.method == "HEAD" else (request.method,):
        for route in on_path:
            if method in route.methods:
                return route
    return None


def _call(
    instance: Instance,
    service: Service,
    sent: Request,
    address: Address,
    route: Route | None,
    actor: str | None,
) -> Exchange:
    """The call to `route`'s tool, or with no route to the service's handler."""
    address = replace(address, prefix=service.prefix)
    sent = _below(service, sent)
    limit = instance.limits.argument_bytes
    refusal: Exception | None = None
    try:
        inflated = _inflated(sent, limit)
    except ToolError as error:
        inflated, refusal = with_body(sent, b""), error
    head = len(sent.path) + len(sent.query) + sum(len(value) for _, value in sent.headers)
    size = max(head, len(inflated.body))
    request = address.hide(inflated if size <= limit else with_body(inflated, b""))
    if route is None:
        endpoint, tool = endpoint_of(service.node.world), service.handler_tool
        assert endpoint is not None and tool is not None
        exchange = Exchange("", to_arguments(request), address, to_response, endpoint.on_error)
    else:
        tool = route.tool
        # Matched again, since the path may have held the address.
        from_path = route._match(matchable(request)) or dict.fromkeys(route._binding.path, "")
        arguments, malformed = route._binding.read(request, from_path)
        refusal = refusal or malformed
        if route.unwritten:
            refusal = ToolError("not_implemented", f"{sent.method} {route.path} is not implemented")
        exchange = Exchange("", arguments, address, route.render, route.render_error)
        exchange.headers_only = sent.method == "HEAD"
    is_authenticated = True
    if route is None or not route.public:
        try:
            actor = _authenticate(instance, service, request, actor) or actor
        except Exception as error:
            # Even a crash is logged as a call to the tool, which the agent did attempt.
            refusal, is_authenticated = error, False
    if is_authenticated and not tool.is_open_to(actor or instance.actor):
        refusal = ToolError("forbidden", "you are not allowed to make this request")
    exchange.tool = service.name_of(tool) or tool.name
    exchange.options = {"hidden": tool.hidden, "actor": actor, "refusal": refusal, "size": size}
    return exchange


def _authenticate(
    instance: Instance, service: Service, request: Request, addressed: str | None
) -> str | None:
    if service.api is None or service.api._authenticate is None:
        return None
    with instance.peek(service.node.path, actor=addressed) as ctx:
        actor = service.api._authenticate(ctx, request)
    if actor is not None and not (isinstance(actor, str) and actor):
        raise WorldBug(
            f"authenticate returned {actor!r:.80}; return the actor's name as text, or None for "
            "the episode's own, or raise a ToolError"
        )
    return actor


def _inflated(request: Request, limit: int) -> Request:
    """`request` with a compressed body inflated, to at most one byte past `limit`."""
    encoding = (request.header("content-encoding") or "").strip().lower()
    if encoding not in ("gzip", "x-gzip", "deflate") or not request.body:
        return request
    if len(request.body) > limit + limit // 100 + 64:
        # It is too large already, and might be millions of empty members that inflate to nothing.
        return request
    try:
        if encoding == "deflate":
            inflater = zlib.decompressobj()
            body = inflater.decompress(request.body, limit + 1)
            if len(body) <= limit and not inflater.eof:
                raise EOFError("it ends too soon")
        else:
            body = gzip.GzipFile(fileobj=io.BytesIO(request.body)).read(limit + 1)
    except (EOFError, OSError, zlib.error) as error:
        raise ToolError("invalid_body", f"the request body is not {encoding}: {error}") from None
    headers = [pair for pair in request.headers if pair[0] != "content-encoding"]
    return with_body(Request(request.method, request.path, request.query, headers), body)


def _unrouted(service: Service, request: Request, address: Address, allowed: list[str]) -> Exchange:
    """A request that no route takes is a call to an unknown tool: recorded, but never run."""
    target = f"{request.method} {request.path!a:.200}"
    error, headers = ToolError("no_route", f"no route takes {target}"), []
    if allowed:
        methods = sorted({*allowed, *(["HEAD"] if "GET" in allowed else [])})
        message = f"no route takes {target}; that path takes {', '.join(methods)}"
        error = ToolError("method_not_allowed", message, {"allowed": methods})
        headers = [("allow", ", ".join(methods))]
    on_error = render_api_error if service.api is None else service.api._on_error

    def render_error(raised: ToolError) -> Response:
        if raised.code != "unknown_tool":
            return on_error(raised)
        response = checked(on_error(error), "on_error")
        added = [] if response.header("allow") else headers
        return Response(response.status, [*response.headers, *added], response.body)

    name = f"{request.method} {request.path}"
    return Exchange(name, {}, replace(address, prefix=service.prefix), to_response, render_error)
