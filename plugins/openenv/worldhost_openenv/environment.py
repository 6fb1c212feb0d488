"""A session as OpenEnv sees it, and the sessions that `/mcp` hands out by id."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from typing import Any

from worldhost import OptionError
from worldhost.transport import Episode, Site, jsonable

_LONGEST_LABEL = 255
_REMEMBERED_DROPS = 10_000


class Environment:
    """It holds a slot, so making one can raise `CapacityError`."""

    def __init__(self, site: Site, *, attached: bool) -> None:
        self.session = site.open_session(attached=attached, on_close=self._on_close)
        # Each is told the reason, if the server ends the session.
        self.watchers: list[Callable[[str], object]] = []
        # OpenEnv counts a listing as a step, though it is no turn.
        self.listings = 0
        self.closes_on_detach = False
        self._label: str | None = None

    def _on_close(self, reason: str) -> None:
        for watcher in list(self.watchers):
            watcher(reason)

    async def reset(self, options: dict[str, Any]) -> Episode:
        label = options.pop("episode_id", None)
        if label is not None and (type(label) is not str or len(label) > _LONGEST_LABEL):
            raise OptionError(f"episode_id is a label; give text of up to {_LONGEST_LABEL} letters")
        episode = await self.session.reset(options, None if label is None else {"label": label})
        self._label = episode.header["metadata"].get("label") if label is None else jsonable(label)
        self.listings = 0
        return episode

    def state(self, episode: Episode) -> dict[str, Any]:
        """Run it with `session.run`."""
        state = episode.state() | {"step_count": episode.turn_count + self.listings}
        if self._label is not None:
            state |= {"episode_id": self._label, "worldhost_episode_id": episode.id}
        return state


class NamedSessions:
    """A socket that is lost frees its session's slot, but the id can be attached again."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._open: dict[str, Environment] = {}
        self._dropped: dict[str, None] = {}

    def create(self, session_id: str | None = None) -> tuple[str, Environment]:
        name = session_id or secrets.token_urlsafe(24)
        self._open[name] = environment = Environment(self._site, attached=False)
        environment.watchers.append(lambda _: self.drop(name))
        self._dropped.pop(name, None)
        return name, environment

    def find(self, session_id: Any) -> Environment | None:
        if not self.knows(session_id):
            return None
        return self._open.get(session_id) or self.create(session_id)[1]

    def knows(self, session_id: Any) -> bool:
        return type(session_id) is str and (session_id in self._open or session_id in self._dropped)

    def drop(self, session_id: str) -> None:
        if environment := self._open.pop(session_id, None):
            environment.session.close()
            self._dropped[session_id] = None
            if len(self._dropped) > _REMEMBERED_DROPS:
                del self._dropped[next(iter(self._dropped))]

    def close(self, session_id: str) -> bool:
        """Whether it closed now. With a socket attached, it closes when that leaves."""
        environment = self._open.get(session_id)
        if environment is not None and environment.session.attached:
            environment.closes_on_detach = True
            return False
        self.drop(session_id)
        self._dropped.pop(session_id, None)
        return True

    def detach(self, session_id: str, environment: Environment, *, cleanly: bool) -> None:
        environment.session.attached = False
        if self._open.get(session_id) is not environment:
            return
        if environment.closes_on_detach:
            self.close(session_id)
        elif not cleanly:
            self.drop(session_id)
