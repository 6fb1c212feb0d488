"""Expectations about rows: those that must change, may change and must not."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from worldhost import WorldBug
from worldhost.scenarios import ROOT, Expectation, Line
from worldhost_grading.counts import Count
from worldhost_grading.matching import Matcher, by_name, check_matchers, row_fits
from worldhost_grading.outcome import Change, Outcome, Place
from worldhost_grading.values import first_few, show
from worldhost_grading.wording import counted, listing, say_conditions, say_fields
from worldhost_grading.writers import actor_name, by, maker, writers

_OPS = ("insert", "update", "delete")
Credit = Literal["all", "per_row"]


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a table that fit `where`, and some of their columns.

    With `actor`, an expectation is only about what that actor did to them.
    """

    place: Place
    where: dict[str, Any]
    columns: tuple[str, ...] = ()
    actor: str | None = None

    @classmethod
    def of(cls, world: str, table: str, where: Any, columns: Any = None, actor: Any = None) -> Rows:
        if not isinstance(table, str) or not isinstance(world, str):
            raise WorldBug(f"a table and a world are named by text, not by {show(table)}")
        if columns is not None and not (isinstance(columns, list | tuple) and columns):
            raise WorldBug(f"columns must be a list of one or more names, not {show(columns)}")
        names = tuple(map(str, columns or ()))
        return cls(Place(world, table), by_name("where", where), names, actor_name(actor))

    def __str__(self) -> str:
        return f"{self.place} where {say_conditions(self.where)}" if self.where else str(self.place)

    @property
    def with_columns(self) -> str:
        return f"{listing(self.columns, 'and')} of {self}" if self.columns else str(self)

    def validate(self, outcome: Outcome) -> None:
        outcome.table(self.place, (*self.where, *self.columns))
        check_matchers(self.where, outcome)

    def require_at_start(self, outcome: Outcome) -> None:
        """Raise `WorldBug` if no row fitted `where` at the start, as a misspelt value causes."""
        rows = outcome.rows_at_start(self.place, self.where)
        if self.where and not any(row_fits(self.where, row, outcome) for row in rows):
            raise WorldBug(f"it checks nothing: the starting state has no row of {self}")

    def includes(self, change: Change, outcome: Outcome) -> bool:
        """Whether `change` is to one of these rows."""
        return change.place == self.place and row_fits(self.where, change.row, outcome)


@dataclass(frozen=True, eq=False)
class Counted(Expectation):
    """What `inserted`, `updated` and `deleted` make. `Account.settle` judges them together."""

    op: str
    rows: Rows
    to: dict[str, Any]
    count: Count
    per_row: bool = False

    @classmethod
    def of(
        cls, op: str, rows: Rows, to: dict[str, Any], count: int | Matcher, credit: Credit
    ) -> Counted:
        if credit not in ("all", "per_row"):
            raise WorldBug(f"credit is {show(credit)}; use 'all' or 'per_row'")
        wanted = Count.of(count)
        if credit == "per_row" and wanted.low == 0:
            raise WorldBug(f"a count of {wanted} asks for no row to give credit for; remove credit")
        return cls(op, rows, to, wanted, credit == "per_row")

    def __str__(self) -> str:
        verb = {"insert": "inserted into", "update": "updated in", "delete": "deleted from"}
        to = f", to {say_fields(self.to)}" if self.to else ""
        rows = f"{self.count} row{'s' * (str(self.count) != '1')}"
        return f"{rows} {verb[self.op]} {self.rows}{to}{by(self.rows.actor)}"

    def validate(self, outcome: Outcome) -> None:
        self.rows.validate(outcome)
        outcome.table(self.rows.place, tuple(self.to))
        check_matchers(self.to, outcome)
        if self.count.low == 0 and self.op != "insert":
            self.rows.require_at_start(outcome)

    def fits(self, change: Change, outcome: Outcome) -> bool:
        """Whether `change` is one of those that this expectation counts."""
        if change.op != self.op or not self.rows.includes(change, outcome):
            return False
        if self.rows.actor is not None and self.actors_of(change, outcome) != {self.rows.actor}:
            return False
        # A row that already had the wanted values was not updated to them.
        return not self.to or (
            any(column in self.to for column in change.columns)
            and row_fits(self.to, change.new, outcome)
        )

    def actors_of(self, change: Change, outcome: Outcome) -> set[str | None]:
        """Who did the part of `change` that this expectation is about."""
        if self.op != "update":
            return {maker(change, outcome)}
        return {who[-1] for column, who in writers(change, outcome).items() if column in self.to}


def inserted(
    table: str,
    where: Mapping[str, Any] | None = None,
    *,
    count: int | Matcher = 1,
    world: str = ROOT,
    credit: Credit = "all",
    actor: str | None = None,
) -> Expectation:
    """Expect `count` new rows in `table` that fit `where`, a mapping of columns to values.

    Columns that `where` leaves out must hold what the reference solution puts there, apart from
    generated ids and times. With no solution they are not checked.

    `count` is a whole number, or `at_least`, `at_most` or `between`. `world` is the path of an
    added store. With `credit="per_row"`, too few rows still earn their share of this line.
    With `actor`, only rows that actor inserted count.
    Raises `WorldBug` for an argument of the wrong kind.
    """
    return Counted.of("insert", Rows.of(world, table, where, actor=actor), {}, count, credit)


