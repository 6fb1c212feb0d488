"""Requests over a WebSocket, all within one deadline."""

from __future__ import annotations

import json
import logging
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync import client

from worldhost import __version__
from worldhost.jsonrpc import RpcError
from worldhost_threads.client.address import Address
from worldhost_threads.client.failure import Failure
from worldhost_threads.client.loose import as_dict, as_list, as_text
from worldhost_threads.rpc import Json

_FIXES = {
    401: "pass its token with --token",
    404: "give the address of a server that has the threads transport on",
}
# Each failure is raised, so the library's own tracebacks would only repeat it.
_QUIET = logging.Logger("worldhost.threads.client")
_QUIET.addHandler(logging.NullHandler())


class Connection:
    """`extra_methods` is what the server offers beyond Codex's protocol."""

    def __init__(self, websocket: client.ClientConnection, deadline: float) -> None:
        self._websocket = websocket
        self._deadline = deadline
        self._sent = 0
        me = {"name": "worldhost", "version": __version__}
        self.extra_methods = as_list(self.ask("initialize", {"clientInfo": me}).get("extraMethods"))
        websocket.send('{"method": "initialized"}')

    def ask(self, method: str, params: Json) -> Json:
        self._sent += 1
        self._websocket.send(json.dumps({"id": self._sent, "method": method, "params": params}))
        while True:
            frame = self._receive(method)
            # Notifications and the server's own requests have a method, and ids of their own.
            if "method" in frame or frame.get("id") not in (self._sent, None):
                continue
            if (error := frame.get("error")) is not None:
                message = as_text(as_dict(error).get("message")) or as_text(error)
                raise RpcError(message or f"{method} was refused", as_dict(error).get("code"))
            if frame.get("id") is not None:
                return as_dict(frame.get("result"))

    def _receive(self, method: str) -> Json:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        try:
            frame = json.loads(self._websocket.recv(left))
        except (ValueError, RecursionError):
            frame = None
        if not isinstance(frame, dict):
            raise Failure(
                "bad-reply", f"the answer to {method} is not a JSON object; check --server"
            )
        return frame


def _open(stack: ExitStack, address: Address, token: str | None, seconds: float) -> Any:
    options: dict[str, Any] = {
        "additional_headers": {"Authorization": f"Bearer {token}"} if token else None,
        "open_timeout": seconds,
        "close_timeout": 0.2,
        "ping_interval": None,
        "compression": None,
        "max_size": None,
        "proxy": None,
        "logger": _QUIET,
    }
    for url in address.urls:
        try:
            if address.socket_path is None:
                return stack.enter_context(client.connect(url, **options))
            return stack.enter_context(client.unix_connect(address.socket_path, url, **options))
        except InvalidStatus as refusal:
            if (status := refusal.response.status_code) != 404:
                break
    fix = _FIXES.get(status, "check --server")
    raise Failure("transport", f"{address.shown} answered HTTP {status}; {fix}")


@contextmanager
def connect(address: Address, token: str | None, seconds: float) -> Iterator[Connection]:
    deadline = time.monotonic() + seconds
    try:
        with ExitStack() as stack:
            yield Connection(_open(stack, address, token, seconds), deadline)
    except TimeoutError:
        raise
    except (ConnectionRefusedError, FileNotFoundError):
        message = f"nothing listens at {address.shown}; start the server, or check --server"
        raise Failure("door-closed", message) from None
    except socket.gaierror:
        raise Failure("transport", f"{address.shown} has an unknown host; check --server") from None
    except (OSError, WebSocketException) as error:
        raise Failure("transport", f"the connection to {address.shown} failed: {error}") from error
