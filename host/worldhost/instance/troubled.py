"""What the machine's trouble does to a grade."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from worldhost.scenario.grade import Grade, Line
from worldhost.scenario.judging import Question, Verdict, ask_nobody
from worldhost.scenario.scenario import Scenario
from worldhost.store.trouble import reports

if TYPE_CHECKING:
    from worldhost.instance.instance import Instance


def filled_the_disk() -> Grade:
    """The grade of an episode that left no room to record or grade it."""
    line = Line(False, "room to record and grade the episode", "that its own calls filled the disk")
    return Grade.of([line], partial_credit=False)


def grade_unless_troubled(
    instance: Instance,
    scenario: Scenario,
    answer: Any,
    ask_judge: Callable[[Question], Verdict] | None,
) -> Grade:
    """The instance's grade, unless the host failed during its calls or fails while grading."""
    from worldhost.instance.scoring import _solved, grade_instance

    activity = instance._engine.activity
    if activity.host_error is not None:
        return Grade.impossible(str(activity.host_error))
    if instance._conversation is not None and instance._conversation.was_cut_off:
        return instance._conversation.failing_grade()
    before = reports.latest
    graded = grade_instance(instance, scenario, answer, ask_judge or ask_nobody)
    # A check or a solution may have caught the error, so the grade itself may not show it.
    failure = reports.latest
    if failure is None or failure is before:
        return graded
    # The solution's rows may be incomplete, so no later grade may use them.
    _solved.pop(scenario, None)
    if failure.lacking == "disk" and activity.has_written_much():
        return filled_the_disk()
    return Grade.impossible(str(failure))
