"""Emptying a worker that has a stuck tool, since only the end of its process can stop one."""

from __future__ import annotations

import time

from worldhost.episodes.outcome import log
from worldhost.server.session import Session
from worldhost.server.site import Server
from worldhost.server.workers.shared import ABSENT, DRAINING, LEAVING, READY
from worldhost.server.workers.worker_peers import WorkerPeers

# A worker waits for its episodes to end for this many times `limits.call_seconds`.
_DEADLINES_TO_DRAIN = 10
_LEAST_GRACE_SECONDS = 2.0
# A job or a request that has run for longer would probably outlast the time that a stopping worker
# gives it.
_SLOW_JOB_SECONDS = 0.5
# Another worker's replacement may never manage to start.
_LONGEST_WAIT_FOR_TURN_SECONDS = 60.0


def grace_seconds(call_seconds: float) -> float:
    """How long a tool may run past its deadline before its worker is replaced."""
    return max(call_seconds, _LEAST_GRACE_SECONDS)


class Drain:
    """Decides when this worker stops taking work, and when it ends."""

    def __init__(self, server: Server, peers: WorkerPeers) -> None:
        self._sessions, self._peers, self._state = server._sessions, peers, peers.state
        self._grace = grace_seconds(server.config.limits.call_seconds)
        self._longest = _DEADLINES_TO_DRAIN * server.config.limits.call_seconds
        self._until = 0.0

    def try_to_leave(self) -> bool:
        """Begin or end draining as the tools demand. If the worker should stop now, it is LEAVING.

        Workers leave one at a time. Two that left together would each hold requests that wait for
        the other's replacement, and neither could be replaced until it had failed those.
        """
        if not self._is_complete():
            return False
        # With no lock, the turn is taken first and checked after.
        self._state.stage = LEAVING
        others = (state for state in self._peers.states if state is not self._state)
        is_overdue = time.monotonic() > self._until + _LONGEST_WAIT_FOR_TURN_SECONDS
        if is_overdue or not any(state.stage in (LEAVING, ABSENT) for state in others):
            return True
        self._state.stage = DRAINING
        return False

    def _is_complete(self) -> bool:
        state, now = self._state, time.monotonic()
        stuck_since = next(iter(state.stuck_since.values()), now)
        if now - stuck_since < self._grace:
            if state.stage == DRAINING:
                state.stage = READY
                log.info("worker %d takes work again: its stuck tool has returned", state.number)
            return False
        if state.stage == READY:
            state.stage, self._until = DRAINING, now + self._longest
            log.warning("worker %d has a stuck tool; it is drained, then replaced", state.number)
        if now > self._until:
            return True
        oldest_forwarded = next(iter(self._peers.forwarding_since.values()), now)
        if now - oldest_forwarded > _SLOW_JOB_SECONDS:
            return False
        return not any(map(self._is_worth_waiting_for, self._sessions.open))

    def _is_worth_waiting_for(self, session: Session) -> bool:
        # This holds for the stuck episode too, whose harness may still want its grade.
        if session not in self._peers.addresses.revivable:
            return True
        jobs = session._queue.jobs
        is_working = bool(jobs) and jobs[0] not in self._state.stuck_since
        return is_working and time.monotonic() - jobs[0].made_at > _SLOW_JOB_SECONDS

    def close_sockets(self) -> None:
        """Tell the clients that are left why their episodes end, and how to resume them."""
        for session in list(self._sessions.open):
            if session.attached:
                session.close("the episode's worker was replaced, because a tool was stuck")
