"""Agents' addresses for episodes that this process holds, such as a rollout's or a test's.

One loopback server in each process answers for all of them. It has no route but those addresses.
"""

from __future__ import annotations

import asyncio
import functools
import os
import secrets
import socket
import sys
import threading
from collections.abc import Awaitable, Callable
from typing import Any, Self, TypeVar

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from worldhost.episodes.episode import Episode
from worldhost.episodes.header import describe
from worldhost.episodes.journal import MemoryJournal
from worldhost.episodes.outcome import TurnOutcome
from worldhost.errors import NoEpisode, OptionError
from worldhost.instance.instance import Instance
from worldhost.instance.world import World
from worldhost.limits import Limits
from worldhost.names import SAY
from worldhost.plugins.config import Config
from worldhost.plugins.contexts import new_context
from worldhost.plugins.discovery import find_plugin
from worldhost.server.further_agent import as_actor, let_in
from worldhost.server.guard import RequestGuard, refuse
from worldhost.server.heads import BoundedHttp
from worldhost.server.session import Session
from worldhost.server.sessions import Sessions
from worldhost.server.site import Server, Site
from worldhost.server.web import error_response

T = TypeVar("T")
_Say = Callable[..., Awaitable[TurnOutcome]]
_BACKLOG = 4096
_CLOSED = "this episode was closed"


class ServedEpisode:
    """Lets agents reach an episode or an instance of this process, on loopback. Close it.

    Each of their calls runs on a worker thread as `call(tool, arguments, **keywords)`, which is
    `episode.call` by default and takes the same keywords. An instance is wrapped in an unrecorded
    `episode`, in which a scenario's user follows its script; with no script, that raises
    `OptionError`. Closing ends the addresses, and leaves the episode or the instance open.

    A message for the user is awaited as `say(message, run=...)`, and so holds no thread. That is
    `episode.say` by default, unless `call` is given, which then gets the messages too.
    """

    def __init__(
        self,
        held: Episode | Instance,
        call: Callable[..., TurnOutcome] | None = None,
        say: _Say | None = None,
    ) -> None:
        instance = held if isinstance(held, Instance) else held.instance
        self._site = _site_of(instance.world, instance.limits)
        self.episode = _episode_around(held, self._site) if isinstance(held, Instance) else held
        if call is None:
            call, say = self.episode.call, say or self.episode.say
        self._session = _HeldSession(self._site, self.episode, call, say)
        # By further agent, with None for the episode's own.
        self._tokens: dict[str | None, str] = {}

    def url(self, transport: str, actor: str | None = None) -> str:
        """Its address on a transport such as `mcp` or `http`. The first one starts the server.

        With `actor`, it is the address of that further agent. Raises `OptionError` if the world
        offers nothing there or refuses the actor, and `NoEpisode` once it is closed.
        """
        if self._session.closed:
            raise NoEpisode(_CLOSED)
        app = _agent_app(self._site, transport)
        if app is None:
            raise OptionError(
                f"world '{self._site.world.name}' offers agents nothing over {transport}, so it "
                f"has no {transport}_url; use another address, such as mcp_url"
            )
        if actor is not None and actor not in self._tokens:
            self.episode._aside(lambda episode: let_in(episode, actor))
        token = self._tokens.setdefault(actor, secrets.token_urlsafe(24))
        _listener.addresses.setdefault(token, {})[transport] = app, as_actor(self._session, actor)
        return f"{_listener.start()}/agent/{token}/{transport}"

    def close(self) -> None:
        """Refuse any further call, and wait for the one that is running."""
        for token in list(self._tokens.values()):
            _listener.addresses.pop(token, None)
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _episode_around(instance: Instance, site: Site) -> Episode:
    header, context = describe(instance, instance.world.name, None), new_context(instance.world)
    episode = site.launcher._episode(instance, header, MemoryJournal(), context)
    if "user" in header:
        from worldhost.episodes.conversation import ConversationEpisode

        assert isinstance(episode, ConversationEpisode)
        episode._choose_player(None, None)
        episode.wait_for_user()
    return episode


