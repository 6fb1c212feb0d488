"""Sessions: each holds one of the server's slots, and runs one episode at a time.

Everything here runs on the event loop. World code runs in jobs, one at a time for each session.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

from worldhost.episodes.episode import Episode
from worldhost.episodes.launcher import Launcher, continuation
from worldhost.episodes.outcome import TurnOutcome
from worldhost.episodes.players import Person
from worldhost.episodes.turn import Turn
from worldhost.errors import CallTimeout, NoEpisode
from worldhost.instance.delivery import Delivery
from worldhost.server.sessions import Sessions

if TYPE_CHECKING:
    from worldhost.episodes.conversation import ConversationEpisode
    from worldhost.server.conversation_queue import ConversationQueue

T = TypeVar("T")
_NOT_RESET = "there is no episode yet; send a reset first"
# How long stuck code may hold an episode before a grade stops waiting for it.
_STUCK_SECONDS = 1.0


class Session:
    """One client's slot on the server. It holds at most one episode at a time.

    Get one from `Site.open_session`, use it only on the event loop, and close it. `episode` is None
    until the first `reset`. `attached` says whether a client holds a connection to it. At a
    further agent's address, `actor` is that agent, whose tools and calls these then are.
    """

    actor: str | None = None

    def __init__(
        self,
        sessions: Sessions,
        launcher: Launcher,
        *,
        attached: bool,
        ttl: float | None,
        on_close: Callable[[str], object] | None,
    ) -> None:
        sessions.peers.take_slot(sessions.limit)
        sessions.open.add(self)
        self.launcher = launcher
        self.attached = attached
        self.on_close = on_close
        # Callbacks that run once, when the current episode is dropped.
        self._on_drop: list[Callable[[], None]] = []
        self.episode: Episode | None = None
        self.closed = False
        # Set when no client can reset this session again, so that `unload` closes it too.
        self.ends_with_episode = False
        self._sessions = sessions
        self._why_no_episode = _NOT_RESET
        self._queue = sessions.new_queue()
        # Set while the episode is a conversation.
        self._conversation: ConversationQueue | None = None
        self._resets_running = 0
        self._ttl = sessions.idle_timeout if ttl is None else ttl
        self._idle_timer: asyncio.TimerHandle | None = None
        if self._ttl:
            self._idle_timer = asyncio.get_running_loop().call_later(self._ttl, self._close_if_idle)

    @property
    def status(self) -> Literal["idle", "active", "systemError"]:
        """The status that readers of this episode are shown.

        It is `active` while a call runs, and while a client is attached to an unrecorded episode,
        which unloading would lose. It is `systemError` if the host failed or the last call
        crashed.
        """
        episode = self.episode
        is_calling = any(job.is_call for job in self._queue.jobs)
        is_calling = is_calling or (self._conversation is not None and self._conversation.is_busy)
        if is_calling or (episode is not None and episode.ephemeral and self.attached):
            return "active"
        if episode is not None and (episode.failure or episode.last_error_code == "internal_error"):
            return "systemError"
        return "idle"

    def touch(self) -> None:
        """Restart the idle timeout."""
        self._queue.used_at = time.monotonic()

    def tools(self) -> list[dict[str, Any]]:
        """The tools that the agent sees, as `World.list_tools` gives them. It needs no episode."""
        if self.episode is not None:
            return self.episode.tools()
        return self.launcher.tools()

    async def reset(
        self, options: Mapping[str, Any], metadata: Mapping[str, Any] | None = None
    ) -> Episode:
        """Start an episode in place of the current one. If that fails, the current one goes on.

        It takes what `Launcher.start` takes. Raises `OptionError` for bad options, `RecordingError`
        if a fork or resume fails, and `NoEpisode` if the session is closed. If the scenario's user
        opens, this waits for its message, unless that is a person's and no client is attached.
        Past `server.reset_seconds` it raises a `ToolError` with the code `timeout`.
        """
        fork, resume, at = continuation(options)
        if self.episode is not None and self.episode.id == resume:
            if self.episode.failure is None:
                return self.episode
            self.unload(_NOT_RESET)
        sessions, starting = self._sessions, None
        self._resets_running += 1
        try:
            if resume is not None:
                await sessions.await_handover(resume)
            if self.closed:
                raise NoEpisode(self._why_no_episode)
            fork_of = partial(self.launcher.fork, user=options.get("user"), metadata=metadata)
            if fork is not None and fork in sessions.live:
                starting = sessions.live[fork]._fork_for(fork_of, at)
            elif fork is not None and (turns := await sessions.peers.recording_elsewhere(fork, at)):
                starting = sessions.start(partial(fork_of, turns, at))
            else:
                # Not in this session's queue: a stuck tool must not block a fresh start.
                starting = sessions.start(
                    partial(self.launcher.start, options, metadata, wait_for_user=False)
                )
            # Unlike a plain await, this leaves the future alone when it is cancelled.
            await asyncio.wait([starting])
            if starting.exception() is None and starting.result().awaits_user:
                await self._hear_opening(cast("ConversationEpisode", starting.result()))
            if self.closed:
                raise NoEpisode(self._why_no_episode)
            episode = starting.result()
        except BaseException:
            if starting is not None:
                starting.add_done_callback(sessions.abandon)
            # It may hold this error, whose traceback holds it in turn, and the options too.
            starting = None
            raise
        finally:
            self._resets_running -= 1
            self.touch()
        self._drop_episode()
        self.episode = self._queue.episode = episode
        sessions.add_live(episode, self)
        if "user" in episode.header:
            from worldhost.server.conversation_queue import ConversationQueue

            self._conversation = ConversationQueue(
                cast("ConversationEpisode", episode), self._queue, sessions.gated
            )
            if episode.awaits_user:
                opening = self._conversation.after_user(lambda: None)
                if self.attached:
                    await opening
                else:
                    opening.cancel()
        return episode

    async def _hear_opening(self, episode: ConversationEpisode) -> None:
        """Let the user open. A person cannot yet, since the episode is not live."""
        if not isinstance(episode._player, Person):
            await episode._let_user_speak(self._sessions.run)
        if episode.failure is not None:
            raise episode.failure

    def _fork_for(self, fork_of: Callable[..., Episode], at: int | None) -> asyncio.Future[Episode]:
        """Start a fork of this session's episode, for another session to hold."""
        parent, queue = self._current(), self._queue
        if (at is None and not queue.is_stuck) or (at == parent.turn_count and not queue.jobs):
            return queue.add(self._sessions.gated(partial(fork_of, parent, at)))
        # This fork is rebuilt from the recording, so it need not wait in the episode's queue.
        return self._sessions.start(lambda: fork_of(parent.recording(), at))

    def call(
        self,
        tool: Any,
        arguments: Any,
        *,
        hidden: bool = False,
        actor: str | None = None,
        refusal: Exception | None = None,
        size: int | None = None,
    ) -> asyncio.Future[TurnOutcome]:
        """Take a turn, within `limits.call_seconds`. Await the future for its outcome.

        A failed call is an outcome with an `error`, not an exception. The keywords are those of
        `Instance.invoke`. Raises `NoEpisode` if there is no episode.
        """
        episode = self._current()
        turn = Turn(tool, arguments, hidden, None, Delivery.of(actor, refusal, size))
        turn.seconds = self._sessions.call_seconds
        if self._conversation is not None:
            return self._conversation.call(turn)
        take_turn = self._sessions.gated(partial(episode._run, turn))
        return self._queue.add(take_turn, partial(episode._expire, turn))

    def run(self, work: Callable[[Episode], T]) -> asyncio.Future[T]:
        """Run `work(episode)` on a worker thread, between calls. Await the future for its result.

        Raises `NoEpisode` if there is no episode. The future fails with `CallTimeout` if earlier
        calls keep the work waiting for `limits.call_seconds`.
        """
        return self._queue.add(self._sessions.gated(partial(self._current()._aside, work)))

    async def _run_or_rebuild(
        self, running: Callable[[], Awaitable[T]], work: Callable[[Episode], T]
    ) -> T:
        """`running()`; or if stuck code holds the episode, `work` on a copy from its recording."""
        episode, jobs = self._current(), self._queue.jobs
        stuck_since = self._sessions.tally.stuck_since.get(jobs[0]) if jobs else None
        if stuck_since is None or time.monotonic() < stuck_since + _STUCK_SECONDS:
            with suppress(CallTimeout):
                return await running()

        def on_copy() -> T:
            with self.launcher.restore(episode.recording()) as copy:
                return work(copy)

        return await self._sessions.run(on_copy)

    def state(self, format: str | None = None) -> asyncio.Future[dict[str, Any]]:
        """The episode's state document, read between calls. It raises as `run` does."""
        return self.run(lambda episode: episode.state(format))

    def _current(self) -> Episode:
        if self.episode is None:
            raise NoEpisode(self._why_no_episode)
        return self.episode

    def _drop_episode(self) -> None:
        episode, self.episode = self.episode, None
        while self._on_drop:
            self._on_drop.pop()()
        if self._conversation is not None:
            self._conversation.close("the episode was closed while it waited for its user")
            self._conversation = None
        if episode is not None:
            del self._sessions.live[episode.id]
            self._sessions.retire(episode, self._queue)
            self._queue = self._sessions.new_queue()

    def unload(self, reason: str) -> None:
        """Free the episode. The client's next call is told `reason`, and how to resume."""
        if self.ends_with_episode:
            self.close(reason)
        else:
            self._why_no_episode = self._with_resume_hint(reason)
            self._drop_episode()

    def _with_resume_hint(self, reason: str) -> str:
        # With `ends_with_episode` the reader is an agent, which must not learn the episode's id.
        if self.episode is None or self.episode.ephemeral or self.ends_with_episode:
            return reason
        return f'{reason}; continue it with reset(resume="{self.episode.id}")'

    def close(self, reason: str | None = None) -> None:
        """Free the episode and the slot. If a `reason` is given, `on_close` is called with it."""
        if not self.closed:
            self.closed = True
            self._why_no_episode = self._with_resume_hint(reason or "the session was closed")
            self._drop_episode()
            self._sessions.open.discard(self)
            self._sessions.tally.sessions -= 1
            if self._idle_timer is not None:
                self._idle_timer.cancel()
            if reason is not None and self.on_close is not None:
                self.on_close(self._why_no_episode)
            self.on_close = None

    def _close_if_idle(self) -> None:
        left = self._queue.used_at + self._ttl - time.monotonic()
        # A person may never come back, so waiting for one counts as being idle.
        is_talking = (
            self._conversation is not None
            and self._conversation.is_busy
            and self._conversation.person is None
        )
        is_busy = self._resets_running or is_talking
        if is_busy or not all(job.future.done() for job in self._queue.jobs):
            left = self._ttl
        if left > 0:
            self._idle_timer = asyncio.get_running_loop().call_later(left, self._close_if_idle)
        else:
            self.close(f"the episode was closed after {self._ttl:g} s with no activity")