def updated(
    table: str,
    where: Mapping[str, Any] | None = None,
    *,
    to: Mapping[str, Any],
    count: int | Matcher = 1,
    world: str = ROOT,
    credit: Credit = "all",
    actor: str | None = None,
) -> Expectation:
    """Expect `count` rows of `table` that fitted `where` at the start to change to fit `to`.

    Both map columns to values or matchers. A change to any column outside `to` fails, unless
    something else accounts for it.

    `count` is a whole number, or `at_least`, `at_most` or `between`. `world` is the path of an
    added store. With `credit="per_row"`, too few rows still earn their share of this line.
    With `actor`, only rows to which that actor gave those values count.
    Raises `WorldBug` for an argument of the wrong kind.
    """
    values = by_name("to", to)
    if not values:
        raise WorldBug(f"updated('{table}') needs to=, with the columns that change")
    return Counted.of("update", Rows.of(world, table, where, actor=actor), values, count, credit)


def deleted(
    table: str,
    where: Mapping[str, Any] | None = None,
    *,
    count: int | Matcher = 1,
    world: str = ROOT,
    credit: Credit = "all",
    actor: str | None = None,
) -> Expectation:
    """Expect `count` rows of `table` that fitted `where` at the start to be gone.

    `count` is a whole number, or `at_least`, `at_most` or `between`. `world` is the path of an
    added store. With `credit="per_row"`, too few rows still earn their share of this line.
    With `actor`, only rows that actor deleted count.
    Raises `WorldBug` for an argument of the wrong kind.
    """
    return Counted.of("delete", Rows.of(world, table, where, actor=actor), {}, count, credit)


@dataclass(frozen=True, eq=False)
class Allowance(Expectation):
    """What `allow` makes."""

    rows: Rows
    ops: tuple[str, ...]

    def __str__(self) -> str:
        return f"optional {self._permitted} {self.rows.with_columns}{by(self.rows.actor)}"

    @property
    def _permitted(self) -> str:
        if self.rows.columns or len(self.ops) == len(_OPS):
            return "changes to"
        return {"insert": "new rows in", "update": "updates of", "delete": "deletions from"}[
            self.ops[0]
        ]

    def validate(self, outcome: Outcome) -> None:
        self.rows.validate(outcome)

    def covers(self, change: Change, outcome: Outcome) -> Sequence[str]:
        """The columns of `change` that it lets pass."""
        if change.op not in self.ops or not self.rows.includes(change, outcome):
            return ()
        columns = self.rows.columns or change.columns
        if self.rows.actor is None:
            return columns
        if change.op == "insert" and maker(change, outcome) != self.rows.actor:
            return ()
        written = writers(change, outcome)
        return [name for name in columns if written.get(name, [None])[-1] == self.rows.actor]

    def judge(self, outcome: Outcome) -> Line:
        rows = sum(bool(self.covers(change, outcome)) for change in outcome.changes)
        return Line(True, str(self), counted(rows, "row") if rows else "none", guard=True)


def allow(
    table: str,
    where: Mapping[str, Any] | None = None,
    *,
    columns: Sequence[str] | None = None,
    op: str | None = None,
    world: str = ROOT,
    actor: str | None = None,
) -> Expectation:
    """Permit a side effect on the rows of `table` that fit `where`, without requiring it.

    `op` limits it to "insert", "update" or "delete". `columns` limits it to updates of those
    columns. `world` is the path of an added store. Raises `WorldBug` for an unknown `op`, or for
    `columns` with an `op` other than "update". `actor` limits it to what that actor wrote.
    """
    if op is not None and op not in _OPS:
        raise WorldBug(f"op is {show(op)}; use one of {', '.join(_OPS)}")
    if columns and op not in (None, "update"):
        raise WorldBug(f"columns are allowed in updates only; remove columns= or op='{op}'")
    ops = ("update",) if columns else (op,) if op else _OPS
    return Allowance(Rows.of(world, table, where, columns, actor), ops)


@dataclass(frozen=True, eq=False)
class Unchanged(Expectation):
    """What `unchanged` makes. With `rows` None, it covers every table."""

    rows: Rows | None
    actor: str | None = None

    def __str__(self) -> str:
        if self.rows is None:
            return f"no change to any table{by(self.actor)}"
        return f"no change to {self.rows.with_columns}{by(self.actor)}"

    def validate(self, outcome: Outcome) -> None:
        if self.rows:
            self.rows.validate(outcome)
            self.rows.require_at_start(outcome)

    def is_broken_by(self, change: Change, outcome: Outcome) -> bool:
        rows = self.rows
        if rows is not None and not rows.includes(change, outcome):
            return False
        columns = change.columns
        if self.actor is not None:
            columns = [name for name, who in writers(change, outcome).items() if self.actor in who]
        elif rows is None or not rows.columns:
            return True
        return any(rows is None or not rows.columns or name in rows.columns for name in columns)

    def judge(self, outcome: Outcome) -> Line:
        broken = [each.describe() for each in outcome.changes if self.is_broken_by(each, outcome)]
        return Line(not broken, str(self), first_few(broken) or "none", guard=True)


def unchanged(
    table: str | None = None,
    where: Mapping[str, Any] | None = None,
    *,
    columns: Sequence[str] | None = None,
    world: str = ROOT,
    actor: str | None = None,
) -> Expectation:
    """Expect the rows of `table` that fit `where` to end as they began, whatever `allow` says.

    `columns` limits it to those columns. With no table, it covers every row of every store. It is a
    guard: it earns nothing, and breaking it makes the score 0. With `actor`, only a change that
    this actor had a part in breaks it.
    """
    if table is not None:
        return Unchanged(Rows.of(world, table, where, columns), actor_name(actor))
    if where is not None or columns is not None or world != ROOT:
        raise WorldBug("unchanged needs a table to go with where=, columns= or world=")
    return Unchanged(None, actor_name(actor))