class _HeldSession(Session):
    """The episode's holder takes its turns, sets its time limits and closes it."""

    def __init__(
        self, site: Site, episode: Episode, call: Callable[..., TurnOutcome], say: _Say | None
    ) -> None:
        super().__init__(_listener.sessions, site.launcher, attached=True, ttl=0, on_close=None)
        self.episode = episode
        self._call = call
        self._say = say if "user" in episode.header else None
        self._working = threading.Lock()
        self._one_at_a_time = asyncio.Lock()
        # The loop keeps only weak references to tasks.
        self._tasks: set[asyncio.Task[Any]] = set()

    def call(self, tool: Any, arguments: Any, **keywords: Any) -> asyncio.Future[TurnOutcome]:
        is_message = tool == SAY and type(arguments) is dict and arguments.keys() == {"message"}
        # A further agent has no `say`, and a call that its transport refused never runs.
        is_plain = keywords.get("actor") is None and keywords.get("refusal") is None
        if self._say is not None and is_message and is_plain:
            return self._in_order(functools.partial(self._tell, self._say, arguments["message"]))
        return self._add(lambda: self._call(tool, arguments, **keywords))

    def run(self, work: Callable[[Episode], T]) -> asyncio.Future[T]:
        return self._add(lambda: self._current()._aside(work))

    def _add(self, work: Callable[[], T]) -> asyncio.Future[T]:
        def unless_closed() -> T:
            with self._working:
                if self.closed:
                    raise NoEpisode(_CLOSED)
                return work()

        start = functools.partial(self._queue.add, unless_closed, no_deadline=True)
        return start() if self._say is None else self._in_order(start)

    async def _tell(self, say: _Say, message: Any) -> TurnOutcome:
        with self._working:
            if self.closed:
                raise NoEpisode(_CLOSED)
            return await say(message, run=functools.partial(self._queue.add, no_deadline=True))

    def _in_order(self, start: Callable[[], Awaitable[T]]) -> asyncio.Future[T]:
        """Start once the earlier requests have ended, and go on even if the caller leaves."""

        async def wait_and_start() -> T:
            async with self._one_at_a_time:
                return await start()

        task = asyncio.ensure_future(wait_and_start())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return asyncio.shield(task)

    def close(self, reason: str | None = None) -> None:
        self.closed = True
        self._sessions.open.discard(self)
        with self._working:
            pass


@functools.lru_cache(maxsize=16)
def _site_of(world: World, limits: Limits) -> Site:
    # Not the user's config: its `[server]` table is about `worldhost serve`.
    return Server([(world.name, world)], Config(limits=limits)).sites[world.name]


@functools.lru_cache(maxsize=32)
def _agent_app(site: Site, name: str) -> ASGIApp | None:
    transport = find_plugin("transports", name).load()
    app = transport.agent_app(site, transport.options()) if transport.agent_app else None
    return None if app is None else RequestGuard(app, site.server, ())


class _Listener:
    """The server. Once started, it runs on a daemon thread until the process ends."""

    def __init__(self) -> None:
        # By token, then by transport.
        self.addresses: dict[str, dict[str, tuple[ASGIApp, Session]]] = {}
        self.sessions = Sessions(sys.maxsize, idle_timeout=0, call_seconds=0)
        self._starting = threading.Lock()
        self._url = ""

    def start(self) -> str:
        """Its address. Requests wait in the socket until the thread is ready."""
        with self._starting:
            if not self._url:
                bound = socket.create_server(("127.0.0.1", 0), backlog=_BACKLOG)
                threading.Thread(target=self._serve, args=(bound,), daemon=True).start()
                self._url = f"http://127.0.0.1:{bound.getsockname()[1]}"
            return self._url

    def _serve(self, bound: socket.socket) -> None:
        config = uvicorn.Config(
            self._route,
            interface="asgi3",
            http=BoundedHttp,
            ws="none",
            lifespan="off",
            backlog=_BACKLOG,
            timeout_keep_alive=75,
            log_level="warning",
            log_config=None,
            access_log=False,
            server_header=False,
        )
        uvicorn.Server(config).run([bound])

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The added slashes make a path that is too short give empty parts.
        _, first, token, name, *_ = f"{scope['path']}///".split("/", 4)
        found = self.addresses.get(token, {}).get(name) if first == "agent" else None
        if found is None:
            message = "no episode is at this address; it may have ended"
            await refuse(error_response(404, "not_found", message), scope, receive, send)
            return
        app, session = found
        inside = {"root_path": f"/agent/{token}/{name}", "worldhost.session": session}
        await app({**scope, **inside}, receive, send)


def _start_afresh() -> None:
    """A forked child has none of its parent's threads, so it needs a server of its own."""
    global _listener
    _listener = _Listener()
    _agent_app.cache_clear()
    _site_of.cache_clear()


_listener = _Listener()
os.register_at_fork(after_in_child=_start_afresh)
