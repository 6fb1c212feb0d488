"""A world's own HTTP API: `mount(world, handler)`, where `handler(ctx, request)` is a `Response`."""

from worldhost_http.endpoint import TOOL_NAME, ErrorRenderer, HttpHandler, mount, send
from worldhost_http.messages import Request, Response

__all__ = ["TOOL_NAME", "ErrorRenderer", "HttpHandler", "Request", "Response", "mount", "send"]
