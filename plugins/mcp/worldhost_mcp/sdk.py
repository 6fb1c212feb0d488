"""All that touches the official SDK, 1.30 or 2.x. It is slow to import, so import this late."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from pydantic import TypeAdapter, ValidationError
from starlette.types import Message, Receive, Scope, Send

from worldhost import World
from worldhost.jsonrpc import RpcError
from worldhost.transport import dump_json, harness_error, jsonable, parse_json
from worldhost_mcp.direct import DirectCalls
from worldhost_mcp.frames import BadFrame
from worldhost_mcp.tools import Exchange, call_tool, list_tools

_IS_V1 = hasattr(Server, "list_tools")
_SCOPE_KEY = "worldhost_mcp.exchange"
_MESSAGE: TypeAdapter[Any] = TypeAdapter(types.JSONRPCMessage)

# It is given the SDK's request context.
Handler = Callable[[Any], Awaitable[Any]]


def _exchange(context: Any) -> Exchange:
    request = context.request
    found: Exchange = request if isinstance(request, Exchange) else request.scope[_SCOPE_KEY]
    return found


def _guarded(answer: Handler) -> Handler:
    async def handle(context: Any, _params: Any = None) -> Any:
        try:
            return await answer(context)
        except Exception as error:
            # Some versions of the SDK send an exception's text to the client.
            raise RuntimeError(harness_error(error)["message"]) from None

    return handle


@_guarded
async def _on_list_tools(context: Any) -> types.ListToolsResult:
    return types.ListToolsResult.model_validate(list_tools(_exchange(context).session))


@_guarded
async def _on_call_tool(context: Any) -> types.CallToolResult:
    return types.CallToolResult.model_validate(parse_json(await call_tool(_exchange(context))))


def _v1_server(identity: dict[str, Any]) -> Any:
    server: Any = Server(**identity)
    wrap: Any = types.ServerResult

    def register(kind: type, handler: Handler) -> None:
        async def handle(_request: Any) -> Any:
            return wrap(await handler(server.request_context))

        server.request_handlers[kind] = handle

    register(types.ListToolsRequest, _on_list_tools)
    register(types.CallToolRequest, _on_call_tool)
    return server


class Endpoint:
    """The SDK's server for one world. It keeps no state: each request brings its `Exchange`."""

    def __init__(self, world: World, instructions: str | None) -> None:
        name = world.mcp_server_name or world.name
        identity = jsonable({"name": name, "version": world.version, "instructions": instructions})
        handlers: dict[str, Any] = {"on_list_tools": _on_list_tools, "on_call_tool": _on_call_tool}
        self._server: Any = _v1_server(identity) if _IS_V1 else Server(**identity, **handlers)
        server_info = {key: identity[key] for key in ("name", "version")}
        self._direct = DirectCalls(server_info, types.LATEST_PROTOCOL_VERSION)

    async def serve_request(
        self, exchange: Exchange, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Answer one POST, whose body is read already. The host has checked its Host and Origin."""
        if await self._direct.answer(exchange, scope, send):
            return
        scope, receive = _with_body(scope, receive, dump_json(exchange.frame.envelope))
        # A manager of its own needs no lifespan, which a mounted app does not get.
        manager = StreamableHTTPSessionManager(self._server, stateless=True, json_response=True)
        async with manager.run():
            await manager.handle_request({**scope, _SCOPE_KEY: exchange}, receive, send)

    async def serve_streams(self, incoming: Any, outgoing: Any) -> None:
        """Answer `to_message`s from one anyio stream on another, until the first is closed."""
        await self._server.run(incoming, outgoing, self._server.create_initialization_options())


def _with_body(scope: Scope, receive: Receive, body: bytes) -> tuple[Scope, Receive]:
    # `Mcp-Param-*` repeats arguments, which the SDK does not see and so would call a mismatch.
    dropped = (b"content-length", b"mcp-param-")
    headers = [pair for pair in scope["headers"] if not pair[0].startswith(dropped)]
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_body() -> Message:
        return unread.pop() if unread else await receive()

    return {**scope, "headers": [*headers, (b"content-length", b"%d" % len(body))]}, receive_body


def to_message(exchange: Exchange) -> SessionMessage:
    """Raises `BadFrame`."""
    envelope = exchange.frame.envelope
    try:
        message = _MESSAGE.validate_python(envelope)
    except ValidationError:
        fix = 'send {"jsonrpc": "2.0", "id": ID, "method": NAME, "params": {...}}'
        error = RpcError(f"the message is not JSON-RPC; {fix}")
        raise BadFrame(error, envelope.get("id")) from None
    return SessionMessage(message, ServerMessageMetadata(request_context=exchange))


def from_message(sent: SessionMessage) -> tuple[Any, bytes]:
    """The id of the request that `sent` answers, if any, and its JSON."""
    message: Any = getattr(sent.message, "root", sent.message)
    text = message.model_dump_json(by_alias=True, exclude_none=_IS_V1, exclude_unset=not _IS_V1)
    return getattr(message, "id", None), text.encode()
