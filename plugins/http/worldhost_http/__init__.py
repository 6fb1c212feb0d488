"""A world's own HTTP API: a handler `(ctx, request) -> response`, and `mount` to serve it."""

from worldhost_http.endpoint import TOOL_NAME, ErrorRenderer, HttpHandler, mount, send
from worldhost_http.messages import Request, Response

__all__ = ["TOOL_NAME", "ErrorRenderer", "HttpHandler", "Request", "Response", "mount", "send"]
