"""`WorkerPeers`: the `Peers` of a server with several workers."""

from __future__ import annotations

import asyncio
import contextlib
import random
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from worldhost.episodes.recording import Recording
from worldhost.errors import CapacityError, UnknownEpisode
from worldhost.server.agents import AgentRouter
from worldhost.server.peers import Peers
from worldhost.server.site import Server
from worldhost.server.workers import exchanges
from worldhost.server.workers.addresses import Addresses, ToParent
from worldhost.server.workers.links import LinkPool, WorkerLost
from worldhost.server.workers.shared import DRAINING, FROZEN_SECONDS, READY, WorkerState
from worldhost.server.workers.shared_gate import SharedGate

# A key is its maker's number and 32 random characters.
_KEY = re.compile(r"([0-9]{4})[\w-]{32}")
_POLL_SECONDS = 0.1
_TRIES_FOR_LAST_SLOT = 5
_MOST_HOPS = 3


class WorkerPeers(Peers):
    """Making one joins `server` to the other workers."""

    def __init__(
        self,
        server: Server,
        agents: AgentRouter,
        states: list[WorkerState],
        number: int,
        parent: ToParent,
    ) -> None:
        sessions = server._sessions
        self.number, self.states, self.state = number, states, states[number]
        self.tallies = list(states)
        self.functions = sessions.peers.functions
        self.pool = LinkPool(states)
        self.addresses = Addresses(server, agents, self.state, parent)
        # When each request began that this worker is forwarding, oldest first.
        self.forwarding_since: dict[object, float] = {}
        self._server = server
        # The limit on open files is each process's own.
        self.room = server.capacity
        # The requests for new episodes that this worker has sent to each, and that are under way.
        self._placing = [0] * len(states)
        # How many sessions each should have once those have arrived.
        self._expected = [0] * len(states)
        server.capacity = min(server.config.server.max_episodes, self.room * len(states))
        sessions.peers, sessions.tally, sessions.limit = self, self.state, server.capacity
        if bound := server.config.server.concurrency:
            sessions._gate = SharedGate(bound, states, number, sessions.call_seconds)
        self._place = server.share(self.ask_least_busy)
        self._revive_all = server.share(self.addresses.revive_all)
        self._hand_over = server.share(self._hand_over_here)
        self._settle = server.share(self._settle_here)

    def take_slot(self, limit: int) -> None:
        # With no lock, a slot is taken first and counted after. Two workers that reach for the last
        # one at once both give it back, and try again at different moments.
        for _ in range(_TRIES_FOR_LAST_SLOT):
            if self._server.session_count >= limit or self.state.sessions >= self.room:
                break
            self.state.sessions += 1
            if self._server.session_count <= limit:
                return
            self.state.sessions -= 1
            time.sleep(random.SystemRandom().random() / 2000)
        raise CapacityError(min(limit, self._server.session_count), limit)

    def note_held(self, episode_id: str) -> None:
        self.state.hold(episode_id)

    def note_closed(self, episode_id: str) -> None:
        # Requests that name an episode by its id must still find the replacement.
        if not self.addresses.are_left_to_replacement:
            self.state.release(episode_id)

    def note_address(self, token: str, address: Mapping[str, Any] | None) -> None:
        self.addresses.note(token, address)

    def new_key(self) -> str:
        return f"{self.number:04}{super().new_key()}"

    def owner(self, key: object) -> int:
        if not isinstance(key, str):
            return self.number
        made = _KEY.fullmatch(key)
        if made and int(made[1]) < len(self.states):
            return int(made[1])
        holders = (state for state in (self.state, *self.states) if state.holds(key))
        return next(holders, self.state).number

    async def await_handover(self, episode_id: str) -> None:
        if self.owner(episode_id) != self.number:
            with contextlib.suppress(WorkerLost):
                await self._hand_over.on_owner(episode_id, episode_id)

    async def _hand_over_here(self, episode_id: str) -> None:
        self.addresses.give_up(episode_id)
        await self._server._sessions.await_handover(episode_id)

    async def recording_elsewhere(self, episode_id: str, at: int | None) -> Recording | None:
        if self.owner(episode_id) == self.number:
            return None
        with contextlib.suppress(WorkerLost, UnknownEpisode):
            if at is None:
                await self._settle.on_owner(episode_id, episode_id)
            return await self._server._recording_anywhere(episode_id)
        return None

    async def _settle_here(self, episode_id: str) -> None:
        """Wait for an episode's running calls, as a fork in its own worker would."""
        session = self._server.episodes.get(episode_id)
        if session is not None and not session._queue.is_stuck:
            await session.run(lambda _: None)

    @contextlib.contextmanager
    def placing(self, hops: int) -> Iterator[int]:
        """The worker for a new episode, whose request has been passed on `hops` times.

        In a burst, many workers choose the same one at once. So that one chooses again when the
        request arrives, and keeps it only if it is still the least busy.
        """
        # This worker comes first, so that a tie costs no hop.
        in_order = self.states[self.number :] + self.states[: self.number]
        willing = [state for state in in_order if state.takes_work]
        willing = willing or [each for each in in_order if each.stage == DRAINING and each.is_awake]
        must_keep = hops >= _MOST_HOPS or not willing
        chosen = self.state if must_keep else min(willing, key=self._load_of)
        # An episode that starts here is counted at once, by its slot.
        on_its_way = chosen is not self.state
        self._expected[chosen.number] = self._load_of(chosen) + on_its_way
        self._placing[chosen.number] += on_its_way
        try:
            yield chosen.number
        finally:
            self._placing[chosen.number] -= on_its_way

    def _load_of(self, state: WorkerState) -> int:
        """Its sessions, with those on their way from here, some of which may have a slot by now."""
        at_most = state.sessions + self._placing[state.number]
        return min(max(state.sessions, self._expected[state.number]), at_most)

    @contextlib.contextmanager
    def forwarding(self) -> Iterator[None]:
        """The block waits for another worker on a client's behalf, which a drain must outlast."""
        key = object()
        self.forwarding_since[key] = time.monotonic()
        try:
            yield
        finally:
            del self.forwarding_since[key]

    async def ask(self, worker: int, function: int, arguments: tuple[Any, ...]) -> Any:
        if worker == self.number:
            return await super().ask(worker, function, arguments)
        with self.forwarding():
            return await exchanges.call(self.pool, worker, function, arguments)

    async def ask_least_busy(self, function: int, arguments: tuple[Any, ...], hops: int = 0) -> Any:
        with self.placing(hops) as worker:
            if worker == self.number:
                return await self.ask(worker, function, arguments)
            return await self.ask(worker, self._place._index, (function, arguments, hops + 1))

    async def ask_all(self, function: int, arguments: tuple[Any, ...], patient: bool) -> list[Any]:
        if patient:
            # A whole answer covers the episodes that dead workers left, too.
            await self._ask_all(self._revive_all._index, (), patient)
        return await self._ask_all(function, arguments, patient)

    async def _ask_all(self, function: int, arguments: tuple[Any, ...], patient: bool) -> list[Any]:
        def can_answer(state: WorkerState) -> bool:
            is_serving = state.stage in (READY, DRAINING) and state.silent_seconds < FROZEN_SECONDS
            return patient or is_serving or state is self.state

        asked = {
            asyncio.create_task(self.ask(state.number, function, arguments)): state
            for state in filter(can_answer, self.states)
        }
        try:
            waiting = set(asked)
            while waiting:
                _, waiting = await asyncio.wait(waiting, timeout=_POLL_SECONDS)
                waiting = {task for task in waiting if can_answer(asked[task])}
            ended = [task for task in asked if task.done()]
            return [task.result() for task in ended if not isinstance(task.exception(), WorkerLost)]
        finally:
            for task in asked:
                task.cancel()
