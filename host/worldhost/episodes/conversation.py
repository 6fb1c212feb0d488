"""`ConversationEpisode`: an episode whose scenario has a user."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping
from contextvars import Context
from functools import partial
from typing import Any

from worldhost.episodes.episode import Episode, RunAside
from worldhost.episodes.header_fields import Header
from worldhost.episodes.hearing import Hearing
from worldhost.episodes.journal import Journal
from worldhost.episodes.outcome import TurnOutcome, log
from worldhost.episodes.players import PERSON, SCRIPT, CutOff, Person, Player, UserTurn, name_of
from worldhost.episodes.prompting import SUBMIT, say_tool
from worldhost.episodes.turn import Turn
from worldhost.episodes.user_requests import UserRequests, cause_of
from worldhost.episodes.world_lines import CUT_OFF, OPENING, firing_fields, line_head
from worldhost.errors import ArgumentError, OptionError, ToolError, UserError
from worldhost.instance.conversation import message_in
from worldhost.instance.instance import Instance
from worldhost.jsontext import dump_json, jsonable
from worldhost.names import SAY
from worldhost.scenario.grade import Grade
from worldhost.scenario.user import UserReply

# A player's reply or its failure, or None for the script's reply.
_Answer = UserReply | Exception | None


async def _run_here(work: Callable[[], Any]) -> Any:
    return work()


class ConversationEpisode(Episode):
    """A `say` is one turn, which is recorded when the user has answered.

    `_tell` begins it. Each answer of the player then goes to `_hear`, until one has text. No lock
    is held between these steps, so the wait needs no thread.
    """

    def __init__(
        self, instance: Instance, header: Header, journal: Journal, context: Context | None = None
    ) -> None:
        super().__init__(instance, header, journal, context)
        assert instance._conversation is not None
        self._conversation = instance._conversation
        # None stands for the script.
        self._requests: UserRequests | None = None
        # The `say` that awaits its reply.
        self._saying: Turn | None = None
        self._hearing = Hearing(instance)
        self._one_at_a_time = asyncio.Lock()
        self._answers_heard = 0
        self.user_tokens: Counter[str] = Counter()
        # Set while a line that ended the episode is replayed, so that no grader is asked again.
        self._recorded_grade: Grade | None = None

    def _choose_player(self, chosen: str | None, usual: Player | str | None) -> None:
        """`chosen` is the reset's `user`, and `usual` the launcher's own. Raises `OptionError`."""
        rules, name = self.header["user"], self.header["scenario"]["id"]
        # A fork or a resume goes on as it began, unless that took a model or a function.
        kept = rules.get("by") if rules.get("by") in (SCRIPT, PERSON) else None
        player = chosen or kept or usual or SCRIPT
        if player == SCRIPT and not (self._conversation.user.script or self.done):
            raise OptionError(
                f"the user of scenario '{name}' has no script, so someone must play it; give "
                "--user-model or --user, or set user.model in the config"
            )
        if self._lost_task is not None and not self.done:
            raise OptionError(f"its conversation cannot go on: {self._lost_task}")
        if player == PERSON or not isinstance(player, str):
            self._requests = UserRequests(Person() if isinstance(player, str) else player)
        rules.setdefault("by", name_of(player))

    @property
    def _player(self) -> Player | None:
        return None if self._requests is None else self._requests.player

    @property
    def give_up_on_user(self) -> Callable[[str], None] | None:
        return None if self._requests is None else self._requests.give_up

    def _task_tools(self) -> list[dict[str, Any]]:
        return [say_tool(), *super()._task_tools()]

    def _take(self, turn: Turn) -> TurnOutcome:
        with self._turns:
            self.wait_for_user()
            if self._tell(turn):
                self.wait_for_user()
            return turn.outcome or super()._take(turn)

    async def _take_async(self, turn: Turn, run: RunAside | None) -> TurnOutcome:
        run = run or _run_here
        async with self._one_at_a_time:
            await self._let_user_speak(run)
            if await run(partial(self._tell, turn)):
                await self._let_user_speak(run)
            outcome: TurnOutcome = turn.outcome or await run(partial(super()._take, turn))
            return outcome

    def wait_for_user(self) -> None:
        with self._turns:
            while self.awaits_user:
                answer: _Answer = None
                try:
                    if self._requests is not None:
                        answer = self._requests.ask_blocking(self._user_turn())
                except Exception as error:
                    answer = error
                self._hear(answer)

    async def await_user(self) -> None:
        async with self._one_at_a_time:
            await self._let_user_speak()

    async def _let_user_speak(self, run: RunAside = _run_here) -> None:
        while self.awaits_user:
            answer: _Answer = None
            try:
                if self._requests is not None:
                    answer = await self._requests.ask(self._user_turn())
            except Exception as error:
                answer = error
            await run(partial(self._hear, answer))

    def _user_turn(self) -> UserTurn:
        return self._hearing.for_player(self.header["scenario"]["id"], self.user_seed)

    def _tell(self, turn: Turn) -> bool:
        """If `turn` is a valid `say`, begin it. If not, `_run` answers it as any other."""
        engine = self.instance._engine
        if turn.tool != SAY or self.done or self.failure or self._conversation.ending:
            return False
        if not self._holds_task(turn.actor):
            return False
        try:
            message = message_in(turn.arguments, engine.activity.limits)
        except ArgumentError:
            return False
        with self._turns:
            self._conversation.tell(engine, message)
            self._saying = turn
            if self._player is not None and not turn.is_replayed:
                # Readers see the message at once. Restoring skips it, as it has no answer yet.
                with self._answering:
                    self._append_note({"awaiting_reply_to": message})
        if self.failure is not None:
            turn.outcome = self._unrecorded()
        return True

    def _hear(self, answer: _Answer) -> None:
        with self._turns:
            try:
                if self.awaits_user:
                    self._hear_in_turn(answer)
            finally:
                self._answers_heard += 1

    def _hear_in_turn(self, answer: _Answer) -> None:
        try:
            if isinstance(answer, Exception):
                raise answer
            is_complete = self._context.run(self._hearing.take, answer)
        except CutOff as reason:
            self._hearing.heard["cut_off"], is_complete = jsonable(str(reason)[:1000]), True
        except Exception as error:
            self._stop_for_user(error)
            return
        if is_complete:
            self._end_user_turn()

    def _end_user_turn(self) -> TurnOutcome:
        """Record the `say` or the opening."""
        hearing, turn = self._hearing, self._saying
        hearing.end(name_of(self._player or SCRIPT))
        self.user_tokens.update(hearing.tokens)
        try:
            if turn is not None:
                turn.heard, turn.fired_before = hearing.heard, tuple(hearing.fired)
                return self._run(turn)
            fields = {"user": hearing.heard, "changes": hearing.changes}
            self._record(OPENING, fields | firing_fields(hearing.fired, ()))
            return TurnOutcome(changes=hearing.changes)
        finally:
            self._saying, self._hearing = None, Hearing(self.instance)

    def _hear_again(self, turn: Turn | None, heard: Mapping[str, Any]) -> TurnOutcome:
        """Repeat a recorded `say`, or with no `turn` the opening. Nobody is asked."""
        if turn is not None:
            self._tell(turn)
        self._context.run(self._hearing.take_again, heard)
        return self._end_user_turn()

    def _stop_for_user(self, error: Exception) -> None:
        """No turn is recorded, so a resume goes on from before the agent's message."""
        self.user_tokens.update(self._hearing.tokens)
        with self._answering:
            failure = UserError(f"the user failed: {cause_of(error)}")
            failure.__cause__ = error
            self._append_note({"error": str(failure), "host_error": True})
            self.failure = self.failure or failure
        log.info("episode %s has stopped with no score: %s", self.id, failure)
        if self._saying is not None:
            self._saying.outcome = self._unrecorded()

    def _unrecorded(self) -> TurnOutcome:
        if not isinstance(self.failure, UserError):
            return super()._unrecorded()
        # The cause may quote the user's instructions, which the agent must not read.
        message = "the user could not be reached, so this episode has stopped with no score"
        return TurnOutcome(error=ToolError("user_failed", message).to_dict(), is_unscored=True)

    def _perform(self, turn: Turn, outcome: TurnOutcome) -> None:
        conversation = self._conversation
        if turn.heard is not None:
            outcome.changes = self._hearing.changes
            outcome.value = turn.heard.get("text") or ""
            outcome.result_json = dump_json(outcome.value)
            conversation.count_step(SAY, failed=False)
            return
        # A call that was answered at its deadline may have ended the conversation afterwards.
        conversation.check_open()
        if turn.tool == SUBMIT and self._holds_task(turn.actor):
            super()._perform(turn, outcome)
            conversation.end("the agent submitted")
            return
        failed = True
        try:
            if turn.tool == SAY and self._holds_task(turn.actor):
                message_in(turn.arguments, self.instance._engine.activity.limits)
            super()._perform(turn, outcome)
            failed = False
        finally:
            # A turn that timed out before it began is not run in a replay either.
            if turn.record is not None or not turn.expired:
                conversation.count_step(turn.tool, failed)

    def _conclude(self, turn: Turn, outcome: TurnOutcome) -> None:
        is_over = self._conversation.ending is not None and not self.done and self.failure is None
        if is_over and not outcome.done and turn.outcome is None:
            outcome.done = True
            turn.grade = None if turn.is_replayed else self._closing_grade()

    def cut_off(self, reason: str) -> None:
        with self._turns:
            if self.awaits_user and self._saying is not None:
                self._hear(CutOff(reason))
            elif not self.done and self.failure is None:
                self._conversation.cut_off(jsonable(reason))
                self._record(CUT_OFF, {"reason": reason})

    def _record(self, kind: str, fields: dict[str, Any]) -> None:
        """Record a step that is not a turn, and end the episode if the conversation has ended."""
        if self._conversation.ending is not None:
            self.done = True
            recorded = self._recorded_grade
            self.final_grade = self.grade() if recorded is None else recorded
            fields = fields | {"grade": self.final_grade.to_dict()}
        with self._answering:
            self._stop_if_troubled()
            entry = line_head(self.turn_count, kind) | {"id": self.id} | jsonable(fields)
            self._append(dump_json(entry) + b"\n")

    def _step_again(self, recorded: Mapping[str, Any]) -> TurnOutcome:
        """Repeat an `opening` or a `cut_off` line."""
        self._recorded_grade = Grade.from_dict(recorded["grade"]) if "grade" in recorded else None
        if recorded["kind"] == OPENING:
            return self._hear_again(None, recorded["user"])
        self.cut_off(recorded["reason"])
        return TurnOutcome()
