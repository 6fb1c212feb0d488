"""A handler as a hidden tool, and messages as that tool's arguments and result."""

from __future__ import annotations

import base64
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from worldhost import Ctx, World, WorldBug
from worldhost_http.errors import ErrorRenderer, checked, render_handler_error
from worldhost_http.messages import Request, Response

TOOL_NAME = "http_request"

HttpHandler: TypeAlias = Callable[[Ctx[Any], Request], Response]
Encoding: TypeAlias = Literal["utf-8", "base64"]


@dataclass(frozen=True)
class Endpoint:
    """One request to this world's HTTP API."""

    handler: HttpHandler
    on_error: ErrorRenderer

    def __call__(
        self,
        ctx: Ctx[Any],
        method: str,
        path: str,
        query: str = "",
        headers: tuple[tuple[str, str], ...] = (),
        body: str = "",
        encoding: Encoding = "utf-8",
    ) -> dict[str, Any]:
        request = Request(method, path, query, headers, _decode(body, encoding))
        response = checked(self.handler(ctx, request), "the HTTP handler")
        return {"status": response.status, **_encode(response)}


def mount(
    world: World,
    handler: HttpHandler,
    *,
    on_error: ErrorRenderer | None = None,
    use_middleware: bool = True,
) -> None:
    """Serve `handler(ctx, request)` under each episode's `http_url`.

    `on_error(error)` words a `ToolError` of the handler or of middleware as the product would.
    `use_middleware=False` skips the world's own middleware, but not the host's or an episode's.
    """
    if TOOL_NAME in world.tools:
        raise WorldBug(
            f"world '{world.name}' has an HTTP handler, or a tool named '{TOOL_NAME}', already; "
            "mount one handler and route inside it"
        )
    if inspect.iscoroutinefunction(handler):
        raise WorldBug(
            "the HTTP handler is `async def`; world code is synchronous, so remove `async`"
        )
    try:
        inspect.signature(handler).bind("ctx", "request")
    except TypeError:
        raise WorldBug("the HTTP handler must be a function of (ctx, request)") from None
    endpoint = Endpoint(handler, on_error or render_handler_error)
    world.tool(endpoint, name=TOOL_NAME, hidden=True, use_middleware=use_middleware)


def endpoint_of(world: World) -> Endpoint | None:
    tool = world.tools.get(TOOL_NAME)
    return tool.fn if tool is not None and isinstance(tool.fn, Endpoint) else None


def to_arguments(request: Request) -> dict[str, Any]:
    target = {"method": request.method, "path": request.path, "query": request.query}
    return target | _encode(request)


def to_response(result: Any) -> Response:
    try:
        body = _decode(result["body"], result.get("encoding", "utf-8"))
        return Response(result["status"], result["headers"], body)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise WorldBug(
            f"middleware changed the result of '{TOOL_NAME}' into something that is not a "
            "response; keep its status, headers and body, or leave hidden tools alone"
        ) from error


def _encode(message: Request | Response) -> dict[str, Any]:
    """Text stays text, so that a recording can be read."""
    headers = [list(pair) for pair in message.headers]
    try:
        return {"headers": headers, "body": message.body.decode()}
    except UnicodeDecodeError:
        body = base64.b64encode(message.body).decode()
        return {"headers": headers, "body": body, "encoding": "base64"}


def _decode(body: str, encoding: Encoding) -> bytes:
    return base64.b64decode(body) if encoding == "base64" else body.encode()
