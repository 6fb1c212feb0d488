"""From a scenario and an outcome to a grade."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from worldhost.errors import WorldBug, WorldhostError
from worldhost.grading.accounting import Account
from worldhost.grading.expectation import Expectation, Standalone
from worldhost.grading.grade import Grade, Line
from worldhost.grading.outcome import Outcome
from worldhost.grading.rows import Allowance, Counted
from worldhost.grading.same import SameAsSolution
from worldhost.grading.scenario import Scenario
from worldhost.grading.solution import describe_failure


class _Ungradeable(Exception):
    pass


@contextmanager
def _blaming(subject: object) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, WorldhostError) else describe_failure(error)
        raise _Ungradeable(f"cannot judge {subject}: {cause}") from error


def judge(scenario: Scenario, outcome: Outcome) -> Grade:
    """A fault in the grader gives an ungradeable result, never an exception."""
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
