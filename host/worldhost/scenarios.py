"""Public: what a plugin needs to grade scenarios or to read them from files.

Authors of scenarios use `worldhost.expect` instead.
"""

from worldhost.clock import to_ms
from worldhost.errors import did_you_mean, failing_line
from worldhost.names import ROOT, quote, schema_name
from worldhost.scenario.evidence import CallMade, Evidence
from worldhost.scenario.expectation import Expectation
from worldhost.scenario.grade import Line
from worldhost.scenario.solution import (
    Caller,
    Result,
    SolutionError,
    Step,
    describe_failure,
    run_solution,
)
from worldhost.store.records import json_value
from worldhost.store.schema import Table

__all__ = [
    "ROOT",
    "CallMade",
    "Caller",
    "Evidence",
    "Expectation",
    "Line",
    "Result",
    "SolutionError",
    "Step",
    "Table",
    "describe_failure",
    "did_you_mean",
    "failing_line",
    "json_value",
    "quote",
    "run_solution",
    "schema_name",
    "to_ms",
]
