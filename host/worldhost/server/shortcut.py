"""`Shortcut`: answering a WebSocket's usual frame without waking a task."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

SCOPE_KEY = "worldhost.shortcut"


class Shortcut:
    """A quicker way than ASGI's to get and answer the small text frames of one socket.

    Set `take` before each `receive`, and clear it afterwards. Until a message is ready for
    `receive`, it is offered frames of up to 16 KiB, as bytes that may not be UTF-8. It must neither
    block nor raise. If it returns False, the frame goes to `receive`, as frames also do while the
    client is behind with its reading. `send` writes UTF-8 as a text frame, if the socket is open.
    """

    __slots__ = ("send", "take")

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self.send = send
        self.take: Callable[[bytes], bool] | None = None

    @staticmethod
    def of(scope: Mapping[str, Any]) -> Shortcut | None:
        """A socket's shortcut. It has none in another ASGI server, or if a worker passed it on."""
        return scope.get(SCOPE_KEY)
