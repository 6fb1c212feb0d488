"""Streamable HTTP at each episode's `mcp_url`. The token in the address picks the episode."""

from __future__ import annotations

from typing import TYPE_CHECKING

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from worldhost import hookimpl
from worldhost.transport import (
    Site,
    Transport,
    error_response,
    failure_response,
    json_response,
    read_body,
)
from worldhost_mcp.frames import BadFrame, read_frame
from worldhost_mcp.tools import Exchange

if TYPE_CHECKING:
    from worldhost_mcp.sdk import Endpoint


class McpApp:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._endpoint: Endpoint | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        refusal = _misdirected(scope)
        if refusal is None:
            try:
                body = await read_body(Request(scope, receive))
                frame = await self._site.server.parse(body, read_frame)
                if self._endpoint is None:
                    self._endpoint = await self._site.server.run(self._load_sdk)
            except BadFrame as bad:
                refusal = json_response(bad.reply, 400)
            except (HTTPException, ImportError) as error:
                refusal = failure_response(error)
            else:
                exchange = Exchange(scope["worldhost.session"], frame)
                await self._endpoint.serve_request(exchange, scope, receive, send)
                return
        await refusal(scope, receive, send)

    def _load_sdk(self) -> Endpoint:
        from worldhost_mcp.sdk import Endpoint

        return Endpoint(self._site.world, self._site.world.mcp_server_instructions)


def _misdirected(scope: Scope) -> Response | None:
    if scope["path"].removeprefix(scope["root_path"]).strip("/"):
        return error_response(404, "not_found", "nothing is below mcp_url; use it as it is")
    if scope["method"] != "POST":
        # There is no MCP session to end, and nothing to send on a stream.
        message = "this is an MCP server on Streamable HTTP; POST a JSON-RPC message"
        response = error_response(405, "method_not_allowed", message)
        response.headers["Allow"] = "POST"
        return response
    return None


@hookimpl
def worldhost_transport() -> Transport:
    return Transport(agent_app=lambda site, _options: McpApp(site), any_worker=True)
