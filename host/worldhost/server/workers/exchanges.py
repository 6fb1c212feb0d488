"""The two things that cross a link: a client's request, and a call of a shared function.

A request crosses as its ASGI messages, so HTTP and WebSockets of any transport work alike.
"""

from __future__ import annotations

import asyncio
import pickle
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from worldhost.episodes.outcome import log
from worldhost.errors import WorldBug
from worldhost.server.workers.links import Link, LinkPool, WorkerLost

# The first frame of an exchange is a tuple that begins with one of these.
REQUEST, CALL = "request", "call"
# The last frame that answers a request. The frames before it are ASGI messages, which are dicts.
_ANSWERED, _CRASHED = "answered", "crashed"
# What a dying worker never read is sent again, for its replacement.
_TRIES = 3
_SERVICE_RESTART = 1012
_ABNORMAL_CLOSURE = 1006
# In the scope of a request for a new episode: how often it has been passed on.
HOPS = "worldhost.hops"
_SCOPE_KEYS = frozenset(
    {"type", "asgi", "http_version", "server", "client", "scheme", "method", "root_path", "path"}
    | {"raw_path", "query_string", "headers", "subprotocols", "extensions", HOPS}
)


async def forward(pool: LinkPool, worker: int, scope: Scope, receive: Receive, send: Send) -> None:
    """Have `worker` answer a request. Raises `WorkerLost` if either worker stops first."""
    first = await receive()
    opening = REQUEST, {key: scope[key] for key in _SCOPE_KEYS if key in scope}, first
    for _ in range(_TRIES):
        link = await pool.take(worker)
        forwarding, ending = _Forwarding(link, receive, send), None
        try:
            await link.send(opening)
            ending = await forwarding.run()
        except asyncio.CancelledError:
            # This worker is stopping. Without an answer of ours, uvicorn would send a bare 500.
            if forwarding.has_answered:
                raise
            raise WorkerLost from None
        finally:
            # After any other request, more of it might still be on its way.
            if ending and first["type"] == "http.request" and not first.get("more_body"):
                pool.give_back(worker, link)
            else:
                link.transport.close()
        if ending == _CRASHED:
            raise WorldBug(f"worker {worker} failed on this request; its error is logged above")
        if ending == _ANSWERED:
            return
        if forwarding.has_answered:
            if scope["type"] == "websocket":
                await forwarding.tell_client({"type": "websocket.close", "code": _SERVICE_RESTART})
            return
        if forwarding.has_sent_more or not link.was_left_unread:
            break
    raise WorkerLost


class _Forwarding:
    """Passes messages both ways between a client and a link."""

    def __init__(self, link: Link, receive: Receive, send: Send) -> None:
        self._link, self._receive, self._send = link, receive, send
        self.has_answered = self.has_sent_more = False

    async def run(self) -> str | None:
        """Returns the last frame, or None if the link closed before it."""
        reader = asyncio.create_task(self._pass_on_requests())
        try:
            while isinstance(frame := await self._link.receive(), dict):
                self.has_answered = True
                await self.tell_client(frame)
        finally:
            reader.cancel()
        return None if frame is None else str(frame)

    async def tell_client(self, message: Message) -> None:
        with suppress(OSError, RuntimeError):  # Both say that the client has gone.
            await self._send(message)

    async def _pass_on_requests(self) -> None:
        while True:
            message = await self._receive()
            self.has_sent_more = True
            await self._link.send(message)
            if message["type"].endswith(".disconnect"):
                return


async def answer_request(link: Link, app: ASGIApp, scope: Scope, first: Message) -> None:
    """The other side of `forward`."""
    unread, has_ended = [first], False
    disconnect: Message | None = None

    async def receive() -> Message:
        nonlocal disconnect
        if unread:
            return unread.pop()
        if disconnect is None:
            await link.wait_for_frame()
            # A task that outlives its request must not take a frame of the next one.
            message: Message | None = None if has_ended else await link.receive()
            if message is not None and not message["type"].endswith(".disconnect"):
                return message
            disconnect = message or {
                "type": f"{scope['type']}.disconnect",
                "code": _ABNORMAL_CLOSURE,
            }
        return disconnect

    async def send(message: Message) -> None:
        if scope["type"] == "websocket" and (disconnect is not None or link.is_closed):
            raise ConnectionError("the client has gone")
        if not has_ended:
            await link.send(dict(message))

    ending = _ANSWERED
    try:
        await app(scope, receive, send)
    except Exception:
        if disconnect is None:
            log.exception("a forwarded request failed")
            ending = _CRASHED
    has_ended = True
    await link.send(ending)


async def call(pool: LinkPool, worker: int, function: int, arguments: tuple[Any, ...]) -> Any:
    """Run a shared function in `worker`. Raises what it raises, or `WorkerLost`."""
    for _ in range(_TRIES):
        link = await pool.take(worker)
        try:
            await link.send((CALL, function, arguments))
            reply = await link.receive()
        except BaseException:
            link.transport.close()
            raise
        if reply is not None:
            pool.give_back(worker, link)
            result, error = pickle.loads(reply)
            if error is None:
                return result
            # Not by its constructor, whose arguments an exception does not keep.
            kind, error_arguments, attributes = error
            raised = kind.__new__(kind)
            raised.args, raised.__dict__ = error_arguments, attributes
            raise raised
        if not link.was_left_unread:
            break
    raise WorkerLost


async def answer_call(link: Link, run: Callable[[], Awaitable[Any]]) -> None:
    """The other side of `call`. It is cancelled if the caller is, which closes the link."""
    task = asyncio.current_task()
    link.on_close = task.cancel if task else None
    try:
        reply = pickle.dumps((await run(), None))
    except Exception as error:
        try:
            reply = pickle.dumps((None, (type(error), error.args, vars(error))))
        except Exception:
            reply = pickle.dumps((None, (WorldBug, (f"a worker raised {error!r}",), {})))
    link.on_close = None
    await link.send(reply)
