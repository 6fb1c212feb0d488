"""What a scenario expects of an episode, and the steps of its reference solution."""

from worldhost.grading.answers import answer, mentions
from worldhost.grading.calls import called, in_order, not_called
from worldhost.grading.expectation import Expectation, check, guard, sql
from worldhost.grading.grade import Line
from worldhost.grading.loading import ScenarioFileError, load_scenarios
from worldhost.grading.matchers import (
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
from worldhost.grading.outcome import Outcome
from worldhost.grading.rows import allow, deleted, inserted, unchanged, updated
from worldhost.grading.same import same_as_solution
from worldhost.grading.solution import Caller, Result, SolutionError, Step, run_solution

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
