"""Expectations about rows: those that must change, may change and must not."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from worldhost import WorldBug
from worldhost.scenarios import ROOT, Expectation, Line
from worldhost_grading.expectation import Standalone
from worldhost_grading.matchers import Count, Matcher, by_name, check_matchers, row_fits
from worldhost_grading.outcome import Change, Outcome, Place
from worldhost_grading.values import show, some

_OPS = ("insert", "update", "delete")


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a table that fit `where`, and some of their columns."""

    place: Place
    where: dict[str, Any]
    columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, world: str, table: str, where: Any, columns: Any = None) -> Rows:
        if not isinstance(table, str) or not isinstance(world, str):
            raise WorldBug(f"a table and a world are named by text, not by {show(table)}")
        if columns is not None and not (isinstance(columns, list | tuple) and columns):
            raise WorldBug(f"columns must be a list of one or more names, not {show(columns)}")
        return cls(Place(world, table), by_name("where", where), tuple(map(str, columns or ())))

    def __str__(self) -> str:
        return f"{self.place} where {show(self.where, 300)}" if self.where else str(self.place)

    @property
    def with_columns(self) -> str:
        return f"{', '.join(self.columns)} of {self}" if self.columns else str(self)

    def validate(self, outcome: Outcome) -> None:
        outcome.table(self.place, (*self.where, *self.columns))
        check_matchers(self.where, outcome)

    def require_some(self, outcome: Outcome) -> None:
        rows = outcome.rows_at_start(self.place, self.where)
        if self.where and not any(row_fits(self.where, row, outcome) for row in rows):
            raise WorldBug(f"it checks nothing: the starting state has no row of {self}")

    def hold(self, change: Change, outcome: Outcome) -> bool:
        return change.place == self.place and row_fits(self.where, change.row, outcome)


@dataclass(frozen=True, eq=False)
class Counted(Expectation):
    """A number of inserts, updates or deletes. They are judged together, in `accounting`."""

    op: str
    rows: Rows
    to: dict[str, Any]
    count: Count

    def __str__(self) -> str:
        verb = {"insert": "inserted into", "update": "updated in", "delete": "deleted from"}
        to = f" to {show(self.to, 300)}" if self.to else ""
        return f"{self.count} row{'s' * (str(self.count) != '1')} {verb[self.op]} {self.rows}{to}"

    def validate(self, outcome: Outcome) -> None:
        self.rows.validate(outcome)
        outcome.table(self.rows.place, tuple(self.to))
        check_matchers(self.to, outcome)
        if self.count.low == 0 and self.op != "insert":
            self.rows.require_some(outcome)

    def fits(self, change: Change, outcome: Outcome) -> bool:
        if change.op != self.op or not self.rows.hold(change, outcome):
            return False
        # A row that already had the wanted values was not updated to them.
        return not self.to or (
            any(column in self.to for column in change.columns)
            and row_fits(self.to, change.new, outcome)
        )


def inserted(
    table: str,
    where: Mapping[str, Any] | None = None,
    *,
    count: int | Matcher = 1,
    world: str = ROOT,
) -> Expectation:
    """Exactly `count` new rows fit `where`. Their other columns hold what the solution's do."""
    return Counted("insert", Rows.of(world, table, where), {}, Count.of(count))


def updated(
    table: str,
    where: Mapping[str, Any] | None = None,
    *,
    to: Mapping[str, Any],
    count: int | Matcher = 1,
    world: str = ROOT,
) -> Expectation:
    """Exactly `count` rows that fitted `where` at the start now fit `to`, and differ only there."""
    if not (values := by_name("to", to)):
        raise WorldBug(f"updated('{table}') needs to=, with the columns that change")
    return Counted("update", Rows.of(world, table, where), values, Count.of(count))


def deleted(
    table: str,
    where: Mapping[str, Any] | None = None,
    *,
    count: int | Matcher = 1,
    world: str = ROOT,
) -> Expectation:
    """Exactly `count` rows that fitted `where` at the start are gone."""
    return Counted("delete", Rows.of(world, table, where), {}, Count.of(count))


@dataclass(frozen=True, eq=False)
class Allowance(Expectation):
    rows: Rows
    ops: tuple[str, ...]

    def __str__(self) -> str:
        return f"any {' or '.join(self.ops)} of {self.rows.with_columns}"

    def validate(self, outcome: Outcome) -> None:
        self.rows.validate(outcome)

    def covers(self, change: Change, outcome: Outcome) -> Sequence[str]:
        """The columns of `change` that it lets pass."""
        if change.op in self.ops and self.rows.hold(change, outcome):
            return self.rows.columns or change.columns
        return ()


def allow(
    table: str,
    where: Mapping[str, Any] | None = None,
    *,
    columns: Sequence[str] | None = None,
    op: str | None = None,
    world: str = ROOT,
) -> Expectation:
    """A side effect that may happen or not. With `columns`, only updates of those columns."""
    if op is not None and op not in _OPS:
        raise WorldBug(f"op is {show(op)}; use one of {', '.join(_OPS)}")
    if columns and op not in (None, "update"):
        raise WorldBug(f"columns are allowed in updates only; remove columns= or op='{op}'")
    ops = ("update",) if columns else (op,) if op else _OPS
    return Allowance(Rows.of(world, table, where, columns), ops)


@dataclass(frozen=True, eq=False)
class Unchanged(Standalone):
    rows: Rows | None

    def __str__(self) -> str:
        return f"no change to {self.rows.with_columns if self.rows else 'any table'}"

    def validate(self, outcome: Outcome) -> None:
        if self.rows:
            self.rows.validate(outcome)
            self.rows.require_some(outcome)

    def _is_broken_by(self, change: Change, outcome: Outcome) -> bool:
        rows = self.rows
        return rows is None or (
            rows.hold(change, outcome)
            and (not rows.columns or any(column in rows.columns for column in change.columns))
        )

    def judge(self, outcome: Outcome) -> Line:
        broken = [each.describe() for each in outcome.changes if self._is_broken_by(each, outcome)]
        return Line(not broken, str(self), some(broken) or "none", guard=True)


def unchanged(
    table: str | None = None,
    where: Mapping[str, Any] | None = None,
    *,
    columns: Sequence[str] | None = None,
    world: str = ROOT,
) -> Expectation:
    """These rows stay as they were, whatever is allowed. With no table, all rows of all stores."""
    if table is not None:
        return Unchanged(Rows.of(world, table, where, columns))
    if where is not None or columns is not None or world != ROOT:
        raise WorldBug("unchanged needs a table to go with where=, columns= or world=")
    return Unchanged(None)
