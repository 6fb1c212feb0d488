"""A session as OpenEnv sees it, and the sessions that `/mcp` hands out by id."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from worldhost import OptionError
from worldhost.transport import Episode, Site, dump_json, jsonable

_LONGEST_LABEL = 255
_REMEMBERED_ENDINGS = 10_000
_UNKNOWN = "unknown session_id; get one from openenv/session/create on /mcp"


class NoSession(Exception):
    """A session id that cannot be used."""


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
        self._was_reset = False

    def _on_close(self, reason: str) -> None:
        for watcher in list(self.watchers):
            watcher(reason)

    async def reset(self, options: dict[str, Any]) -> Episode:
        label = options.pop("episode_id", None)
        if label is not None and (type(label) is not str or len(label) > _LONGEST_LABEL):
            raise OptionError(f"episode_id is a label; give text of up to {_LONGEST_LABEL} letters")
        episode = await self.session.reset(options, None if label is None else {"label": label})
        self._label = episode.header["metadata"].get("label") if label is None else jsonable(label)
        self.listings, self._was_reset = 0, True
        return episode

    async def state(self) -> bytes:
        """As JSON. Before a reset it has no `state` member, so no grader reads it as no change."""
        if not self._was_reset:
            return dump_json({"episode_id": None, "step_count": self.listings, "call_count": 0})
        return await self.session.run(self._state_of)

    def _state_of(self, episode: Episode) -> bytes:
        state = episode.state() | {"step_count": episode.turn_count + self.listings}
        if self._label is not None:
            state |= {"episode_id": self._label, "worldhost_episode_id": episode.id}
        return dump_json(state)


class NamedSessions:
    """One whose socket is lost, or that idles out, frees its slot; a new socket revives its id."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._open: dict[str, Environment] = {}
        # Why each one ended.
        self._ended: dict[str, str] = {}

    def create(self, session_id: str | None = None) -> tuple[str, Environment]:
        name = session_id or self._site.server.new_key()
        self._open[name] = environment = Environment(self._site, attached=False)
        environment.watchers.append(lambda reason: self._remember(name, reason))
        self._ended.pop(name, None)
        return name, environment

    def find(self, session_id: str) -> Environment:
        if session_id not in self._open:
            raise NoSession(self._ended.get(session_id, _UNKNOWN))
        return self._open[session_id]

    def attach(self, session_id: str) -> Environment:
        if session_id in self._ended:
            self.create(session_id)
        environment = self.find(session_id)
        if environment.session.attached:
            raise NoSession("that session has a socket already; close it first")
        environment.session.attached = True
        return environment

    def detach(self, session_id: str, environment: Environment, cleanly: bool) -> None:
        environment.session.attached = False
        if environment.closes_on_detach:
            self.close(session_id)
        elif not cleanly:
            environment.session.close("the session's socket was lost")

    def close(self, session_id: str) -> bool:
        """Whether it closed now. With a socket attached, it closes when that leaves."""
        if self._ended.pop(session_id, None):
            return True
        environment = self.find(session_id)
        if environment.session.attached:
            environment.closes_on_detach = True
            return False
        self._open.pop(session_id).session.close()
        return True

    def _remember(self, session_id: str, reason: str) -> None:
        del self._open[session_id]
        self._ended[session_id] = reason
        if len(self._ended) > _REMEMBERED_ENDINGS:
            del self._ended[next(iter(self._ended))]
