"""uvicorn's WebSocket protocol, changed for clients that send too much or read nothing.

uvicorn has no public way to do these things, so this overrides its internal methods. That is why
`pyproject.toml` bounds its version. To raise the bound, compare each method here with the new
uvicorn's, and run the tests.
"""

from __future__ import annotations

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame


class WebSockets(WebSocketsSansIOProtocol):
    def data_received(self, data: bytes) -> None:
        # After a bad frame, the rest is read only to be thrown away.
        if self.conn.parser_exc is None:
            super().data_received(data)

    def handle_cont(self, event: Frame) -> None:
        # Empty fragments never reach the size limit, so they would pile up without end.
        if event.data or event.fin:
            super().handle_cont(event)

    def send_receive_event_to_app(self) -> None:
        """Stop reading only once frames queue up; uvicorn stops and starts for each one."""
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
