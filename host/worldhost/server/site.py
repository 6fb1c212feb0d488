"""What a transport is given: the `Server`, and a `Site` for each world on it."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import io
import resource
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar, overload
from urllib.parse import quote

from worldhost.clock import Clock
from worldhost.episodes.launcher import Launcher
from worldhost.episodes.recording import Recording, Recordings
from worldhost.episodes.reset import choose_scenarios, with_defaults
from worldhost.errors import ConfigError, OptionError
from worldhost.instance.options import outer_middleware, resolve
from worldhost.instance.state import find_format
from worldhost.instance.world import World
from worldhost.jsontext import parse_json
from worldhost.limits import Limits
from worldhost.plugins.config import Config
from worldhost.server.peers import SharedFunction
from worldhost.server.session import Session
from worldhost.server.sessions import Sessions

T = TypeVar("T")
# The most that is parsed on the event loop.
SMALL_BYTES = 16 * 1024
# For the process itself: its event loop, fixtures, imports and the recordings being read.
_OWN_FILES = 64
_BYTES_BETWEEN_COLLECTIONS = 32 * 1024 * 1024


def raise_open_file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, but refuses more than this.
    wanted = 10_240 if hard == resource.RLIM_INFINITY else hard
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def _share_out_files(config: Config, worlds: Sequence[World]) -> tuple[int, int]:
    """How many episodes, up to `max_episodes`, and how many connections fit in a process."""
    files, stores = raise_open_file_limit(), max(len(world.plan().nodes) for world in worlds)
    # A socket, a recording, and for each store a log and perhaps a private copy.
    each = 1 + config.server.record + 2 * stores
    # The rest is for /health, and for telling other clients that the server is full.
    spare = max(64, files // 8)
    episodes = max(1, min(config.server.max_episodes, (files - spare) // each))
    # Private copies are rare, so connections may use their share.
    connections = files - _OWN_FILES - episodes * (config.server.record + stores)
    return episodes, max(connections, episodes + 1)


class LiveEpisode(NamedTuple):
    """A live episode in any worker: its `Session.status`, and a way to read its turns.

    `recording()` blocks, so call it inside `Server.run`.
    """

    status: str
    recording: Callable[[], Recording]


class Server:
    """What all the transports of one app share.

    `sites` has the served worlds, by name. `episodes` has the session of each live episode, by the
    episode's id; with several workers, only of this worker's. `capacity` is how many sessions may
    be open at once.
    """

    def __init__(self, worlds: Sequence[tuple[str, World]], config: Config) -> None:
        self.config = config
        self.recordings = Recordings(config.server.data_dir)
        self.transports: list[str] = []
        # The transport of each route that must stay in the first worker, by the route's `id()`.
        self._first_workers_routes: dict[int, Any] = {}
        # Known once the socket is bound; empty in someone else's ASGI server.
        self.url = ""
        self._uncollected_bytes = 0
        self.capacity, self._most_connections = _share_out_files(
            config, [world for _, world in worlds]
        )
        self._sessions = Sessions(
            self.capacity,
            config.server.session_timeout,
            config.limits.call_seconds,
            config.server.concurrency,
            config.server.reset_seconds,
        )
        self.episodes: Mapping[str, Session] = MappingProxyType(self._sessions.live)
        self._statuses = self.share(self._own_statuses)
        self._recorded = self.share(self._own_recording)
        self.sites: dict[str, Site] = {}
        for source, world in worlds:
            if world.name in self.sites:
                raise ConfigError(f"two of the worlds to serve are named '{world.name}'; drop one")
            prefix = f"/{world.name}" if len(worlds) > 1 else ""
            self.sites[world.name] = Site(self, source, world, prefix)

    @property
    def session_count(self) -> int:
        """How many of the `capacity` slots are taken."""
        return sum(tally.sessions for tally in self._sessions.peers.tallies)

    @overload
    def share(self, function: Callable[..., Awaitable[T]]) -> SharedFunction[T]: ...
    @overload
    def share(self, function: Callable[..., T]) -> SharedFunction[T]: ...
    def share(self, function: Callable[..., Any]) -> SharedFunction[Any]:
        """Let the server's workers run `function` in each other. Call it while making routes."""
        return SharedFunction(self._sessions, function)

    def new_key(self) -> str:
        """A secret, fit for an address, by which any worker can find the one that made it."""
        return self._sessions.peers.new_key()

    async def live_episodes(self) -> dict[str, LiveEpisode]:
        """The live episodes of all workers, by id."""
        loop, found = asyncio.get_running_loop(), {}
        for statuses in await self._statuses.on_all():
            for key, (status, is_ephemeral) in statuses.items():
                session = self.episodes.get(key)
                if session is not None and session.episode is not None:
                    found[key] = LiveEpisode(status, session.episode.recording)
                elif is_ephemeral:
                    found[key] = LiveEpisode(status, partial(self._fetch_recording, key, loop))
                else:
                    found[key] = LiveEpisode(status, partial(self.recordings.open, key))
        return found

    def _own_statuses(self) -> dict[str, tuple[str, bool]]:
        live = self.episodes.items()
        return {key: (each.status, each.episode.ephemeral) for key, each in live if each.episode}

    def _own_recording(self, episode_id: str) -> bytes | None:
        """The text of a live episode's recording, if it is only in this worker's memory."""
        session = self.episodes.get(episode_id)
        if session is None or session.episode is None or not session.episode.ephemeral:
            return None
        return session.episode._journal.read().read()

    async def _recording_anywhere(self, episode_id: str) -> Recording | None:
        text = await self._recorded.on_owner(episode_id, episode_id)
        return None if text is None else Recording(episode_id, partial(io.BytesIO, text), None)

    def _fetch_recording(self, episode_id: str, loop: asyncio.AbstractEventLoop) -> Recording:
        fetching = asyncio.run_coroutine_threadsafe(self._recording_anywhere(episode_id), loop)
        return fetching.result() or self.recordings.open(episode_id)

    async def parse(self, text: Any, read: Callable[[Any, Limits], Any] = parse_json) -> Any:
        """`read(text, limits)` for a client's message: off the event loop, unless it is small.

        `read` is `parse_json`, `parse_frame` or a function around one. This raises what it does.
        """
        if len(text) <= SMALL_BYTES:
            return read(text, self.config.limits)
        self._note_received(len(text))
        return await self.run(partial(read, text, self.config.limits))

    def _note_received(self, size: int) -> None:
        """Collect garbage by size. Python goes by count, so a few cycles could keep gigabytes."""
        self._uncollected_bytes += size
        if self._uncollected_bytes > _BYTES_BETWEEN_COLLECTIONS:
            self._uncollected_bytes = 0
            # Only the young objects, since a full collection takes longer the more episodes hold.
            gc.collect(1)

    async def run(self, work: Callable[[], T]) -> T:
        """Run blocking work, such as reading a recording, off the event loop."""
        return await self._sessions.run(work)


