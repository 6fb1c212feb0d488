"""Telling an integer key that a tool picks from one that SQLite numbers.

Berths 1 and 2, picked by deck, leave the same log as SQLite's numbering. Only playing the calls in
another order shows the difference.
"""

from __future__ import annotations

from collections.abc import Hashable

from worldhost_grading.callers import Callers
from worldhost_grading.generated import new_rows_by_column, numbered_by_sqlite
from worldhost_grading.keys import Column, Keys
from worldhost_grading.outcome import Change, Outcome
from worldhost_grading.scripts import own_cues, play
from worldhost_grading.values import frozen


def picked_keys(outcome: Outcome, solution: Outcome, keys: Keys) -> frozenset[Column]:
    """The integer keys in which the two differ, and which do not follow the order of the calls."""
    picked, callers = set(), Callers(solution)
    for column, rows in new_rows_by_column(solution, keys).items():
        place, name = column
        if len(rows) < 2 or type(rows[0].new[name]) is not int or name != keys.rowid(place):
            continue
        calls = sorted({solution.call_that_made(row) for row in rows} - {-1})
        # If each argument is in a row, comparing the rows already finds one that differs.
        if len(calls) < 2 or all(map(callers.stored_every_argument, rows)):
            continue
        ours = [each for each in outcome.changes if each.op == "insert" and each.place == place]
        is_same = _origins(outcome, ours, name) == _origins(solution, rows, name)
        if not is_same and not _follows_the_order(column, calls, solution, keys):
            picked.add(column)
    return frozenset(picked)


def _origins(side: Outcome, rows: list[Change], name: str) -> dict[int, Hashable]:
    """The arguments of the call that made each key."""
    calls = {row.new[name]: side.call_that_made(row) for row in rows}
    return {key: frozen(side.calls[call].arguments) for key, call in calls.items() if call >= 0}


def _follows_the_order(column: Column, calls: list[int], solution: Outcome, keys: Keys) -> bool:
    """Whether the keys still count up when the solution makes these `calls` in reverse."""
    swapped = dict(zip(calls, reversed(calls), strict=True))
    cues = [cue._replace(call=swapped.get(cue.call, cue.call)) for cue in own_cues(solution)]
    played = play(solution, cues, keys)
    numbered = numbered_by_sqlite(column, played, keys)
    rows = new_rows_by_column(played, keys).get(column, ())
    return all(row.new[column[1]] in numbered for row in rows)
