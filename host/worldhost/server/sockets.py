"""uvicorn's WebSocket protocol, changed for clients that send too much or read nothing."""

from __future__ import annotations

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame


class WebSockets(WebSocketsSansIOProtocol):
    def data_received(self, data: bytes) -> None:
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
        self.read_paused = True
        super().send_receive_event_to_app()
        self.read_paused = False

    def handle_parser_exception(self) -> None:
        """Read on after a bad frame: closing with it unread resets TCP, which loses the 1009."""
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
