"""A small REST API over the same tools, so that both doors keep the same rules."""

from typing import Any

import projecttracker.tools  # noqa: F401  # registers the tools that are routed below
from projecttracker import errors
from projecttracker.world import world
from worldhost import Ctx, ToolError
from worldhost_http import Api, Request, Response, status_of

_FLAGS = ("is_open", "is_assigned", "include_archived")
_UNREADABLE = ("invalid_arguments", "invalid_body", "invalid_json", "unsupported_media_type")


def on_error(error: ToolError) -> Response:
    # A request that cannot be read fails before the world's error_handler could restate it.
    if error.code in _UNREADABLE:
        error = errors.invalid(error.message)
    return Response.json({"error": error.to_dict()}, status_of(error))


def handle(ctx: Ctx, request: Request) -> Response:
    """Answers 404 and 405. It can also run the tools, so that recorded `http_request`s replay."""
    # A ToolError is left to propagate: the request rolls back, and its code gives the status.
    tools, from_path = _route(request)
    if request.method not in tools:
        allowed = ", ".join(tools)
        error = ToolError("METHOD_NOT_ALLOWED", f"this path takes {allowed}")
        return Response.json({"error": error.to_dict()}, 405, {"Allow": allowed})
    given = _query(request) if request.method == "GET" else _body(request)
    if repeated := sorted(given.keys() & from_path):
        raise errors.invalid(f"{repeated[0]} comes from the path; leave it out")
    tool = world.tools[tools[request.method]]
    result = tool.fn(ctx, **tool.validate(given | from_path))
    return Response.json(result, 201 if request.method == "POST" else 200)


def _route(request: Request) -> tuple[dict[str, str], dict[str, str]]:
    """The path's tool for each method, and the arguments that the path holds."""
    match request.segments:
        case ["v1", "issues"]:
            return {"GET": "list_issues", "POST": "create_issue"}, {}
        case ["v1", "issues", key]:
            return {"GET": "get_issue", "PATCH": "update_issue"}, {"key": key}
        case ["v1", "issues", key, "comments"]:
            return {"GET": "list_comments", "POST": "add_comment"}, {"key": key}
        case ["v1", "search"]:
            return {"GET": "search_issues"}, {}
    raise ToolError(errors.NOT_FOUND, "there is no such path; try /v1/issues")


def _query(request: Request) -> dict[str, Any]:
    """A query is all text. What does not convert stays text, for validation to refuse."""
    params: dict[str, Any] = request.params
    for name, text in params.items():
        if name == "limit" and text.isdecimal() and len(text) < 10:
            params[name] = int(text)
        elif name in _FLAGS and text in ("true", "false"):
            params[name] = text == "true"
    return params


def _body(request: Request) -> dict[str, Any]:
    if request.query:
        raise errors.invalid(f"a {request.method} takes its fields in a JSON body, not a query")
    try:
        body = request.json()
    except ToolError as error:
        raise errors.invalid(error.message) from error
    if not isinstance(body, dict):
        raise errors.invalid("the request body must be a JSON object")
    return body


api = Api(world, on_error=on_error, query_in_writes=False, fallback=handle)
api.route("GET /v1/issues")("list_issues")
api.route("POST /v1/issues", status=201)("create_issue")
api.route("GET /v1/issues/{key}")("get_issue")
api.route("PATCH /v1/issues/{key}")("update_issue")
api.route("GET /v1/issues/{key}/comments")("list_comments")
api.route("POST /v1/issues/{key}/comments", status=201)("add_comment")
api.route("GET /v1/search")("search_issues")
