"""Agents' addresses that outlive their worker.

Tokens stay out of recordings, so each worker tells the parent its own, and its replacement starts
with them. An episode is resumed when a request first names it, by a token or by its id.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import socket
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

from worldhost.episodes.outcome import log
from worldhost.errors import CapacityError, HostError
from worldhost.server.agents import REMEMBERED_ENDINGS, AgentRouter
from worldhost.server.session import Session
from worldhost.server.site import Server
from worldhost.server.workers.shared import WorkerState


class Address(NamedTuple):
    episode_id: str
    world: str
    ttl: float
    scope: dict[str, Any]


class AddressBook:
    """The parent's copy of one worker's tokens."""

    def __init__(self) -> None:
        self.live: dict[str, Address] = {}
        self.ended: dict[str, None] = {}
        self._unread = b""

    def read(self, data: bytes) -> None:
        """Take in what the worker has sent: lines of `[token, address]`."""
        *lines, self._unread = (self._unread + data).split(b"\n")
        for token, address in map(json.loads, lines):
            if address is not None:
                self.live[token] = Address(*address)
                continue
            self.live.pop(token, None)
            self.ended[token] = None
            if len(self.ended) > REMEMBERED_ENDINGS:
                del self.ended[next(iter(self.ended))]

    def drop_half_line(self) -> None:
        self._unread = b""


class ToParent(NamedTuple):
    """A worker's socket to the parent, and the tokens of the worker that it replaces."""

    socket: socket.socket
    inherited: AddressBook


class Addresses:
    """A worker's side: it reports its tokens, and revives the episodes of inherited ones."""

    def __init__(
        self, server: Server, agents: AgentRouter, state: WorkerState, parent: ToParent
    ) -> None:
        self._server, self._agents, self._state, self._parent = server, agents, state, parent.socket
        # The sessions that would go on in a replacement.
        self.revivable: weakref.WeakSet[Session] = weakref.WeakSet()
        # Set before a stopping worker closes its episodes, whose addresses do not end with that.
        self.are_left_to_replacement = False
        self._episode_by_token: dict[str, str] = {}
        # The addresses of each episode that waits to be revived, by token.
        self._waiting: dict[str, dict[str, Address]] = {}
        self._reviving: dict[str, asyncio.Task[None]] = {}
        for token in parent.inherited.ended:
            agents.end(token)
        for token, address in parent.inherited.live.items():
            self._episode_by_token[token] = address.episode_id
            self._waiting.setdefault(address.episode_id, {})[token] = address
        state.take_over(self._waiting)

    def start_idle_timers(self) -> None:
        for episode_id, addresses in self._waiting.items():
            ttl = next(iter(addresses.values())).ttl
            if ttl:
                asyncio.get_running_loop().call_later(ttl, self.give_up, episode_id)

    def note(self, token: str, address: Mapping[str, Any] | None) -> None:
        """See `Peers.note_address`."""
        if address is None:
            if not self.are_left_to_replacement:
                self._tell_parent(token, None)
            return
        session: Session = address["session"]
        episode = session.episode
        if episode is None or episode.ephemeral:
            self._tell_parent(token, None)
            return
        self.revivable.add(session)
        world = session.launcher.world.name
        self._tell_parent(token, Address(episode.id, world, session._ttl, dict(address["scope"])))
        # A harness that resumes the episode itself brings back its earlier addresses too.
        self._attach_waiting(episode.id, session)

    def _tell_parent(self, token: str, address: Address | None) -> None:
        with contextlib.suppress(OSError):  # The parent has gone, and this worker is about to.
            self._parent.sendall(json.dumps([token, address]).encode() + b"\n")

    def _stop_waiting(self, episode_id: str) -> dict[str, Address]:
        addresses = self._waiting.pop(episode_id, {})
        for token in addresses:
            del self._episode_by_token[token]
        return addresses

    def _attach_waiting(self, episode_id: str, session: Session) -> None:
        for token, address in self._stop_waiting(episode_id).items():
            self._agents.attach(token, session, address.scope)

    def give_up(self, episode_id: str) -> None:
        """End the addresses of an episode that waits to be revived. Its recording stays."""
        if episode_id in self._waiting and episode_id not in self._reviving:
            for token in self._stop_waiting(episode_id):
                self._agents.end(token)
                self._tell_parent(token, None)
            if episode_id not in self._server.episodes:
                self._state.release(episode_id)

    async def revive(self, key: str) -> None:
        """Resume the episode that a token or an id names, if it waits for that.

        Raises `CapacityError` or `HostError` if that may succeed later.
        """
        episode_id = self._episode_by_token.get(key, key)
        if episode_id in self._waiting:
            if episode_id not in self._reviving:
                self._reviving[episode_id] = asyncio.create_task(self._resume(episode_id))
            await asyncio.shield(self._reviving[episode_id])

    async def revive_all(self) -> None:
        for episode_id in list(self._waiting):
            with contextlib.suppress(CapacityError, HostError):
                await self.revive(episode_id)

    def _open_session(self, address: Address) -> Session:
        """The episode had a slot, so it goes on even if new episodes have filled the server."""
        sessions = self._server._sessions
        usual, sessions.limit = sessions.limit, 2 * sessions.limit
        try:
            return self._server.sites[address.world].open_session(attached=False, ttl=address.ttl)
        finally:
            sessions.limit = usual

    async def _resume(self, episode_id: str) -> None:
        try:
            session = self._open_session(next(iter(self._waiting[episode_id].values())))
            try:
                await session.reset({"resume": episode_id})
            except BaseException:
                session.close()
                raise
            session.ends_with_episode = True
            self._attach_waiting(episode_id, session)
        except (CapacityError, HostError):
            raise
        except Exception as error:
            log.warning("episode %s did not outlive its worker: %s", episode_id, error)
        finally:
            del self._reviving[episode_id]
        self.give_up(episode_id)
