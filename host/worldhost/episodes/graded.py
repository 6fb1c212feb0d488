"""`Graded`: the part of `Episode` that grades it."""

from __future__ import annotations

from typing import Any

from worldhost.episodes.verdicts import Asking, Judged
from worldhost.instance.troubled import filled_the_disk
from worldhost.jsontext import dump_json
from worldhost.plugins.contexts import new_context
from worldhost.scenario.grade import Grade


class Graded(Judged):
    """Decides whether an episode can be graded, and asks its instance and its judge."""

    answer: Any = None
    # If False, the turn that ends it has no grade, and its harness asks for one afterwards.
    grades_at_end = True
    # Why a restored episode cannot be graded.
    _lost_task: str | None = None

    def grade(self, answer: Any = None) -> Grade:
        """Grade the episode as it stands, with `answer` or else the submitted one.

        It changes nothing, and records only a judge's new verdicts. Raises `OptionError` if the
        episode has no scenario.
        """
        return self._grade(answer, Asking(self))

    async def grade_async(self, answer: Any = None) -> Grade:
        """`grade`, holding no thread while a judge decides."""
        asking = Asking(self, postpones=True)
        grade = self._grade(answer, asking)
        if not asking.postponed:
            return grade
        await asking.ask_postponed()
        return self._grade(answer, asking)

    def _closing_grade(self, answer: Any = None) -> Grade | None:
        return self.grade(answer) if self.grades_at_end else None

    def _grade(self, answer: Any, asking: Asking) -> Grade:
        if self._has_filled_disk:
            return filled_the_disk()
        if self._lost_task is not None:
            return Grade.impossible(self._lost_task)
        if self._has_task and self.failure is not None:
            return Grade.impossible(str(self.failure))
        # The reference solution must not see the context variables that the agent's calls set.
        answer = self._as_reply(self.answer) if answer is None else answer
        return new_context(self.instance.world).run(self.instance._grade, answer, asking.ask)

    def _as_reply(self, submitted: Any) -> Any:
        """`Instance.grade` reads typed text as a reply, so quote it: "7" must not become 7."""
        scenario = self.instance.scenario
        is_typed = scenario is not None and scenario.answer_type is not None
        return dump_json(submitted).decode() if is_typed and type(submitted) is str else submitted
