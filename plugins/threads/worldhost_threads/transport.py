"""The `threads` transport: the thread protocol on the WebSocket `/threads`."""

from __future__ import annotations

import contextlib
from typing import Any

from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from worldhost import hookimpl
from worldhost.transport import Server, Transport, dump_json, jsonable
from worldhost_threads.protocol.conversation import Conversation
from worldhost_threads.protocol.live import LiveThreads


def _encode(reply: Any) -> str:
    try:
        return dump_json(reply).decode()
    except ValueError:
        return dump_json(jsonable(reply)).decode()


def _routes(server: Server, _: Any) -> list[WebSocketRoute]:
    threads = LiveThreads(server)

    async def converse(socket: WebSocket) -> None:
        await socket.accept()
        conversation = Conversation(server, threads)
        with contextlib.suppress(WebSocketDisconnect):
            while (message := await socket.receive())["type"] == "websocket.receive":
                frame = message.get("text") or message.get("bytes") or ""
                if (reply := await conversation.reply(frame)) is not None:
                    await socket.send_text(_encode(reply))

    return [WebSocketRoute("/threads", converse)]


def _banner(server: Server, _: Any) -> str:
    return f"  threads     ws{server.url.removeprefix('http')}/threads"


@hookimpl
def worldhost_transport() -> Transport:
    return Transport(server_routes=_routes, banner=_banner, any_worker=True)
