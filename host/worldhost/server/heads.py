"""uvicorn's HTTP protocol, with bounds on a request's head, which it would read without end.

Like `sockets.py`, it overrides methods that uvicorn does not promise to keep.
"""

from __future__ import annotations

import asyncio
import math
import time

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from worldhost.server.handshake import socket_scope, usual_key
from worldhost.server.sockets import WebSockets
from worldhost.server.web import error_response

_HEAD_BYTES = 128 * 1024
# uvicorn reads on after each response, so requests that do not wait for theirs would pile up.
_MOST_PIPELINED = 1024
_LINGER_SECONDS = 5
# Each chunk of a body costs a callback, however small it is.
_MOST_CHUNKS_AT_ONCE = 1000
# A server that is short of files may close a connection that has had no request for this long
# since it opened, or since its last answer. httpx stops reusing a connection after five seconds.
_FIRST_REQUEST_SECONDS, _NEXT_REQUEST_SECONDS = 2.0, 6.0


class BoundedHttp(HttpToolsProtocol):
    # The bytes received since the parser last gave a whole head or a piece of a body.
    _unfinished = 0
    _is_refused = False
    _chunks_in_read = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._request_due_at = time.monotonic() + _FIRST_REQUEST_SECONDS
        super().connection_made(transport)

    def on_response_complete(self) -> None:
        self._request_due_at = time.monotonic() + _NEXT_REQUEST_SECONDS
        super().on_response_complete()

    @property
    def idle_at(self) -> float:
        """When it counts as idle, by `time.monotonic`. Infinite while it answers or closes."""
        is_answering = self.cycle is not None and not self.cycle.response_complete
        return math.inf if is_answering or self.transport.is_closing() else self._request_due_at

    def data_received(self, data: bytes) -> None:
        if not self._is_refused:
            self._unfinished += len(data)
            self._chunks_in_read = 0
            super().data_received(data)
            if self._chunks_in_read > _MOST_CHUNKS_AT_ONCE and not self.flow.read_paused:
                # The loop would read from this client many times before it turned to another.
                self.flow.pause_reading()
                self.loop.call_soon(self.flow.resume_reading)
            if self._unfinished > _HEAD_BYTES and not self._is_refused:
                self._refuse()

    def on_headers_complete(self) -> None:
        # One read may hold a body too, so only the parsed head can say how large it is.
        if self._unfinished > _HEAD_BYTES and self._head_size() > _HEAD_BYTES:
            raise ValueError("the head is too large")
        self._unfinished = 0
        if len(self.pipeline) >= _MOST_PIPELINED:
            raise ValueError("too many requests are waiting")
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unfinished = 0
        self._chunks_in_read += 1
        super().on_body(body)

    def handle_websocket_upgrade(self) -> None:
        key = usual_key(self.scope, self.url)
        if key is None:
            super().handle_websocket_upgrade()
            return
        self.connections.discard(self)
        socket = WebSockets(self.config, self.server_state, self.app_state, self.loop)
        self.transport.set_protocol(socket)
        socket.begin(self.transport, socket_scope(self.scope, self.url), key)
        # It refers back to this object, which would then wait for the garbage collector.
        del self.parser

    def _head_size(self) -> int:
        return len(self.url) + sum(len(name) + len(value) + 4 for name, value in self.headers)

    def send_400_response(self, msg: str) -> None:
        """uvicorn calls this when the parser fails, as it does if a method above raises."""
        if self._unfinished > _HEAD_BYTES and self.headers and self._head_size() > _HEAD_BYTES:
            self._refuse()
        else:
            super().send_400_response(msg)

    def _refuse(self) -> None:
        """Answer 431, and discard what follows: closing with unread data would lose the answer."""
        self._is_refused = True
        if self.cycle is not None and not self.cycle.response_complete:
            self.transport.close()
            return
        message = f"the address and headers are larger than {_HEAD_BYTES} bytes; send less"
        response = error_response(431, "too_large", message)
        lines = [b"HTTP/1.1 431 Request Header Fields Too Large", b"connection: close"]
        lines += [b": ".join(pair) for pair in response.raw_headers]
        self.transport.write(b"\r\n".join([*lines, b"", bytes(response.body)]))
        if self.transport.can_write_eof():
            self.transport.write_eof()
        self.loop.call_later(_LINGER_SECONDS, self.transport.close)
