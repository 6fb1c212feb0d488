"""Asking a player for the user's reply, and finding out whose doing a failure is."""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import Any

from worldhost.blocking import run_blocking
from worldhost.episodes.outcome import log
from worldhost.episodes.players import CutOff, Person, Player, UserTurn
from worldhost.errors import WorldhostError
from worldhost.jsontext import jsonable
from worldhost.scenario.solution import describe_failure
from worldhost.scenario.user import UserReply

_HARMLESS = "Could you tell me more?"
_MOST_CALLS_IN_A_TURN = 100


def cause_of(error: Exception) -> str:
    """Why a player failed, in words."""
    return str(error) if isinstance(error, WorldhostError) else describe_failure(error)


class UserRequests:
    """One episode's requests to its player."""

    def __init__(self, player: Player) -> None:
        self.player = player
        # Set while a request is under way, and anew for each. It fails that request with a reason.
        self.give_up: Callable[[str], None] | None = None

    async def ask(self, turn: UserTurn) -> UserReply:
        """The player's reply. Raises `CutOff` if the agent's words are why there is none.

        Any other failure leaves the episode with no score, so the agent must not be able to bring
        one about. It is raised only if the player fails without the agent's words too.
        """
        try:
            return await self._ask_once(turn)
        except CutOff:
            raise
        except Exception:
            if not await self._answers_other_words(turn):
                raise
        try:
            return await self._ask_once(turn)
        except CutOff:
            raise
        except Exception as error:
            # The cause may quote the user's instructions, so it stays out of the episode.
            log.warning("the user of '%s' was cut off: %s", turn.scenario, cause_of(error))
            raise CutOff("the user fails on the agent's words, and on no others") from None

    def ask_blocking(self, turn: UserTurn) -> UserReply:
        """`ask`, for code that cannot await."""
        if isinstance(self.player, Person):
            raise WorldhostError("a person can play only on a server; use `worldhost serve`")
        return run_blocking(self.ask(turn), "worldhost-users")

    async def _answers_other_words(self, turn: UserTurn) -> bool:
        harmless = tuple(
            replace(each, text=_HARMLESS) if each.role == "agent" and not each.is_fixed else each
            for each in turn.messages
        )
        if harmless == tuple(turn.messages):
            return False
        try:
            await self._ask_once(replace(turn, messages=harmless))
        except Exception:
            return False
        return True

    async def _ask_once(self, turn: UserTurn) -> UserReply:
        loop, timeout, reasons = asyncio.get_running_loop(), asyncio.timeout(None), []

        def expire(reason: str) -> None:
            if self.give_up is give_up and not timeout.expired():
                reasons.append(reason)
                timeout.reschedule(loop.time())

        def give_up(reason: str) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(expire, reason)

        try:
            async with timeout:
                self.give_up = give_up
                return _as_reply(await _answer_of(self.player, turn), turn)
        except TimeoutError:
            if not reasons:
                raise
            raise WorldhostError(reasons[0]) from None
        finally:
            if self.give_up is give_up:
                self.give_up = None


def _as_reply(answer: Any, turn: UserTurn) -> UserReply:
    if isinstance(answer, str):
        return UserReply(jsonable(answer))
    if not isinstance(answer, UserReply):
        raise WorldhostError(f"it returned {answer!r:.80}; return text or a UserReply")
    if answer.text is None and len(turn.calls) + len(answer.calls) > _MOST_CALLS_IN_A_TURN:
        raise WorldhostError(f"it made over {_MOST_CALLS_IN_A_TURN} calls and said nothing")
    return answer


async def _answer_of(player: Player, turn: UserTurn) -> Any:
    if inspect.iscoroutinefunction(player) or inspect.iscoroutinefunction(type(player).__call__):
        answer = player(turn)
    else:
        answer = await asyncio.wrap_future(_call_on_a_thread(player, turn))
    return await answer if inspect.isawaitable(answer) else answer


def _call_on_a_thread(player: Player, turn: UserTurn) -> Future[Any]:
    """A plain function may block for ever, so it gets a thread that nothing has to wait for."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def call() -> None:
        try:
            future.set_result(player(turn))
        except BaseException as error:
            failure = error
            if isinstance(error, StopIteration) or not isinstance(error, Exception):
                # A future cannot hold the first, and the others would stop the event loop.
                failure = RuntimeError(repr(error))
            future.set_exception(failure)

    threading.Thread(target=call, name="worldhost-user", daemon=True).start()
    return future
