"""Expectations made of a query, of a function, or of another expectation."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from worldhost import WorldBug
from worldhost.scenarios import Expectation, Line
from worldhost.sqlite import json_value
from worldhost_grading.matchers import ANYTHING
from worldhost_grading.matching import check_matchers, fits
from worldhost_grading.outcome import Change, Outcome
from worldhost_grading.rows import Allowance, Counted
from worldhost_grading.same import SameAsSolution
from worldhost_grading.strays import NoStrayWrites
from worldhost_grading.values import first_few, show
from worldhost_grading.wording import say, say_fields


@dataclass(frozen=True, eq=False)
class Query(Expectation):
    """What `sql` makes."""

    query: str
    returns: Any
    params: tuple[Any, ...]

    def __str__(self) -> str:
        returns = "no rows" if self.returns in ([], ()) else say(self.returns, 300)
        return f"{' '.join(self.query.split())} to give {returns}"

    def validate(self, outcome: Outcome) -> None:
        check_matchers(self.returns, outcome)

    def judge(self, outcome: Outcome) -> Line:
        rows = [
            {column: json_value(value) for column, value in row.items()}
            for row in outcome.db.rows(self.query, *self.params)
        ]
        wanted = self.returns if isinstance(self.returns, list | tuple) else [self.returns]
        passed = len(rows) == len(wanted) and all(
            _row_is(one, row, outcome) for one, row in zip(wanted, rows, strict=True)
        )
        return Line(passed, str(self), first_few(rows, _say_row) or "no rows")


def _say_row(row: Mapping[str, Any]) -> str:
    return say(next(iter(row.values()))) if len(row) == 1 else say_fields(row)


def _row_is(wanted: Any, row: Mapping[str, Any], outcome: Outcome) -> bool:
    """Whether `row` is `wanted`: a mapping by column, a list of values, or a lone value."""
    if isinstance(wanted, Mapping):
        names, values = list(wanted), list(wanted.values())
    else:
        names, values = list(row), list(wanted) if isinstance(wanted, list | tuple) else [wanted]
    if set(names) != set(row) or len(values) != len(row):
        raise WorldBug(f"the query gives the columns {', '.join(row)}, unlike {show(wanted)}")
    return all(
        fits(value, row[name], outcome, column=True)
        for name, value in zip(names, values, strict=True)
    )


def sql(query: str, returns: Any, *, params: Sequence[Any] = ()) -> Expectation:
    """Expect a query on the final state to give `returns`.

    `returns` is one value, one row as a mapping, or a list of those in order. `params` fills the
    query's `?` marks. This accounts for no change, so add `allow` for the rows that it covers.
    Raises `WorldBug` unless `query` starts with SELECT or WITH.
    """
    if not isinstance(query, str) or not query.lstrip().upper().startswith(("SELECT", "WITH")):
        raise WorldBug(f"sql takes a query that starts with SELECT or WITH, not {show(query)}")
    if returns is ANYTHING:
        raise WorldBug("a query that may return anything checks nothing; say what it must return")
    if not isinstance(params, list | tuple):
        raise WorldBug("params must be a list, with a value for each ? of the query")
    return Query(query, returns, tuple(params))


@dataclass(frozen=True, eq=False)
class Custom(Expectation):
    """What `check` makes."""

    function: Callable[[Outcome], bool | tuple[bool, str]]
    description: str

    def __str__(self) -> str:
        return "a custom check" if self.description == "<lambda>" else self.description

    def judge(self, outcome: Outcome) -> Line:
        match self.function(outcome):
            case bool(passed):
                return Line(passed, str(self), "that it holds" if passed else "that it does not")
            case (bool(passed), str(found)):
                return Line(passed, str(self), found)
            case other:
                raise WorldBug(f"it returned {show(other)}; return a bool, or a bool and a text")


def check(
    function: Callable[[Outcome], bool | tuple[bool, str]], description: str | None = None
) -> Expectation:
    """Expect `function(outcome)` to return True.

    It takes an `Outcome`, and returns a bool, or a bool and a text that says what it found.
    `description` says what is wanted, and defaults to the function's name. This accounts for no
    change, so add `allow` for the rows that it covers.
    """
    if not callable(function):
        raise WorldBug(f"check takes a function, not {show(function)}")
    return Custom(function, description or str(getattr(function, "__name__", "a custom check")))


@dataclass(frozen=True, eq=False)
class Guard(Expectation):
    """What `guard` makes."""

    inner: Expectation

    def __str__(self) -> str:
        return str(self.inner)

    def validate(self, outcome: Outcome) -> None:
        self.inner.validate(outcome)

    def judge(self, outcome: Outcome) -> Line:
        return replace(checked(self.inner.judge(outcome)), guard=True)

    def accounts_for(self, change: Change, outcome: Outcome) -> Iterable[str]:
        return self.inner.accounts_for(change, outcome)


def checked(line: object) -> Line:
    """Return what a `judge` method returned, or raise `WorldBug` if it is no proper `Line`."""
    match line:
        case Line(passed=bool(), wanted=str(), found=str(), guard=bool()):
            return line
    raise WorldBug(
        f"its judge returned {show(line)}; return expect.Line(passed, wanted, found), "
        "with a bool and two texts"
    )


def guard(expectation: Expectation) -> Expectation:
    """Make `expectation` earn nothing when it holds, and cost the whole score when it does not.

    Use it for what is already true at the start. Raises `WorldBug` for `inserted`, `updated`,
    `deleted`, `allow` and `same_as_solution`.
    """
    if isinstance(expectation, NoStrayWrites):
        return expectation
    is_about_rows = isinstance(expectation, Counted | Allowance | SameAsSolution)
    if is_about_rows or not isinstance(expectation, Expectation):
        raise WorldBug("guard takes an expectation about a query, the answer, calls or a function")
    return Guard(expectation)
