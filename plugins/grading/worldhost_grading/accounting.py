"""The account of an episode's net change: every changed column is expected, allowed or stray."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from worldhost.scenarios import Line
from worldhost_grading.assignment import assign
from worldhost_grading.outcome import Change, Outcome
from worldhost_grading.rows import Allowance, Counted
from worldhost_grading.stamps import Asked
from worldhost_grading.times import instant, is_during, is_write_stamp
from worldhost_grading.unnamed import Sides, Unnamed
from worldhost_grading.values import frozen, some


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


class Account:
    def __init__(self, outcome: Outcome, allowances: Sequence[Allowance]) -> None:
        self.outcome = outcome
        self.allowances = allowances
        # What nothing has accounted for yet.
        self.open = {each: open_columns(each, allowances, outcome) for each in outcome.changes}
        self._asked = Asked()
        self._unnamed: dict[Counted, Unnamed] = {}
        self._only_stamped = [
            change
            for change, columns in self.open.items()
            if not columns and not any(each.covers(change, outcome) for each in allowances)
        ]

    def settle(self, counted: Sequence[Counted]) -> list[Line]:
        """Give each changed row to at most one of `counted`, and judge them."""
        changes, counts = self.outcome.changes, [each.count for each in counted]
        fitting = [
            [row for row, change in enumerate(changes) if each.fits(change, self.outcome)]
            for each in counted
        ]
        whole = [
            [row for row in rows if not self._left_by(each, changes[row])]
            for each, rows in zip(counted, fitting, strict=True)
        ]
        owner = assign(whole, counts)
        lines = self._lines(counted, fitting, owner)
        all_owned = all(row in owner for rows in fitting for row in rows)
        if whole != fitting and not (all_owned and all(line.passed for line in lines)):
            # Share out the rows with stray columns too, so that the report names those columns.
            owner = assign(fitting, counts)
            lines = self._lines(counted, fitting, owner)
        owned: dict[Counted, list[Change]] = {}
        for row, taker in sorted(owner.items()):
            if self.open[change := changes[row]]:
                self.open[change] = self._left_by(counted[taker], change)
                owned.setdefault(counted[taker], []).append(change)
        for each, unnamed in self._unnamed.items():
            self.open.update(unnamed.repeats(owned.get(each, ())))
        return lines

    def _left_by(self, taker: Counted, change: Change) -> list[str]:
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
        if taker not in self._unnamed:
            self._unnamed[taker] = Unnamed(taker, self.sides)
        return self._unnamed[taker].differences(change)

    @cached_property
    def sides(self) -> Sides:
        assert self.outcome.solution is not None
        return Sides(self.outcome, self.outcome.solution)

    def _comes_with(self, taker: Counted, change: Change, column: str) -> bool:
        """Whether `column` is a time that the wanted update sets, as closing sets `closed_at`."""
        outcome, value = self.outcome, change.new[column]
        if (ms := instant(value)) is None or outcome.solve is not None:
            return self._solution_stamps(change, column)
        writes = (record.after or {} for record in reversed(outcome.history(change)))
        last = next(written for written in writes if column in written)
        return (
            is_during(value, outcome.period)
            and not taker.to.keys().isdisjoint(last)
            and not self._asked.by(outcome.calls_on(change), ms)
        )

    def _solution_stamps(self, change: Change, column: str) -> bool:
        """Whether the agent and the solution both generated a time in this column and row."""
        value = change.new[column]
        if instant(value) is None or (solution := self.outcome.solution) is None:
            return False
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
            # A row that fits and has no owner is one too many. A count of 0 forbids owned ones too.
            own = [row for row in rows if owner.get(row, taker) == taker or each.count.high == 0]
            found = f"{len(own)}: {some(own, lambda row: self.outcome.changes[row].describe())}"
            if not own:
                found = "none"
            if len(own) < each.count.low:
                found += self._near_misses(each, rows, own)
            too_many = len(own) > each.count.high
            guard = each.count.low == 0 or too_many
            lines.append(Line(len(own) in each.count, str(each), found, guard))
        return lines

    def _near_misses(self, wanted: Counted, fitting: list[int], own: list[int]) -> str:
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
        return f" (but {some(others, Change.describe)})" if others else ""

    def strays(self) -> Line:
        found = [change.describe(columns) for change, columns in self.open.items() if columns]
        found += [change.describe() for change in self._unexplained_stamps()]
        return Line(not found, "no other change", some(found) or "none", guard=True)

    def _unexplained_stamps(self) -> list[Change]:
        """A row may be stamped because of a change that refers to it, as by a new comment."""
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
