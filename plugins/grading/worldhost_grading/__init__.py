"""Expectations, matchers and scenario files. Users reach them as `worldhost.expect`."""

from worldhost.scenarios import Caller, Expectation, Line, Result, SolutionError, Step, run_solution
from worldhost_grading.answers import answer, mentions
from worldhost_grading.calls import called, in_order, not_called
from worldhost_grading.expectation import check, guard, sql
from worldhost_grading.loading import ScenarioFileError, load_scenarios
from worldhost_grading.matchers import (
    Matcher,
    all_of,
    anything,
    at_least,
    at_most,
    between,
    contains,
    has,
    is_not,
    key_of,
    matches,
    now,
    one_of,
    satisfies,
)
from worldhost_grading.outcome import Outcome
from worldhost_grading.rows import allow, deleted, inserted, unchanged, updated
from worldhost_grading.same import same_as_solution

# An error raised in here is reported at the line of the scenario that caused it.
__worldhost_library__ = True

step = Step
result = Result

__all__ = [
    "Caller",
    "Expectation",
    "Line",
    "Matcher",
    "Outcome",
    "Result",
    "ScenarioFileError",
    "SolutionError",
    "Step",
    "all_of",
    "allow",
    "answer",
    "anything",
    "at_least",
    "at_most",
    "between",
    "called",
    "check",
    "contains",
    "deleted",
    "guard",
    "has",
    "in_order",
    "inserted",
    "is_not",
    "key_of",
    "load_scenarios",
    "matches",
    "mentions",
    "not_called",
    "now",
    "one_of",
    "result",
    "run_solution",
    "same_as_solution",
    "satisfies",
    "sql",
    "step",
    "unchanged",
    "updated",
]
