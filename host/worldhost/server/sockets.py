"""uvicorn's WebSocket protocol, changed for clients that send too much or read nothing.

It also reads and writes the usual frame, a whole text, without the general parser.

uvicorn has no public way to do these things, so this overrides its internal methods. That is why
`pyproject.toml` bounds its version. To raise the bound, compare each method here with the new
uvicorn's, and run the tests.
"""

from __future__ import annotations

import asyncio
from struct import pack
from typing import Any

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame, apply_mask  # type: ignore[attr-defined]
from websockets.protocol import CONNECTING, OPEN
from websockets.server import ServerProtocol

from worldhost.server.handshake import acceptance
from worldhost.server.shortcut import SCOPE_KEY, Shortcut
from worldhost.server.site import SMALL_BYTES

# A frame's first byte: text, in one piece, with no extension. See section 5.2 of RFC 6455.
_WHOLE_TEXT = 0x81
# The second byte has this bit and the length, or else one of two marks that a longer one follows.
_MASKED = 0x80
_TWO_BYTES, _EIGHT_BYTES = 126, 127
_MASK_BYTES = 4


def _payload_span(data: bytes) -> tuple[int, int] | None:
    """Where the payload of the first frame starts and ends. None without a whole, masked header."""
    if len(data) < 2 or data[1] < _MASKED:
        return None
    length, start = data[1] - _MASKED, 2
    if length >= _TWO_BYTES:
        start = 4 if length == _TWO_BYTES else 10
        length = int.from_bytes(data[2:start])
    start += _MASK_BYTES
    return (start, start + length) if start <= len(data) else None


def _text_frame(payload: bytes) -> bytes:
    length = len(payload)
    if length < _TWO_BYTES:
        return pack("!BB", _WHOLE_TEXT, length) + payload
    if length < 2**16:
        return pack("!BBH", _WHOLE_TEXT, _TWO_BYTES, length) + payload
    return pack("!BBQ", _WHOLE_TEXT, _EIGHT_BYTES, length) + payload


class WebSockets(WebSocketsSansIOProtocol):
    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        # What the general parser still needs of its frame. If one read goes past a frame's end,
        # this stays below 0, and that parser reads all the rest.
        self._missing_bytes = 0
        self._shortcut = Shortcut(self._send_text)

    def begin(self, transport: asyncio.Transport, scope: Any, key: str) -> None:
        """Take over a connection, and start the app. The general parser never sees the request."""
        self.connections.add(self)
        self.transport, self.scheme = transport, scope["scheme"]
        self.server, self.client = scope["server"], scope["client"]
        self.scope, self.response, self.handshake_initiated = scope, acceptance(key), True
        self.conn.parser.close()
        # One that is made open expects frames, and no request before them.
        self.conn = ServerProtocol(state=OPEN, max_size=self.config.ws_max_size, logger=self.logger)
        self.conn.state = CONNECTING
        self.queue.put_nowait({"type": "websocket.connect"})
        task = self.loop.create_task(self.run_asgi())
        task.add_done_callback(self.on_task_complete)
        self.tasks.add(task)

    async def run_asgi(self) -> None:
        self.scope[SCOPE_KEY] = self._shortcut  # type: ignore[literal-required]
        try:
            await super().run_asgi()
        finally:
            # Both refer back to this object, which would then wait for the garbage collector.
            self._shortcut.take, self._shortcut.send = None, lambda _: None

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        # The parser is a generator that refers back to `conn`. Closed, both are freed at once.
        self.conn.parser.close()

    def data_received(self, data: bytes) -> None:
        # After a bad frame, the rest is read only to be thrown away.
        if self.conn.parser_exc is not None:
            return
        if self.handshake_initiated:
            if self._missing_bytes == 0 and (span := _payload_span(data)):
                if self._took_whole_text(data, *span):
                    return
                self._missing_bytes = span[1]
            self._missing_bytes -= len(data)
        super().data_received(data)

    def _took_whole_text(self, data: bytes, start: int, end: int) -> bool:
        """Pass `data` to the app if it is one text frame that the parser would accept."""
        if data[0] != _WHOLE_TEXT or end != len(data) or end > self.config.ws_max_size:
            return False
        # `frames` holds the pieces of a message that has not ended.
        if self.frames or self.close_sent:
            return False
        payload = apply_mask(data[start:], data[start - _MASK_BYTES : start])
        take = self._shortcut.take
        # No frame may pass one that waits in the queue, or add to replies that are not being read.
        may_take = end <= SMALL_BYTES and self.writable.is_set() and self.queue.empty()
        if take is not None and may_take and take(payload):
            return True
        if self.conn.state is not OPEN:
            return False
        self.curr_msg_data_type, self.frames = "text", [payload]
        self.send_receive_event_to_app()
        return True

    async def send(self, message: Any) -> None:
        text = message.get("text") if message["type"] == "websocket.send" else None
        is_open = self.conn.state is OPEN and not (self.close_sent or self.disconnected)
        if text is not None and message.get("bytes") is None and is_open and self.writable.is_set():
            self._send_text(text.encode())
        else:
            await super().send(message)

    def _send_text(self, payload: bytes) -> None:
        if not (self.close_sent or self.transport.is_closing()):
            self.transport.write(_text_frame(payload))

    def handle_cont(self, event: Frame) -> None:
        # Empty fragments never reach the size limit, so they would pile up without end.
        if event.data or event.fin:
            super().handle_cont(event)

    def send_receive_event_to_app(self) -> None:
        """Stop reading only once frames queue up; uvicorn stops and starts for each one."""
        # `receive` may hand this over before its caller wakes. No later frame may pass it then.
        self._shortcut.take = None
        if self.read_paused or not self.queue.empty():
            super().send_receive_event_to_app()
            return
        # uvicorn leaves the socket alone if it believes that reading is paused already.
        self.read_paused = True
        super().send_receive_event_to_app()
        self.read_paused = False

    def handle_parser_exception(self) -> None:
        """Send the close frame after a bad frame, but keep reading.

        Closing a socket with unread data resets the connection, and the client would never see the
        close code, such as 1009 for a frame that is too large.
        """
        if self.conn.parser_exc is None or not self.handshake_complete or self.close_sent:
            super().handle_parser_exception()
            return
        self.queue.put_nowait({"type": "websocket.disconnect", "code": 1006})
        self.transport.write(b"".join(self.conn.data_to_send()))
        if self.transport.can_write_eof():
            self.transport.write_eof()
        self.close_sent = self.disconnected = True
        # uvicorn leaves the socket open while this timer is set.
        self.close_timer = self.loop.call_later(self.close_timeout, self.transport.close)

    def handle_ping(self) -> None:
        if self.writable.is_set() or self.conn.close_sent is not None:
            super().handle_ping()
        else:
            # Pongs for a client that does not read would pile up in memory.
            self.conn.data_to_send()
