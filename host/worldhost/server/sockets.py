"""uvicorn's WebSocket protocol, changed for clients that send too much or read nothing.

It also reads and writes the usual frame, a short and whole text, without the general parser.

uvicorn has no public way to do these things, so this overrides its internal methods. That is why
`pyproject.toml` bounds its version. To raise the bound, compare each method here with the new
uvicorn's, and run the tests.
"""

from __future__ import annotations

import asyncio
from collections import deque
from contextlib import suppress
from struct import pack
from typing import Any

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame, apply_mask  # type: ignore[attr-defined]
from websockets.protocol import OPEN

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


class _Inbox:
    """The messages that wait for the app. It does what uvicorn needs of a queue, in fewer steps."""

    def __init__(self) -> None:
        self.messages: deque[Any] = deque()
        self.waiters: list[asyncio.Future[None]] = []

    def put_nowait(self, message: Any) -> None:
        self.messages.append(message)
        while self.waiters:
            waiter = self.waiters.pop()
            if not waiter.done():
                waiter.set_result(None)


class WebSockets(WebSocketsSansIOProtocol):
    # What the general parser still needs of its frame. If one read goes past a frame's end, this
    # stays below 0, and that parser reads all the rest.
    _missing_bytes = 0

    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        self.queue = self._inbox = _Inbox()  # type: ignore[assignment]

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
        """Pass `data` to the app if it is one text frame, and nothing else is under way."""
        if data[0] != _WHOLE_TEXT or end != len(data) or end > self.config.ws_max_size:
            return False
        # `frames` holds the pieces of a message that has not ended.
        if self.frames or self._inbox.messages or self.close_sent or self.conn.state is not OPEN:
            return False
        try:
            text = apply_mask(data[start:], data[start - _MASK_BYTES : start]).decode()
        except UnicodeDecodeError:
            return False
        self._inbox.put_nowait({"type": "websocket.receive", "text": text})
        return True

    async def receive(self) -> Any:
        inbox = self._inbox
        while not inbox.messages:
            waiter = self.loop.create_future()
            inbox.waiters.append(waiter)
            try:
                await waiter
            except asyncio.CancelledError:
                with suppress(ValueError):
                    inbox.waiters.remove(waiter)
                raise
        message = inbox.messages.popleft()
        if self.read_paused and not inbox.messages:
            self.read_paused = False
            self.transport.resume_reading()
        return message

    async def send(self, message: Any) -> None:
        text = message.get("text") if message["type"] == "websocket.send" else None
        is_open = self.conn.state is OPEN and not (self.close_sent or self.disconnected)
        if text is not None and message.get("bytes") is None and is_open and self.writable.is_set():
            self.transport.write(_text_frame(text.encode()))
        else:
            await super().send(message)

    def handle_cont(self, event: Frame) -> None:
        # Empty fragments never reach the size limit, so they would pile up without end.
        if event.data or event.fin:
            super().handle_cont(event)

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
