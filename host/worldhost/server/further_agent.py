"""A session as a further agent's address gives it to a transport."""

from __future__ import annotations

import asyncio
from typing import Any, cast

from worldhost.episodes.episode import Episode
from worldhost.episodes.outcome import TurnOutcome
from worldhost.server.session import Session

# The key under which the scope of a request holds the actor of its address.
ACTOR = "worldhost.actor"


class _FurtherAgent:
    """The session, with its tools and calls those of `actor`. A transport need not know of it."""

    def __init__(self, session: Session, actor: str) -> None:
        self._session = session
        self.actor = actor

    def tools(self) -> list[dict[str, Any]]:
        return self._session._current().tools(self.actor)

    def call(
        self, tool: Any, arguments: Any, *, actor: str | None = None, **keywords: Any
    ) -> asyncio.Future[TurnOutcome]:
        return self._session.call(tool, arguments, actor=actor or self.actor, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)


def let_in(episode: Episode, actor: str) -> None:
    """Record that `actor` is a further agent. Raises `OptionError` if the world refuses it."""
    episode.instance.check_actor(actor)
    episode.note(further_agent=actor)


def as_actor(session: Session, actor: str | None) -> Session:
    """`session` for the further agent `actor`. With None, it is the session itself."""
    return session if actor is None else cast(Session, _FurtherAgent(session, actor))