class Site:
    """One served world. Its routes are under `prefix`, which is empty when it is the only one."""

    def __init__(self, server: Server, source: str, world: World, prefix: str) -> None:
        self.server = server
        self.world = world
        self.prefix = prefix
        settings = server.config.server
        scenarios = choose_scenarios(world, settings.scenarios, settings.tags)
        self.launcher = Launcher(world, source, server.config, scenarios=scenarios)
        self.launcher._log_bytes = settings.log_bytes
        self._check_defaults()

    @property
    def url(self) -> str:
        """The address under which this world's routes are served."""
        return self.server.url + quote(self.prefix)

    def open_session(
        self,
        *,
        attached: bool = True,
        ttl: float | None = None,
        on_close: Callable[[str], object] | None = None,
    ) -> Session:
        """Take a slot, or raise `CapacityError`. The caller closes the session.

        `ttl` replaces the idle timeout. `on_close(reason)` runs if the server closes it first.
        """
        sessions = self.server._sessions
        return Session(sessions, self.launcher, attached=attached, ttl=ttl, on_close=on_close)

    def _check_defaults(self) -> None:
        """A mistake in the server's own options should stop it now, not fail each reset."""
        world, config = self.world, self.server.config
        for node in world.plan().nodes:
            _ = node.world._schema.tracked  # Builds the schema, which raises if it is wrong.
        try:
            options = resolve(world, with_defaults(world, {}, config, self.launcher.scenarios))
            Clock(0, options.clock_mode)
            find_format(world, options.state_format)
            outer_middleware(options.middleware)
            if options.fixture is not None:
                world._fixture_cache.load(options.fixture)
        except OptionError as error:
            section = "middleware" if config.middleware and "middleware" in str(error) else "reset"
            raise ConfigError(f"{config.source(section)}: {error}") from error
