"""Agents' addresses, `/agent/<token>/<transport>`. A token reaches one episode's tools alone."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from starlette.routing import Mount
from starlette.types import ASGIApp, Receive, Scope, Send

from worldhost.server.further_agent import ACTOR, as_actor
from worldhost.server.guard import refuse
from worldhost.server.session import Session
from worldhost.server.web import error_response, route_path

REMEMBERED_ENDINGS = 10_000


class AgentRouter:
    """Sends a request under `/agent` to the transport that it names, with its token's session."""

    def __init__(self) -> None:
        # By world name, then by transport name.
        self.apps: dict[str, dict[str, ASGIApp]] = {}
        self._sessions: dict[str, Session] = {}
        # What each token adds to the scope of its requests.
        self._scopes: dict[str, Mapping[str, Any]] = {}
        # The tokens of the latest episodes to end, oldest first. They answer 410, not 404.
        self._ended: dict[str, None] = {}

    def mount(self) -> Mount:
        mount = Mount("/agent", self)
        # A world's own paths may hold an encoded newline, which Starlette's pattern stops at.
        mount.path_regex = re.compile(mount.path_regex.pattern, re.DOTALL)
        return mount

    def admit(
        self, session: Session, base_url: str, scope: Mapping[str, Any] | None = None
    ) -> dict[str, str]:
        """Give `session` one more token, and return its address on each transport.

        `scope` is JSON data that is added to the scope of each request with that token.
        """
        token = session._sessions.peers.new_key()
        self.attach(token, session, scope or {})
        offered = self.apps[session.launcher.world.name]
        return {f"{name}_url": f"{base_url}/agent/{token}/{name}" for name in offered}

    def attach(self, token: str, session: Session, scope: Mapping[str, Any]) -> None:
        """Make `token` reach `session`, until its present episode goes."""
        peers = session._sessions.peers

        def on_drop() -> None:
            self.end(token)
            peers.note_address(token, None)

        self._sessions[token], self._scopes[token] = session, scope
        session._on_drop.append(on_drop)
        peers.note_address(token, {"session": session, "scope": scope})

    def end(self, token: str) -> None:
        self._sessions.pop(token, None)
        self._scopes.pop(token, None)
        self._ended[token] = None
        if len(self._ended) > REMEMBERED_ENDINGS:
            del self._ended[next(iter(self._ended))]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The added slashes make a path that is too short give an empty token or name.
        _, token, name, *_ = f"{route_path(scope)}//".split("/", 3)
        session = self._sessions.get(token)
        app = None if session is None else self.apps[session.launcher.world.name].get(name)
        if session is not None and app is not None:
            session.touch()
            root_path = f"{scope.get('root_path', '')}/{token}/{name}"
            session = as_actor(session, self._scopes[token].get(ACTOR))
            inside = {**self._scopes[token], "root_path": root_path, "worldhost.session": session}
            await app({**scope, **inside}, receive, send)
        elif token in self._ended:
            message = (
                "this episode was closed; if it was recorded, its harness can get a new address "
                'with POST /episodes {"resume": ID}'
            )
            await refuse(error_response(410, "no_episode", message), scope, receive, send)
        else:
            message = "no episode is at this address; POST /episodes gives one"
            await refuse(error_response(404, "not_found", message), scope, receive, send)
