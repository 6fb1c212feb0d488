"""Deciding, for each changed column, whether it was expected, allowed or neither.

A column is "open" until something explains it. Any that stays open fails "no other change".
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from worldhost.scenarios import Line
from worldhost_grading.assignment import assign
from worldhost_grading.generated import Findings
from worldhost_grading.keys import Column, Keys
from worldhost_grading.matching import fits
from worldhost_grading.outcome import Change, Outcome, Place
from worldhost_grading.picked import picked_keys
from worldhost_grading.rows import Allowance, Counted
from worldhost_grading.sides import Sides
from worldhost_grading.stamps import TimesInArguments
from worldhost_grading.times import as_ms, is_during, is_write_stamp
from worldhost_grading.unnamed import Referents, UnnamedColumns
from worldhost_grading.values import first_few, frozen


def open_columns(change: Change, allowances: Sequence[Allowance], outcome: Outcome) -> list[str]:
    """The changed columns that are neither allowed nor a stamp such as `updated_at`."""
    allowed = {column for each in allowances for column in each.covers(change, outcome)}
    return [
        column
        for column in change.columns
        if column not in allowed
        and not (
            change.op == "update" and is_write_stamp(column, change.new[column], outcome.period)
        )
    ]


def _is_free(
    allowances: Sequence[Allowance], explained: set[Place], change: Change, side: Outcome
) -> bool:
    """Whether an `allow` or a custom expectation may account for rows like `change`."""
    return change.place in explained or any(each.covers(change, side) for each in allowances)


class Account:
    """Keeps track of the open columns while one episode is graded.

    `explained` holds the columns that expectations named in their `accounts_for` methods.
    `sides` replaces the plain comparison with the solution, once experiments have shown more.
    """

    def __init__(
        self,
        outcome: Outcome,
        allowances: Sequence[Allowance],
        explained: Mapping[Change, set[str]],
        sides: Sides | None = None,
    ) -> None:
        self._sides = sides
        self.outcome = outcome
        self.allowances = allowances
        self._explained = explained
        # For each changed row, the columns that nothing has accounted for yet.
        self.open = {
            change: self._unexplained(change, open_columns(change, allowances, outcome))
            for change in outcome.changes
        }
        # The part of its rows that each expectation with `credit="per_row"` found, by its position
        # among those given to `settle`.
        self.earned: dict[int, float] = {}
        # The columns that `same_as_solution` ignores.
        self.ignored: frozenset[Column] = frozenset()
        # For a row that is unlike the solution's, a function that finds the values wanted instead.
        self.wanted: dict[Change, Callable[[], Mapping[str, Any]]] = {}
        # Whether `same_as_solution` found the right rows, with the wrong references between them.
        self.is_linked_differently = False
        # Not a method, which would make a cycle and leave each grade to the garbage collector.
        self._is_free = partial(_is_free, allowances, {change.place for change in explained})
        self._referents = Referents((), self._is_free)
        self._names_actors = False
        self._requested = TimesInArguments()
        self._unnamed: dict[Counted, UnnamedColumns] = {}
        # Rows in which nothing changed but a column such as `updated_at`.
        self._only_stamped = [
            change
            for change, columns in self.open.items()
            if not columns
            and change not in explained
            and not any(each.covers(change, outcome) for each in allowances)
        ]

    def _unexplained(self, change: Change, columns: list[str]) -> list[str]:
        explained = self._explained.get(change)
        return [column for column in columns if column not in explained] if explained else columns

    def settle(self, counted: Sequence[Counted]) -> list[Line]:
        """Give each changed row to at most one of `counted`, and judge them."""
        changes, counts = self.outcome.changes, [each.count for each in counted]
        self._referents = Referents(counted, self._is_free)
        self._names_actors = any(each.rows.actor is not None for each in counted)
        # For each expectation, the positions in `changes` of the rows that fit it.
        fitting = [
            [row for row, change in enumerate(changes) if each.fits(change, self.outcome)]
            for each in counted
        ]
        # Of those, the rows in which it would leave no column open.
        whole = [
            [row for row in rows if not self._left_by(each, changes[row])]
            for each, rows in zip(counted, fitting, strict=True)
        ]
        owner = assign(whole, counts)
        lines = self._lines(counted, fitting, owner)
        all_owned = all(row in owner for rows in fitting for row in rows)
        if whole != fitting and not (all_owned and all(line.passed for line in lines)):
            # A count is unmet or a row is left over. Assign rows with unwanted columns too, so the
            # report names those columns instead of saying that no row was found.
            owner = assign(fitting, counts)
            lines = self._lines(counted, fitting, owner)
        owned: dict[Counted, list[Change]] = {}
        for row, taker in sorted(owner.items()):
            change = changes[row]
            if self.open[change]:
                self.open[change] = self._left_by(counted[taker], change)
                owned.setdefault(counted[taker], []).append(change)
        for each, unnamed in self._unnamed.items():
            for change, columns in unnamed.repeats(owned.get(each, ())).items():
                self.open[change] = self._unexplained(change, columns)
            for change in owned.get(each, ()):
                if self.open[change]:
                    self.wanted[change] = partial(unnamed.wanted_for, change)
        return lines

    def _left_by(self, taker: Counted, change: Change) -> list[str]:
        """The columns of `change` that would stay open if `taker` were given this row."""
        if change.op == "update":
            return [
                column
                for column in self.open[change]
                if column not in taker.to and not self._comes_with(taker, change, column)
            ]
        if change.op == "delete" or set(self.open[change]) <= set(taker.rows.where):
            return []
        if self.outcome.solution is None:
            return []
        # The solution's very rows may still have been written by the wrong actors.
        if not self._names_actors and self._has_the_solutions_rows:
            return []
        if taker not in self._unnamed:
            self._unnamed[taker] = UnnamedColumns(taker, self.sides, self._referents)
        return self._unexplained(change, self._unnamed[taker].differences(change))

    @cached_property
    def _has_the_solutions_rows(self) -> bool:
        """Whether every row is just as the solution leaves it, so that no id needs explaining."""
        assert self.outcome.solution is not None
        ours, theirs = (
            [(each.place, each.old, each.new) for each in side.changes]
            for side in (self.outcome, self.outcome.solution)
        )
        return ours == theirs

    @property
    def sides(self) -> Sides:
        """The episode beside the solution. The scenario must have one."""
        if self._sides is None:
            assert self.outcome.solution is not None
            solution, keys = self.outcome.solution, Keys(self.outcome.whole)
            findings = Findings(picked=picked_keys(self.outcome, solution, keys))
            self._sides = Sides(self.outcome, solution, keys, findings)
        return self._sides

    def compared(self, side: Outcome) -> dict[Change, list[str]]:
        """The rows that `side` changed, each with its columns that are not allowed to differ."""
        rows = ((change, open_columns(change, self.allowances, side)) for change in side.changes)
        return {change: columns for change, columns in rows if columns}

    def _comes_with(self, taker: Counted, change: Change, column: str) -> bool:
        """Whether `column` is a time that the wanted update sets, as closing sets `closed_at`.

        The solution decides, if there is one. Otherwise it must be the present time, written by the
        call that made the wanted update, and not a time that the caller passed in.
        """
        outcome, value = self.outcome, change.new[column]
        ms = as_ms(value)
        if ms is None or outcome.solve is not None:
            return self._solution_stamps(change, column)
        writes = (record.after or {} for record in reversed(outcome.history(change)))
        last = next(written for written in writes if column in written)
        return (
            is_during(value, outcome.period)
            and not taker.to.keys().isdisjoint(last)
            and not self._requested.includes(outcome.calls_on(change), ms)
        )

    def _solution_stamps(self, change: Change, column: str) -> bool:
        """Whether the agent and the solution both generated a time in this column and row."""
        value = change.new[column]
        if as_ms(value) is None:
            return False
        if self.outcome.solution is None:
            return False
        solution = self.sides.solution
        other, stamps = solution.change_of(change.place, change.key.values()), self.sides.stamps
        if other is None or other.op != "update" or column not in other.columns:
            return False
        offset = stamps.offset(value, column, change, self.outcome)
        theirs = stamps.offset(other.new[column], column, other, solution)
        return offset is not None and offset == theirs

    def _lines(
        self, counted: Sequence[Counted], fitting: list[list[int]], owner: dict[int, int]
    ) -> list[Line]:
        lines = []
        for taker, (each, rows) in enumerate(zip(counted, fitting, strict=True)):
            # Count its own rows, and also fitting rows that nobody took: those are too many.
            # If it forbids such rows, count every one, whichever expectation took it.
            own = [row for row in rows if owner.get(row, taker) == taker or each.count.high == 0]
            found = (
                f"{len(own)}: {first_few(own, lambda row: self.outcome.changes[row].describe())}"
            )
            if not own:
                found = "none"
            if len(own) < each.count.low:
                found += self._near_misses(each, rows, own)
            if each.per_row:
                self.earned[taker] = min(len(own) / each.count.low, 1)
            too_many = len(own) > each.count.high
            guard = each.count.low == 0 or too_many
            lines.append(Line(len(own) in each.count, str(each), found, guard))
        return lines

    def _near_misses(self, wanted: Counted, fitting: list[int], own: list[int]) -> str:
        """A remark on why `wanted` found too few rows, or nothing if there is nothing to say."""
        if len(fitting) > len(own):
            return (
                f" ({len(fitting) - len(own)} more fit, but one row cannot serve two expectations)"
            )
        taken = set(own)
        others = [
            change
            for row, change in enumerate(self.outcome.changes)
            if change.place == wanted.rows.place and row not in taken
        ]
        if not others:
            return ""
        return f" (but {first_few(others, partial(self._describe_miss, wanted))})"

    def _describe_miss(self, wanted: Counted, change: Change) -> str:
        """A row that does not fit `wanted`, with the wanted value beside each wrong one."""
        if change.op == wanted.op and wanted.rows.actor is not None:
            others = wanted.actors_of(change, self.outcome) - {wanted.rows.actor}
            if others:
                who = " and ".join(sorted(each or "the agent" for each in others))
                return f"{change.describe()} by {who}"
        if change.op != wanted.op or change.op == "delete":
            return change.describe()
        values = wanted.to or wanted.rows.where
        wrong = {
            column: value
            for column, value in values.items()
            if not fits(value, change.new[column], self.outcome, column=True)
        }
        if change.op == "insert":
            return change.describe(list(wrong), wrong)
        if not wanted.rows.includes(change, self.outcome):
            return change.describe()
        return change.describe(list(dict.fromkeys([*change.columns, *wrong])), wrong)

    def no_other_change(self) -> Line:
        """The last line of a grade, which fails if any changed column is still open."""
        found = [change for change, columns in self.open.items() if columns]
        found += self._unexplained_stamps()
        report = first_few(found, self.describe) or first_few(
            self.outcome.pending_harm, lambda each: f"{each[1].describe()}, once {each[0]} fires"
        )
        return Line(not report, "no other change", report or "none", guard=True)

    def describe(self, change: Change) -> str:
        """A row's open columns, each beside the value that was wanted, if that is known."""
        wanted = self.wanted[change]() if change in self.wanted else {}
        columns = self.open[change]
        return change.describe([each for each in columns if each in wanted] or columns, wanted)

    def _unexplained_stamps(self) -> list[Change]:
        """The rows whose only change is a column such as `updated_at`, with no reason for it.

        It is a reason that another changed row refers to it, as a new comment does to its issue, or
        that the solution stamps the same row.
        """
        stamped = set(self._only_stamped)
        referred_to = {
            frozen(value)
            for other in (self.outcome.changes if stamped else ())
            if other not in stamped
            for name, value in (*other.old.items(), *other.new.items())
            if list(other.key) != [name]
        }
        return [
            change
            for change in self._only_stamped
            if not referred_to.issuperset(map(frozen, change.key.values()))
            and not all(self._solution_stamps(change, column) for column in change.columns)
        ]
