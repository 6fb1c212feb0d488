"""`TurnTaker`: the part of `Episode` that runs a turn and answers it."""

from __future__ import annotations

import threading
import time
from contextvars import Context

from worldhost.episodes.graded import Graded
from worldhost.episodes.header_fields import Header
from worldhost.episodes.journal import Journal
from worldhost.episodes.outcome import TurnOutcome, agent_error, log
from worldhost.episodes.prompting import SUBMIT
from worldhost.episodes.turn import Turn
from worldhost.errors import ArgumentError, ToolError
from worldhost.instance.instance import Instance
from worldhost.jsontext import dump_json
from worldhost.plugins.contexts import new_context, remember_context
from worldhost.scenario.grade import Grade
from worldhost.store.log_space import LogSpace
from worldhost.world.argument_limits import Refused, admit


class TurnTaker(Graded):
    """Gives each turn one answer, whether its tool or its deadline ends first."""

    def __init__(
        self, instance: Instance, header: Header, journal: Journal, context: Context | None
    ) -> None:
        super().__init__(instance, header, journal)
        self.last_error_code: str | None = None
        remember_context(instance.world)
        # The context variables of its world code. One thread at a time may be in a context.
        self._context = new_context(instance.world) if context is None else context
        self._turns = threading.RLock()
        # Counts the arguments of turns that made no call. It is apart from the instance's log,
        # because a replay skips some such turns, and must still fill that log at the same call.
        self._unused_arguments = LogSpace()
        self._unused_arguments.limit = instance._engine.activity.space.limit

    def _holds_task(self, actor: str | None) -> bool:
        """Only the episode's own actor answers its task and talks to its user."""
        return actor is None or actor == self.instance.actor

    def _run(self, turn: Turn) -> TurnOutcome:
        """Run `turn` on this thread and record it, unless its deadline has answered it first."""
        with self._turns:
            return self._context.run(self._run_in_context, turn)

    def _run_in_context(self, turn: Turn) -> TurnOutcome:
        outcome = TurnOutcome()
        try:
            if self.failure is not None:
                return self._unrecorded()
            if self.done:
                raise ToolError("episode_over", f"{self._why_done()}; the episode is over")
            self._perform(turn, outcome)
        except BaseException as error:
            on_main_thread = threading.current_thread() is threading.main_thread()
            if isinstance(error, KeyboardInterrupt) and on_main_thread:
                raise
            if isinstance(error.__context__, KeyboardInterrupt) and on_main_thread and turn.expired:
                # The call's timeout has taken the place of a Ctrl-C.
                raise error.__context__ from None
            outcome.error = agent_error(error)
            if not turn.keeps_objects:
                # Its frames may hold it in turn. That cycle would keep the arguments in memory.
                error.__traceback__ = None
            elif isinstance(error, ToolError):
                outcome.raised = error
        if turn.record is not None and turn.record.records:
            outcome._set_records(turn.record.records)
        self._conclude(turn, outcome)
        with self._answering:
            self._stop_if_troubled()
            if turn.outcome is None and self.failure is not None:
                turn.outcome = self._unrecorded()
            if turn.outcome is None:
                return self._answer(turn, outcome, turn.grade)
            if turn.record is None and turn.fired_before and turn.reading is not None:
                # Its deadline passed while timers ran, so the turn's line could not list them.
                self._append_advance(turn.reading, None, turn.fired_before, False)
            if turn.late_wait is not None:
                self._append_advance(*turn.late_wait, turn.fired_after, False)
            if outcome.changes:
                self._append_note({"saved_before_timeout": outcome.changes})
            return turn.outcome

    def _why_done(self) -> str:
        return "the conversation ended" if "user" in self.header else "the answer was submitted"

    def _perform(self, turn: Turn, outcome: TurnOutcome) -> None:
        """Do what `turn` asks, and put its result in `outcome`. A failure is raised."""
        if self._has_task and turn.tool == SUBMIT and self._holds_task(turn.actor):
            turn.grade = self._submit(turn, outcome)
        else:
            engine = self.instance._engine
            result = engine.call(turn.tool, turn.arguments, turn.hidden, turn, turn.delivery)
            outcome.result_json, outcome.value = dump_json(result), result

    def _conclude(self, turn: Turn, outcome: TurnOutcome) -> None:
        """Mark `outcome` as done if something other than `submit` has ended the episode."""

    def _expire(self, turn: Turn) -> TurnOutcome | None:
        """Stop `turn` and answer `timeout`, from another thread. None if it has ended already."""
        if turn.tool == SUBMIT and self._has_asked_judge:
            # The judge has a time limit of its own.
            return None
        with self._answering:
            timeout = None if turn.outcome else turn.expire(self.instance._engine.stores)
            if timeout is None:
                return None
            return self._answer(turn, TurnOutcome(error=timeout.to_dict()))

    def _submit(self, turn: Turn, outcome: TurnOutcome) -> Grade | None:
        try:
            arguments = admit(turn.arguments, self.instance._engine.activity.limits)
            for name in arguments.keys() - {"answer"}:
                raise Refused(str(name)[:128], "Extra inputs are not permitted", "extra_forbidden")
        except Refused as refused:
            raise ArgumentError(SUBMIT, [refused.violation]) from None
        grade, scenario, self._has_asked_judge = None, self.instance.scenario, False
        if not turn.is_replayed:
            typed = None if scenario is None or turn.gives_up else scenario._typed
            if typed is not None and self._lost_task is None:
                typed.validate(arguments)
            grade = self._closing_grade(self._as_reply(arguments.get("answer")))
        outcome.result_json, outcome.done = b'{"submitted":true}', True
        outcome.value = outcome.result
        return grade

    def _answer(self, turn: Turn, outcome: TurnOutcome, grade: Grade | None = None) -> TurnOutcome:
        """Complete `outcome`, update the episode and record the turn. Hold `_answering`."""
        if outcome.done and (outcome.error is None or "user" in self.header):
            self.done, self.final_grade = True, grade
            if turn.tool == SUBMIT and outcome.error is None:
                self.answer = turn.arguments.get("answer")
            outcome.reward = None if grade is None else grade.score
            if grade is not None and grade.ungradeable is not None:
                log.error("episode %s is ungradeable: %s", self.id, grade.ungradeable)
                outcome.error = ToolError("ungradeable", "the episode cannot be graded").to_dict()
                outcome.is_unscored = True
        elif self._has_task and not self.done:
            outcome.reward = 0.0
        outcome.done = self.done
        self.last_error_code = None if outcome.error is None else outcome.error["code"]
        self.updated_at = time.time()
        if turn.fired_before or turn.fired_after:
            self._raise_format()
        start = turn.start_of_line(
            self.turn_count, outcome, grade, self.instance, self._unused_arguments
        )
        has_fitted = self._append_turn(start, outcome)
        if self.failure is None and not has_fitted:
            turn.outcome = outcome if self.done else self._end_for_lack_of_room()
        elif self.failure is None:
            self.turn_count += 1
            turn.outcome = outcome
        else:
            turn.outcome = self._unrecorded()
        return turn.outcome
