"""The world, and the conventions of its Web API."""

from math import ceil
from typing import Any

from worldhost import Ctx, ToolError, World, sql_files
from worldhost.helpers import wait
from worldhost_http import Api, Request, Response, status_of
from worldhost_teamchat.access import me, user_named
from worldhost_teamchat.words import has_words

world = World(
    name="teamchat",
    version="1.0.0",
    schema=sql_files(__package__, "schema"),
    description="A team chat with channels, threads, search, files and colleagues who reply.",
    default_clock_mode="tick",
    numbered_columns=["messages.ts"],
    mcp_server_instructions=(
        "A team chat. Channels and people are passed by id, and a message by its channel and `ts`, "
        "which is also its Unix time. `<@U123>` in a text mentions that user. Days and times are "
        "in UTC. People take a while to answer, so call `wait` and look again."
    ),
)
world.add_sql_function("has_words", lambda clock, text, words: has_words(text, words), count=2)

_SLACK_CODES = {"no_route": "unknown_method", "rate_limited": "ratelimited"}


def authenticate(ctx: Ctx, request: Request) -> str | None:
    """Any `xoxb-` token is the episode's own actor, and `xoxp-NAME` is the person of that name."""
    header = request.header("authorization") or ""
    token = header.partition(" ")[2] or request.params.get("token") or request.form().get("token")
    if not token:
        raise ToolError("not_authed", "send a token")
    if token.startswith("xoxb-"):
        return None
    if not token.startswith("xoxp-"):
        raise ToolError("invalid_auth", "a token starts with xoxb- or xoxp-")
    name: str = user_named(ctx, token.removeprefix("xoxp-"))["name"]
    # These tokens are easy to guess, so they must not get an agent round its permissions.
    if ctx.actor not in (None, name):
        raise ToolError("invalid_auth", f"this episode acts as {ctx.actor}")
    return name


def on_error(error: ToolError) -> Response:
    """A refusal has the status 200. Limits, outages and unknown addresses keep their own."""
    body: dict[str, Any] = {"ok": False, "error": _SLACK_CODES.get(error.code, error.code)}
    if error.code == "invalid_arguments":
        body["response_metadata"] = {"messages": [error.message]}
    status = status_of(error)
    details = error.details if isinstance(error.details, dict) else {}
    headers = {"Retry-After": str(ceil(details.get("retry_after", 1)))} if status == 429 else {}
    return Response.json(body, 200 if status == 400 else status, headers)


api = Api(
    world,
    authenticate=authenticate,
    envelope=lambda result: {"ok": True, **result},
    on_error=on_error,
    unknown="ignore",
    ignored=["token"],
)


world.tool(wait())
api.route("GET POST /clock.wait")("wait")  # worldhost: ignore[WH711]


@world.instance_startup
def check_actor(ctx: Ctx) -> None:
    """Refuse to start as someone who cannot sign in."""
    if ctx.actor is not None:
        me(ctx)
