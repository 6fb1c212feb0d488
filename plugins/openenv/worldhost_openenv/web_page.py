"""The page that a Space shows. A Space puts it in a frame, which the console refuses."""

from __future__ import annotations

import os
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from worldhost.transport import Server

# It needs no token, so it says nothing of the world.
_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>An OpenEnv environment</title>
<h1>An OpenEnv environment</h1>
<p>This is a synthetic world, served by worldhost. Connect to this server's address with any OpenEnv
client, or from Python:</p>
<pre>from worldhost_openenv import Client

with Client("ADDRESS") as env:
    env.reset()
    print([tool["name"] for tool in env.list_tools()])</pre>
<p>If the server has a token, add <code>token="..."</code>.</p>
<p><a href="console/" target="_blank">Open the console</a> to try the tools, unless it is turned
off.</p>
"""
_HEADERS = {"Content-Security-Policy": "default-src 'none'", "X-Content-Type-Options": "nosniff"}


def page_paths() -> tuple[str, ...]:
    """The path and the variable are OpenEnv's, and `openenv push` sets both."""
    is_on = os.environ.get("ENABLE_WEB_INTERFACE", "").lower() in ("true", "1", "yes")
    return ("/web",) if is_on else ()


def page_routes(_server: Server, _options: Any) -> list[Route]:
    async def page(_: Request) -> Response:
        return HTMLResponse(_PAGE, headers=_HEADERS)

    return [Route(path, page) for path in page_paths()]
