"""A scripted server of the thread protocol, for replies that a real one seldom gives."""

import contextlib
import json
import threading
from typing import NamedTuple

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve, unix_serve

HANG, HANG_UP = object(), object()


class Error(NamedTuple):
    message: str
    code: int = -32600


class Frames(list):
    """Sent as they are, in place of a reply."""


class Imitation:
    """Each of `answers`, by method, is a reply or a function of the params that returns one."""

    def __init__(self, answers, socket_path=None):
        self.answers = {"initialize": {"userAgent": "worldhost/0.169.0"}} | answers
        self.requests = []
        if socket_path:
            self._server, self.url = unix_serve(self._talk, socket_path), f"unix://{socket_path}"
        else:
            self._server = serve(self._talk, "127.0.0.1", 0)
            self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    @property
    def methods(self):
        return [request["method"] for request in self.requests]

    def _talk(self, socket):
        with contextlib.suppress(ConnectionClosed):
            for request in map(json.loads, socket):
                if "id" in request:
                    self.requests.append(request)
                    self._answer(socket, request)

    def _answer(self, socket, request):
        method, number = request["method"], request["id"]
        answer = self.answers.get(method, Error(f"Invalid request: unknown variant `{method}`"))
        answer = answer(request["params"]) if callable(answer) else answer
        # As Codex does, put a notification and a request with the same id before the reply.
        socket.send('{"method": "thread/status/changed", "params": {}}')
        socket.send(json.dumps({"id": number, "method": "item/tool/call", "params": {}}))
        if answer is HANG_UP:
            socket.close()
        elif isinstance(answer, Frames):
            for frame in answer:
                socket.send(frame)
        elif isinstance(answer, Error):
            socket.send(json.dumps({"id": number, "error": answer._asdict()}))
        elif answer is not HANG:
            socket.send(json.dumps({"id": number, "result": answer}))
