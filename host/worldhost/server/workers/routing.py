"""Which worker answers a request. The first of these rules that applies decides.

1. An agent's address goes to the worker that made its token.
2. A route of a transport without `any_worker` goes to the first worker, unless it has no
   lifespan and its path holds the id of a live episode.
3. A path with `/episodes/ID` in it goes to the worker that holds that episode.
4. A request with one of a transport's `key_parameters` goes to the worker that made the key.
5. `POST /episodes` goes to the least busy worker, or to the one with the episode that it continues.
6. Anything else, such as a new socket, is answered where it arrived.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.routing import BaseRoute, Match, Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from worldhost.errors import CapacityError, HostError
from worldhost.jsontext import parse_json
from worldhost.server.guard import refuse
from worldhost.server.site import Server
from worldhost.server.transport import Enabled, Transport
from worldhost.server.web import failure_response, route_path
from worldhost.server.workers.exchanges import HOPS, forward
from worldhost.server.workers.shared import DRAINING, READY
from worldhost.server.workers.worker_peers import WorkerPeers

# A body that names an episode to fork or resume is far shorter than this.
_LONGEST_CONTINUATION = 4096


def keeps_episodes_in_first_worker(each: Enabled) -> bool:
    """Whether its agents' addresses may share state with its parts in the first worker."""
    transport = each.transport
    has_other_parts = transport.routes or transport.server_routes or transport.lifespan
    return bool(transport.agent_app and has_other_parts and not transport.any_worker)


class WorkerRouter:
    """ASGI middleware that sends each request to its worker. It runs after the guard."""

    def __init__(self, app: Starlette, peers: WorkerPeers) -> None:
        self._app, self._peers = app, peers
        self._server: Server = app.state.server
        enabled: list[Enabled] = app.state.transports
        self._key_parameters = {name for each in enabled for name in each.transport.key_parameters}
        self._spreads_episodes = not any(map(keeps_episodes_in_first_worker, enabled))
        self._starts = {f"{site.prefix}/episodes" for site in self._server.sites.values()}

    def around(self, app: ASGIApp) -> ASGIApp:
        self._inner = app
        return self

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._inner(scope, receive, send)
            return
        if scope["type"] == "http":
            send = partial(self._send_moving_client_on, send)
        if scope.get("method") == "POST" and route_path(scope) in self._starts:
            await self._start_episode(scope, receive, send)
        else:
            await self._send_to(self._worker_for(scope), scope, receive, send)

    async def _send_moving_client_on(self, send: Send, message: Message) -> None:
        """A client that kept its connection to a draining worker could lose a request with it."""
        if self._peers.state.stage != READY and message["type"] == "http.response.start":
            message = {
                **message,
                "headers": [*message.get("headers", ()), (b"connection", b"close")],
            }
        await send(message)

    async def answer_forwarded(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request that another worker has sent here."""
        await (self._place if HOPS in scope else self._answer_here)(scope, receive, send)

    async def _answer_here(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["app"], scope["worldhost.server"] = self._app, self._server
        try:
            await self._peers.addresses.revive(_key_in(route_path(scope)))
        except (CapacityError, HostError) as error:
            await refuse(failure_response(error), scope, receive, send)
        else:
            await self._inner(scope, receive, send)

    async def _send_to(self, worker: int, scope: Scope, receive: Receive, send: Send) -> None:
        if worker == self._peers.number:
            await self._answer_here(scope, receive, send)
            return
        try:
            with self._peers.forwarding():
                await forward(self._peers.pool, worker, scope, receive, send)
        except HostError as error:
            await refuse(failure_response(error), scope, receive, send)

    def _worker_for(self, scope: Scope) -> int:
        path, peers = route_path(scope), self._peers
        key = _key_in(path)
        if path.startswith("/agent/"):
            return peers.owner(key)
        if self._server._first_workers_routes:
            transport = self._transport_in_first_worker(self._app.routes, scope)
            if transport is not None:
                return self._worker_for_undeclared(transport, path)
        if not key and scope["query_string"]:
            query = parse_qsl(scope["query_string"].decode("latin-1"))
            key = next((value for name, value in query if name in self._key_parameters), "")
        return peers.owner(key) if key else peers.number

    def _worker_for_undeclared(self, transport: Transport, path: str) -> int:
        # A route that takes an episode's id looks for it in `Server.episodes`, so it has to run
        # where the episode is. It cannot if it needs its lifespan, which runs only in the first.
        parts = path.split("/") if transport.lifespan is None else ()
        states = self._peers.states
        return next((state.number for part in parts for state in states if state.holds(part)), 0)

    def _transport_in_first_worker(
        self, routes: Sequence[BaseRoute], scope: Scope
    ) -> Transport | None:
        """The transport of the route that matches, if it stays in the first worker."""
        for route in routes:
            match, inside = route.matches(scope)
            if match == Match.FULL:
                transport: Transport | None = self._server._first_workers_routes.get(id(route))
                if transport is None and isinstance(route, Mount):
                    return self._transport_in_first_worker(route.routes, {**scope, **inside})
                return transport
        return None

    async def _start_episode(self, scope: Scope, receive: Receive, send: Send) -> None:
        unread = [await _start_of_body(receive)]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        holder = self._holder_of_continued(unread[0]) if self._spreads_episodes else 0
        if holder is not None:
            await self._send_to(holder, scope, receive_again, send)
        else:
            await self._place(scope, receive_again, send)

    async def _place(self, scope: Scope, receive: Receive, send: Send) -> None:
        hops = scope.get(HOPS, 0)
        with self._peers.placing(hops) as worker:
            scope[HOPS] = hops + 1
            await self._send_to(worker, scope, receive, send)

    def _holder_of_continued(self, message: Message) -> int | None:
        """There, a fork is a copy and not a replay, and a resume finds the earlier addresses."""
        body = message.get("body", b"")
        with suppress(ValueError):
            options = parse_json(body) if len(body) <= _LONGEST_CONTINUATION else None
            named = isinstance(options, dict) and (options.get("fork") or options.get("resume"))
            for state in self._peers.states if isinstance(named, str) else ():
                if state.holds(str(named)) and state.stage != DRAINING:
                    return state.number
        return None


def _key_in(path: str) -> str:
    """The token or the episode's id in `path`, or "" if it has neither."""
    if path.startswith("/agent/"):
        return path.split("/", 3)[2]
    # The last of them, since a world may be named "episodes".
    return path.rpartition("/episodes/")[2].partition("/")[0] if "/episodes/" in path else ""


async def _start_of_body(receive: Receive) -> Message:
    """The first messages of a request as one. It has the whole body, if that is short."""
    body = b""
    while True:
        message = await receive()
        body += message.get("body", b"")
        if not message.get("more_body") or len(body) > _LONGEST_CONTINUATION:
            return {**message, "body": body}
