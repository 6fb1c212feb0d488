"""Public: what a plugin needs to grade scenarios or to read them from files.

Authors of scenarios use `worldhost.expect` instead.
"""

from worldhost.clock import span_ms, to_ms
from worldhost.errors import failing_line
from worldhost.names import ROOT
from worldhost.scenario.answer_type import AnswerType
from worldhost.scenario.event import Event
from worldhost.scenario.evidence import CallMade, Evidence, Fired, Player
from worldhost.scenario.expectation import Expectation
from worldhost.scenario.files import ScenarioFileError, load_scenarios
from worldhost.scenario.grade import Line
from worldhost.scenario.judging import Judge, NoVerdict, Question, Verdict
from worldhost.scenario.solution import (
    Caller,
    Result,
    SolutionError,
    Step,
    describe_failure,
    run_solution,
)
from worldhost.scenario.unmade import UnmadeScenarios, why_unmade
from worldhost.store.schema import Table

__all__ = [
    "ROOT",
    "AnswerType",
    "CallMade",
    "Caller",
    "Event",
    "Evidence",
    "Expectation",
    "Fired",
    "Judge",
    "Line",
    "NoVerdict",
    "Player",
    "Question",
    "Result",
    "ScenarioFileError",
    "SolutionError",
    "Step",
    "Table",
    "UnmadeScenarios",
    "Verdict",
    "describe_failure",
    "failing_line",
    "load_scenarios",
    "run_solution",
    "span_ms",
    "to_ms",
    "why_unmade",
]
