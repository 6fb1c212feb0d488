"""A world's own HTTP API: an `Api` whose routes are tools, or one handler given to `mount`."""

from worldhost_http.api import Api, Authenticator
from worldhost_http.endpoint import TOOL_NAME, HttpHandler, mount
from worldhost_http.errors import ErrorRenderer, status_of
from worldhost_http.exchange import send
from worldhost_http.forms import Fields, File
from worldhost_http.messages import BASE_URL, Request, Response
from worldhost_http.paging import Page, paginate
from worldhost_http.route import Envelope, Route
from worldhost_http.services import routes

__all__ = [
    "BASE_URL",
    "TOOL_NAME",
    "Api",
    "Authenticator",
    "Envelope",
    "ErrorRenderer",
    "Fields",
    "File",
    "HttpHandler",
    "Page",
    "Request",
    "Response",
    "Route",
    "mount",
    "paginate",
    "routes",
    "send",
    "status_of",
]
