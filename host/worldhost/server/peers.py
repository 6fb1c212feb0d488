"""The other processes of a server, as each part of one process sees them.

`Peers` is the server with one process, where every question has an answer at hand. Under
`--workers`, a subclass in `workers/` takes its place. None of this is on the path of a call.
"""

from __future__ import annotations

import inspect
import secrets
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Generic, Protocol, TypeVar, cast

from worldhost.episodes.recording import Recording
from worldhost.errors import CapacityError
from worldhost.server.tally import Tally

T = TypeVar("T")


class Peers:
    """Workers have numbers from 0. `tallies` has the counts of each, and this one is `number`."""

    number = 0

    def __init__(self) -> None:
        self.tallies = [Tally()]
        # What workers can ask of each other, in the order in which each of them declares it.
        self.functions: list[Callable[..., Any]] = []

    def take_slot(self, limit: int) -> None:
        """Count a new session, or raise `CapacityError` if the server has `limit` already."""
        tally = self.tallies[self.number]
        if tally.sessions >= limit:
            raise CapacityError(tally.sessions, limit)
        tally.sessions += 1

    def note_held(self, episode_id: str) -> None:
        """Let the others know that this worker holds an episode."""

    def note_closed(self, episode_id: str) -> None:
        """Let the others know that an episode of this worker has closed."""

    def note_address(self, token: str, address: Mapping[str, Any] | None) -> None:
        """Keep what would make an agent's address work again. None says that it has ended."""

    async def await_handover(self, episode_id: str) -> None:
        """Wait for another worker to close an episode whose client has left."""

    async def recording_elsewhere(self, episode_id: str, at: int | None) -> Recording | None:
        """The turns that a fork needs, if the episode is live in another worker."""
        return None

    def new_key(self) -> str:
        return secrets.token_urlsafe(24)

    def owner(self, key: object) -> int:
        """The worker that made a key or holds an episode. It is this one if no other does."""
        return self.number

    async def ask(self, worker: int, function: int, arguments: tuple[Any, ...]) -> Any:
        """The result of one of `functions` in one worker."""
        result = self.functions[function](*arguments)
        return await result if inspect.isawaitable(result) else result

    async def ask_least_busy(self, function: int, arguments: tuple[Any, ...]) -> Any:
        return await self.ask(self.number, function, arguments)

    async def ask_all(self, function: int, arguments: tuple[Any, ...], patient: bool) -> list[Any]:
        return [await self.ask(self.number, function, arguments)]


class _HasPeers(Protocol):
    peers: Peers


class SharedFunction(Generic[T]):
    """A function that can be run in any worker, on its event loop. `Server.share` makes one.

    With one worker, it is simply called. With several, its arguments, its result and what it raises
    are pickled, and `HostError` is raised if the worker stops before it has answered.
    """

    def __init__(self, sessions: _HasPeers, function: Callable[..., Awaitable[T] | T]) -> None:
        self._sessions = sessions
        self._index = len(sessions.peers.functions)
        sessions.peers.functions.append(function)

    async def on_owner(self, key: object, *arguments: Any) -> T:
        """Run it where `key` belongs: a live episode's id, or a key from `Server.new_key`.

        For any other value, it runs here.
        """
        peers = self._sessions.peers
        return cast(T, await peers.ask(peers.owner(key), self._index, arguments))

    async def on_least_busy(self, *arguments: Any) -> T:
        """Run it in the worker that should take the next episode."""
        return cast(T, await self._sessions.peers.ask_least_busy(self._index, arguments))

    async def on_all(self, *arguments: Any, patient: bool = False) -> list[T]:
        """Run it in every worker, and return the results.

        A worker that has died, or whose interpreter has been held for seconds, gives none.
        `patient` waits for it or its replacement, and resumes the episodes that a death left.
        """
        return await self._sessions.peers.ask_all(self._index, arguments, patient)
