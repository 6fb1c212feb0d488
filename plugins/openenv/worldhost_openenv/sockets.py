"""The life of a `/ws` socket, on bare ASGI. Its calls are the server's hot path."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.parse import parse_qs

from starlette.types import Message, Receive, Scope, Send

from worldhost import CapacityError, NoEpisode
from worldhost.transport import Outcome, Shortcut, Site
from worldhost_openenv import replies
from worldhost_openenv.environment import Environment, NamedSessions, NoSession
from worldhost_openenv.frames import answer, read_call
from worldhost_openenv.rpc import Rpc

_NORMAL, _GOING_AWAY = 1000, 1001
_REASON_BYTES = 123
_LINGER_SECONDS = 10
# Refused sockets wait on the few file descriptors that a full server keeps spare.
_MOST_LINGERING = 32
_SLOW_SECONDS = 0.25
# Enough to see past a `close` frame to the disconnect.
_MOST_READ_AHEAD = 2


async def _say(send: Send, message: Message) -> bool:
    try:
        await send(message)
    except (OSError, RuntimeError):  # The two ways in which ASGI servers say that it has closed.
        return False
    return True


def _text(reply: bytes) -> Message:
    return {"type": "websocket.send", "text": reply.decode()}


def _close(code: int, reason: str = "") -> Message:
    reason = reason.encode()[:_REASON_BYTES].decode(errors="ignore")
    return {"type": "websocket.close", "code": code, "reason": reason}


class Sockets:
    """The ASGI app at `/ws`."""

    def __init__(self, site: Site, sessions: NamedSessions, rpc: Rpc) -> None:
        self._site = site
        self._sessions = sessions
        self._rpc = rpc
        self._lingering = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await receive()
        if not await _say(send, {"type": "websocket.accept"}):
            return
        query = parse_qs(scope["query_string"].decode("latin-1"))
        try:
            environment, leave = self._attach(query.get("session_id", [""])[0])
        except (CapacityError, NoSession) as error:
            await self._refuse(error, receive, send)
        else:
            connection = _Connection(environment, self._rpc, leave, receive, send)
            # In a task of its own, waking it does not pass down through every ASGI layer.
            await asyncio.create_task(connection.serve(Shortcut.of(scope)))

    def _attach(self, session_id: str) -> tuple[Environment, Callable[[bool], None]]:
        if not session_id:
            own = Environment(self._site, attached=True)
            return own, lambda _: own.session.close()
        named = self._sessions.attach(session_id)
        return named, partial(self._sessions.detach, session_id, named)

    async def _refuse(self, error: Exception, receive: Receive, send: Send) -> None:
        await _say(send, _text(replies.failure(error)))
        # OpenEnv's clients send before they read, and lose the error if the socket has closed.
        if self._lingering < _MOST_LINGERING:
            self._lingering += 1
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(receive(), _LINGER_SECONDS)
            finally:
                self._lingering -= 1
        code = "SESSION_ERROR" if isinstance(error, NoSession) else "CAPACITY_REACHED"
        await _say(send, _close(_NORMAL, f"{code}: {error}"))


class _Connection:
    """`leave(cleanly)` gives the session up."""

    def __init__(
        self,
        environment: Environment,
        rpc: Rpc,
        leave: Callable[[bool], None],
        receive: Receive,
        send: Send,
    ) -> None:
        self._environment = environment
        self._rpc = rpc
        self._limits = rpc.server.config.limits
        self._leave: Callable[[bool], None] | None = leave
        self._receive = receive
        self._send = send
        self._answering = False
        # The running call that came by the shortcut, and its tool.
        self._quick_call: asyncio.Future[Outcome] | None = None
        self._quick_tool = ""
        self._shortcut = Shortcut(lambda _: None)
        self._read_ahead: deque[Message] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._reader: asyncio.Task[None] | None = None
        self._farewell: asyncio.Task[None] | None = None
        environment.watchers.append(self._on_session_end)

    async def serve(self, shortcut: Shortcut | None) -> None:
        ahead, send, loop = self._read_ahead, self._send, asyncio.get_running_loop()
        self._shortcut = shortcut or self._shortcut
        try:
            while True:
                message = ahead.popleft() if ahead else await self._receive_or_take_calls()
                if message["type"] != "websocket.receive":
                    self._depart(message.get("code") == _NORMAL)
                    return
                if self._timer is None:
                    self._timer = loop.call_later(_SLOW_SECONDS, self._watch_if_answering)
                self._answering = True
                if self._quick_call is not None:
                    # Replies go out in the order of their frames.
                    await asyncio.wait([self._quick_call])
                    if self._leave is None:
                        # The client has gone, and the session may be another socket's by now.
                        return
                reply = await answer(message.get("text"), self._environment, self._rpc)
                self._answering = False
                if self._reader is not None:
                    self._reader.cancel()
                    self._reader = None
                if reply is None:
                    self._depart(True)
                    await _say(send, _close(_NORMAL))
                    return
                if self._leave is None or not await _say(send, _text(reply)):
                    return
        finally:
            self._depart(False)
            for pending in (self._timer, self._reader):
                if pending is not None:
                    pending.cancel()
            if self._farewell is not None:
                await self._farewell

    async def _receive_or_take_calls(self) -> Message:
        """The next message that is not a plain call. Those are answered meanwhile, with no task."""
        self._shortcut.take = self._take_call
        try:
            return await self._receive()
        finally:
            self._shortcut.take = None

    def _take_call(self, text: bytes) -> bool:
        if self._quick_call is not None or (call := read_call(text, self._limits)) is None:
            return False
        session = self._environment.session
        # A call that waits behind a person's turn starts no job, which would otherwise do this.
        session.touch()
        try:
            self._quick_call = session.call(*call)
        except NoEpisode:
            return False
        self._quick_tool = call[0]
        self._quick_call.add_done_callback(self._reply_to_call)
        return True

    def _reply_to_call(self, call: asyncio.Future[Outcome]) -> None:
        self._quick_call = None
        if call.cancelled():
            return
        try:
            reply = replies.call(self._quick_tool, call.result())
        except Exception as error:
            reply = replies.failure(error)
        if self._leave is not None:
            self._shortcut.send(reply)

    def _depart(self, cleanly: bool) -> None:
        leave, self._leave = self._leave, None
        if leave is not None:
            self._environment.watchers.remove(self._on_session_end)
            leave(cleanly)

    def _watch_if_answering(self) -> None:
        """A client that leaves during a slow call frees its slot now, not at the deadline."""
        self._timer = None
        if self._answering:
            self._reader = asyncio.create_task(self._watch_for_disconnect())

    async def _watch_for_disconnect(self) -> None:
        while len(self._read_ahead) < _MOST_READ_AHEAD:
            message = await self._receive()
            self._read_ahead.append(message)
            if message["type"] != "websocket.receive":
                self._depart(message.get("code") == _NORMAL)
                return

    def _on_session_end(self, reason: str) -> None:
        self._depart(False)
        self._farewell = asyncio.create_task(self._say_farewell(reason))

    async def _say_farewell(self, reason: str) -> None:
        described = {"code": "no_episode", "message": reason, "details": None}
        frame = replies.error("SESSION_ERROR", reason, worldhost_error=described)
        await _say(self._send, _text(frame))
        await _say(self._send, _close(_GOING_AWAY, reason))
