"""Grading an episode: asking each expectation for its line, and scoring the lines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from worldhost import Grade, Scenario, WorldBug, WorldhostError
from worldhost.scenarios import Evidence, Expectation, Line, describe_failure
from worldhost_grading.accounting import Account
from worldhost_grading.agents_part import AgentsPart
from worldhost_grading.custom import checked
from worldhost_grading.experiments import EXPERIMENTS
from worldhost_grading.outcome import Change, Outcome, outcome_of
from worldhost_grading.rows import Allowance, Counted, Unchanged
from worldhost_grading.same import SameAsSolution
from worldhost_grading.strays import NoStrayWrites
from worldhost_grading.values import show


class _Ungradeable(Exception):
    """Stops the grading. Its message is the reason that the grade gives."""


@contextmanager
def _judging(subject: Expectation | str) -> Iterator[None]:
    """Turn any failure in the block into `_Ungradeable`, with a reason that names `subject`."""
    try:
        yield
    except _Ungradeable:
        raise
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, WorldhostError) else describe_failure(error)
        raise _Ungradeable(f"cannot judge {_name_of(subject)}: {cause}") from error


def _name_of(subject: Expectation | str) -> str:
    try:
        return subject if isinstance(subject, str) else f"'{subject}'"
    except Exception:
        return type(subject).__name__  # Its own `__str__` is broken.


def grade(scenario: Scenario, evidence: Evidence) -> Grade:
    """Grade an episode. A faulty expectation makes it ungradeable, and never raises."""
    outcome = outcome_of(evidence)
    any_seed = any(isinstance(e, SameAsSolution) and e.any_seed for e in scenario.expectations)
    if any_seed and evidence.solve is not None:
        outcome.solve = partial(evidence.solve, any_seed=True)
    try:
        return _grade(scenario, outcome)
    except _Ungradeable as error:
        return Grade.impossible(str(error))
    finally:
        # It refers back to `outcome`, so both would wait for the garbage collector.
        vars(outcome).pop("solution", None)


def _grade(scenario: Scenario, outcome: Outcome) -> Grade:
    """Score a line for each expectation, then the line for "no other change"."""
    expectations = scenario.expectations
    allowances = [each for each in expectations if isinstance(each, Allowance)]
    if len(allowances) == len(expectations):
        raise _Ungradeable(
            f"scenario '{scenario.id}' checks nothing; give it an expectation other than allow"
        )
    for each in expectations:
        with _judging(each):
            each.validate(outcome)
    for pattern in (event.on for event in scenario.events):
        if isinstance(pattern, Expectation):
            with _judging(pattern):
                pattern.validate(outcome)
    with _judging("the changed rows"):
        outcome = AgentsPart(expectations)(outcome)
        account, about_rows = _account_for_rows(expectations, allowances, outcome)
    lines = []
    for position, each in enumerate(expectations):
        with _judging(each):
            if position in about_rows:
                lines.append(about_rows[position])
            elif isinstance(each, NoStrayWrites):
                lines.append(each.settle(account, expectations))
            else:
                is_about_rows = isinstance(each, Allowance | Unchanged)
                lines.append(checked(each.judge(outcome if is_about_rows else outcome.whole)))
    with _judging("the changed rows"):
        lines.append(account.no_other_change())
    counted = [at for at, each in enumerate(expectations) if isinstance(each, Counted)]
    earned = {counted[taker]: share for taker, share in account.earned.items()}
    return Grade.of(lines, partial_credit=scenario.partial_credit, earned=earned)


def _account_for_rows(
    expectations: Sequence[Expectation], allowances: Sequence[Allowance], outcome: Outcome
) -> tuple[Account, dict[int, Line]]:
    """Judge the rows. If a new row is unlike the solution's, an experiment may explain it."""
    explained = _explained_columns(expectations, outcome)
    account = Account(outcome, allowances, explained)
    lines = _settle(account, expectations)
    if any(isinstance(each, SameAsSolution) and each.exact for each in expectations):
        return account, lines
    for experiment in EXPERIMENTS:
        sides = experiment(account)
        if sides is not None:
            retried = Account(outcome, allowances, explained, sides)
            retried_lines = _settle(retried, expectations)
            if _faults(retried, retried_lines) <= _faults(account, lines):
                account, lines = retried, retried_lines
    return account, lines


def _faults(account: Account, lines: dict[int, Line]) -> tuple[int, int]:
    failed = sum(not line.passed for line in lines.values())
    return failed, sum(map(bool, account.open.values()))


def _settle(account: Account, expectations: Sequence[Expectation]) -> dict[int, Line]:
    """Judge the expectations that account for rows. Returns their lines, by position."""
    # These compete for rows, so they are judged together.
    counted = {at: each for at, each in enumerate(expectations) if isinstance(each, Counted)}
    lines = dict(zip(counted, account.settle(list(counted.values())), strict=True))
    for position, each in enumerate(expectations):
        if isinstance(each, SameAsSolution):
            with _judging(each):
                lines[position] = each.settle(account)
    return lines


def _explained_columns(
    expectations: Sequence[Expectation], outcome: Outcome
) -> dict[Change, set[str]]:
    """Ask each expectation that defines `accounts_for` about each changed row."""
    explained: dict[Change, set[str]] = {}
    for each in expectations:
        if type(each).accounts_for is Expectation.accounts_for:
            continue
        with _judging(each):
            for change in outcome.changes:
                columns = _column_names(each.accounts_for(change, outcome))
                outcome.table(change.place, columns)  # Raises if one is misspelt.
                if columns:
                    explained.setdefault(change, set()).update(columns)
    return explained


def _column_names(returned: object) -> list[str]:
    if isinstance(returned, str) or not isinstance(returned, Iterable):
        raise WorldBug(
            f"its accounts_for returned {show(returned)}; "
            "return a list of columns, such as change.columns or []"
        )
    return [str(column) for column in returned]
