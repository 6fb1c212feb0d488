"""From a scenario and an outcome to a grade."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from worldhost import Grade, Scenario, WorldBug, WorldhostError
from worldhost.scenarios import Evidence, Expectation, Line, describe_failure
from worldhost_grading.accounting import Account
from worldhost_grading.expectation import Standalone
from worldhost_grading.outcome import Outcome, outcome_of
from worldhost_grading.rows import Allowance, Counted
from worldhost_grading.same import SameAsSolution


class _Ungradeable(Exception):
    pass


@contextmanager
def _blaming(subject: object) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, WorldhostError) else describe_failure(error)
        raise _Ungradeable(f"cannot judge {subject}: {cause}") from error


def judge(scenario: Scenario, evidence: Evidence) -> Grade:
    """A fault in the grader gives an ungradeable result, never an exception."""
    outcome = outcome_of(evidence)
    any_seed = any(isinstance(e, SameAsSolution) and e.any_seed for e in scenario.expectations)
    if any_seed and evidence.solve is not None:
        outcome.solve = partial(evidence.solve, any_seed=True)
    try:
        return Grade.of(_lines(scenario, outcome), partial_credit=scenario.partial_credit)
    except _Ungradeable as error:
        return Grade.impossible(str(error))


def _lines(scenario: Scenario, outcome: Outcome) -> list[Line]:
    expectations = scenario.expectations
    allowances = [each for each in expectations if isinstance(each, Allowance)]
    if len(allowances) == len(expectations):
        raise _Ungradeable(
            f"scenario '{scenario.id}' checks nothing; give it an expectation other than allow"
        )
    for each in expectations:
        with _blaming(f"'{each}'"):
            each.validate(outcome)
    with _blaming("the changed rows"):
        account = Account(outcome, allowances)
        counted = iter(account.settle([each for each in expectations if isinstance(each, Counted)]))
    lines = []
    for each in expectations:
        with _blaming(f"'{each}'"):
            lines.append(next(counted) if isinstance(each, Counted) else _line(each, account))
    with _blaming("the changed rows"):
        return [*lines, account.strays()]


def _line(expectation: Expectation, account: Account) -> Line:
    outcome = account.outcome
    if isinstance(expectation, Standalone):
        return expectation.judge(outcome)
    if isinstance(expectation, SameAsSolution):
        return expectation.settle(account)
    if isinstance(expectation, Allowance):
        rows = sum(bool(expectation.covers(change, outcome)) for change in outcome.changes)
        return Line(True, f"to allow {expectation}", str(rows), guard=True)
    raise WorldBug("it is not an expectation of worldhost.expect; use expect.check")
