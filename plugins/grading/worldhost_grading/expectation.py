"""What all expectations share, and those made of SQL or of a function."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from worldhost import WorldBug
from worldhost.scenarios import Expectation, Line, json_value
from worldhost_grading.matchers import ANYTHING, check_matchers, fits
from worldhost_grading.outcome import Outcome
from worldhost_grading.values import show


class Standalone(Expectation):
    """An expectation that is judged by itself, and accounts for no change."""

    @abstractmethod
    def judge(self, outcome: Outcome) -> Line: ...


@dataclass(frozen=True, eq=False)
class Query(Standalone):
    query: str
    returns: Any
    params: tuple[Any, ...]

    def __str__(self) -> str:
        return f"{' '.join(self.query.split())} to give {show(self.returns, 300)}"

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
        return Line(passed, str(self), show(rows, 300))


def _row_is(wanted: Any, row: Mapping[str, Any], outcome: Outcome) -> bool:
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
    """A query on the final state gives `returns`: a value, a row, or a list of them in order."""
    if not isinstance(query, str) or not query.lstrip().upper().startswith(("SELECT", "WITH")):
        raise WorldBug(f"sql takes a query that starts with SELECT or WITH, not {show(query)}")
    if returns is ANYTHING:
        raise WorldBug("a query that may return anything checks nothing; say what it must return")
    if not isinstance(params, list | tuple):
        raise WorldBug("params must be a list, with a value for each ? of the query")
    return Query(query, returns, tuple(params))


@dataclass(frozen=True, eq=False)
class Custom(Standalone):
    function: Callable[[Outcome], bool | tuple[bool, str]]
    description: str

    def __str__(self) -> str:
        return self.description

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
    """`function(outcome)` returns True, or True and what it found."""
    if not callable(function):
        raise WorldBug(f"check takes a function, not {show(function)}")
    return Custom(function, description or str(getattr(function, "__name__", "a custom check")))


@dataclass(frozen=True, eq=False)
class Guard(Standalone):
    inner: Standalone

    def __str__(self) -> str:
        return str(self.inner)

    def validate(self, outcome: Outcome) -> None:
        self.inner.validate(outcome)

    def judge(self, outcome: Outcome) -> Line:
        return replace(self.inner.judge(outcome), guard=True)


def guard(expectation: Expectation) -> Expectation:
    """Make an expectation earn nothing when it holds, and cost the whole score when it does not."""
    if not isinstance(expectation, Standalone):
        raise WorldBug("guard takes an expectation about a query, the answer, calls or a function")
    return Guard(expectation)
