"""Expectations, matchers and scenario files. Users reach them as `worldhost.expect`."""

from worldhost.scenarios import (
    Caller,
    Event,
    Expectation,
    Line,
    Result,
    ScenarioFileError,
    SolutionError,
    Step,
    load_scenarios,
    run_solution,
)
from worldhost_grading.agreement import confirmed
from worldhost_grading.answers import answer, mentions
from worldhost_grading.calls import called, in_order, not_called
from worldhost_grading.custom import check, guard, sql
from worldhost_grading.judged import judge
from worldhost_grading.matchers import (
    all_of,
    anything,
    at_least,
    at_most,
    between,
    contains,
    has,
    in_any_order,
    instant,
    is_not,
    key_of,
    matches,
    now,
    one_of,
    satisfies,
)
from worldhost_grading.matching import Matcher, fits
from worldhost_grading.outcome import Change, Outcome, Place
from worldhost_grading.row_scenarios import from_rows
from worldhost_grading.rows import allow, deleted, inserted, unchanged, updated
from worldhost_grading.same import same_as_solution
from worldhost_grading.strays import no_stray_writes
from worldhost_grading.task_kinds import TaskKinds
from worldhost_grading.telling import said

# An error raised in here is reported at the line of the scenario that caused it.
__worldhost_library__ = True

step = Step
event = Event
result = Result

__all__ = [
    "Caller",
    "Change",
    "Event",
    "Expectation",
    "Line",
    "Matcher",
    "Outcome",
    "Place",
    "Result",
    "ScenarioFileError",
    "SolutionError",
    "Step",
    "TaskKinds",
    "all_of",
    "allow",
    "answer",
    "anything",
    "at_least",
    "at_most",
    "between",
    "called",
    "check",
    "confirmed",
    "contains",
    "deleted",
    "event",
    "fits",
    "from_rows",
    "guard",
    "has",
    "in_any_order",
    "in_order",
    "inserted",
    "instant",
    "is_not",
    "judge",
    "key_of",
    "load_scenarios",
    "matches",
    "mentions",
    "no_stray_writes",
    "not_called",
    "now",
    "one_of",
    "result",
    "run_solution",
    "said",
    "same_as_solution",
    "satisfies",
    "sql",
    "step",
    "unchanged",
    "updated",
]
