"""`no_stray_writes`: judging every write of an episode, and not only its net change."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from worldhost.scenarios import Expectation, Line
from worldhost_grading.accounting import Account
from worldhost_grading.outcome import Change, Outcome
from worldhost_grading.rows import Unchanged
from worldhost_grading.times import is_write_stamp
from worldhost_grading.values import first_few, frozen


@dataclass(frozen=True, eq=False)
class NoStrayWrites(Expectation):
    """What `no_stray_writes` makes."""

    def __str__(self) -> str:
        return "no stray write, even one that was undone"

    def settle(self, account: Account, expectations: Sequence[Expectation]) -> Line:
        """Judge it, once every other expectation has accounted for its rows."""
        outcome = account.outcome
        protections = [each for each in expectations if isinstance(each, Unchanged)]
        found = [change.describe(columns) for change, columns in account.open.items() if columns]
        undone = [
            _Stray(write, _stray_columns(write, first, account, protections), first.op == "insert")
            for write, first in _writes(outcome)
        ]
        undone = [each for each in undone if each.columns]
        # The solution is played only if there is something for it to explain.
        if undone and outcome.solution is not None:
            undone = _beyond_the_solution(undone, outcome.solution)
        found += [f"{each.write.describe(each.columns)}, later undone" for each in undone]
        return Line(not found, str(self), first_few(found) or "none", guard=True)


class _Stray(NamedTuple):
    write: Change
    columns: list[str]
    is_to_a_new_row: bool


def _writes(outcome: Outcome) -> Iterator[tuple[Change, Change]]:
    """Each write in order, with the first write to the same row."""
    first: dict[Hashable, Change] = {}
    for write in map(Change, outcome.log):
        yield write, first.setdefault((write.place, frozen(write.key)), write)


def _undone_columns(write: Change, outcome: Outcome) -> list[str]:
    """The columns of one write that left no trace in the net change."""
    net = outcome.change_of(write.place, write.key.values())
    if write.op != "update":
        return [] if net is not None and net.op == write.op else write.columns
    return [
        column
        for column in write.columns
        if (net is None or column not in net.columns)
        and not is_write_stamp(column, write.new[column], outcome.period)
    ]


def _stray_columns(
    write: Change, first: Change, account: Account, protections: Sequence[Unchanged]
) -> list[str]:
    """The undone columns of a write that nothing allows.

    `where` is compared with the row as it started, so that one write cannot bring a row under an
    `allow` for the next.
    """
    outcome = account.outcome
    columns = _undone_columns(write, outcome)
    if not columns:
        return []
    allowed = {
        column
        for each in account.allowances
        if write.op in each.ops
        and each.rows.actor in (None, write.actor)
        and each.rows.includes(first, outcome)
        for column in each.rows.columns or columns
    }
    for each in protections:
        if each.actor not in (None, write.actor):
            continue
        if each.rows is None:
            return columns
        if each.rows.includes(first, outcome):
            allowed.difference_update(each.rows.columns or columns)
    return [column for column in columns if column not in allowed]


def _beyond_the_solution(undone: Sequence[_Stray], solution: Outcome) -> list[_Stray]:
    """Leave out what the solution also does and undoes, such as unlocking a row to edit it."""
    cells: set[Hashable] = set()
    # A temporary row may have a generated key, so these are only counted, by table.
    temporary: Counter[Hashable] = Counter()
    for write, first in _writes(solution):
        columns = _undone_columns(write, solution)
        if columns and first.op == "insert":
            temporary[write.place, write.op] += 1
        else:
            cells.update((write.place, write.op, frozen(write.key), column) for column in columns)
    left = []
    for write, columns, is_to_a_new_row in undone:
        row = write.place, write.op, frozen(write.key)
        unexplained = [column for column in columns if (*row, column) not in cells]
        if unexplained and is_to_a_new_row and temporary[write.place, write.op] > 0:
            temporary[write.place, write.op] -= 1
        elif unexplained:
            left.append(_Stray(write, unexplained, is_to_a_new_row))
    return left


def no_stray_writes() -> Expectation:
    """Expect every write to be one that the scenario asks for or allows, even if it was undone.

    "No other change" sees only the net change, so it passes an agent that edits other rows and
    restores them. This reads the whole log. A wanted column may still take other values on the way,
    and the agent may make any temporary change that the reference solution makes. It is a guard: it
    earns nothing, and breaking it makes the score 0.
    """
    return NoStrayWrites()
