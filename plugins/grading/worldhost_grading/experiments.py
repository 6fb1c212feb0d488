"""Finding out why a new row differs from the solution's, by playing the solution differently.

Each experiment returns new `Sides` to judge the rows by, or None if it showed nothing. The host
keeps the plays, so rollouts that differ from the solution in the same way share one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from worldhost_grading.accounting import Account
from worldhost_grading.callers import values_given
from worldhost_grading.generated import new_rows_by_column
from worldhost_grading.keys import Column
from worldhost_grading.outcome import Change, Outcome
from worldhost_grading.patterns import VARYING, WORD, drawn_pattern
from worldhost_grading.scripts import agents_cues, own_cues, play
from worldhost_grading.sides import Sides
from worldhost_grading.trial import Trial
from worldhost_grading.values import UUID, frozen

# How many characters must vary for a drawn value to be an id, and not a choice such as a seat.
_SHORTEST_KEY, _SHORTEST_TOKEN = 4, 6


def _has_unexplained_new_row(account: Account) -> bool:
    """Whether a new row is unlike the solution's in a value that its call was not given."""
    outcome = account.outcome
    given: dict[int, set[Hashable]] = {}
    for change, wanted in account.wanted.items():
        if change.op == "insert" and account.open[change]:
            call = outcome.call_that_made(change)
            if call not in given:
                given[call] = values_given(outcome, call)
            # With several new rows in the table, `wanted` may be of another than the one meant.
            if _has_sibling(change, outcome) or any(
                frozen(change.new[column]) not in given[call] for column in wanted()
            ):
                return True
    return False


def _has_sibling(change: Change, outcome: Outcome) -> bool:
    return any(
        each.op == "insert" and each.place == change.place and each is not change
        for each in outcome.changes
    )


def with_other_ids(account: Account) -> Sides | None:
    """Play the solution with other `ctx.ids`. A column whose values all change is drawn from it."""
    if not _has_unexplained_new_row(account):
        return None
    sides = account.sides
    solution, keys = sides.solution, sides.keys
    if not solution.issued.any_drawn:
        return None
    played = play(solution, own_cues(solution), keys, other_ids=True)
    first, second = (
        {
            column: [row.new[column[1]] for row in rows]
            for column, rows in new_rows_by_column(side, keys).items()
        }
        for side in (solution, played)
    )
    changed = {
        column: values
        for column, values in first.items()
        if column in second and set(map(frozen, values)).isdisjoint(map(frozen, second[column]))
    }
    texts = [each for values in changed.values() for each in values if isinstance(each, str)]
    drawn = {}
    for column, values in changed.items():
        fixed = _fixed_words(values, second[column])
        if _are_ids(values, fixed, column[1] in keys.unique[column[0]], texts):
            drawn[column] = fixed
    findings = replace(sides.findings, drawn=drawn)
    return Sides(sides.outcome, solution, keys, findings) if drawn else None


def _fixed_words(one: Sequence[Any], other: Sequence[Any]) -> frozenset[str]:
    """The words that two sets of drawn values share, such as "ch" in `ch_8f3a`."""

    def words(values: Sequence[Any]) -> Counter[str]:
        found = [word for value in values for word in WORD.findall(UUID.sub("", str(value)))]
        # "E" in E1234 is a prefix, but "a" in a3f9 is chance.
        prefixes = [word.rstrip("0123456789") for word in found if not word.isalpha()]
        return Counter(found + [prefix for prefix in prefixes if prefix.isalpha()])

    ours, theirs = words(one), words(other)
    return frozenset(word for word, count in ours.items() if theirs[word] == count)


def _are_ids(values: Sequence[Any], fixed: frozenset[str], is_key: bool, texts: list[str]) -> bool:
    """Whether drawn values are ids. One that only mentions another id must follow that id."""
    if all(type(value) is int for value in values):
        return is_key and all(len(str(value)) >= _SHORTEST_KEY for value in values)
    if not all(isinstance(value, str) and not {" ", '"'} & set(value) for value in values):
        return False
    if any(
        len(text) >= _SHORTEST_KEY and text != values[0] and text in values[0] for text in texts
    ):
        return False
    shortest = _SHORTEST_KEY if is_key else _SHORTEST_TOKEN
    patterns = [drawn_pattern(value, fixed).replace("#", "") for value in values]
    return all(
        len("".join(WORD.findall(value))) - len("".join(WORD.findall(pattern))) >= shortest
        for value, pattern in zip(values, patterns, strict=True)
    )


def as_the_agent_played(account: Account) -> Sides | None:
    """Play the solution's calls in the agent's order and at the agent's clock readings.

    That play takes the solution's place, if it did the same work and only numbered its new rows
    differently. The agent must then have exactly its values.
    """
    if not _has_unexplained_new_row(account):
        return None
    sides = account.sides
    cues = agents_cues(sides.outcome, sides.solution, sides.keys)
    writes = sides.solution.writes_by_call
    if [cue for cue in cues if cue.call in writes] == [
        cue for cue in own_cues(sides.solution) if cue.call in writes
    ]:
        return None
    trial = Trial(account, cues)
    if not trial.did_the_same_work():
        return None
    return Sides(sides.outcome, trial.played, sides.keys, sides.findings)


def with_equal_calls_swapped(account: Account) -> Sides | None:
    """Let rows that the solution made by one repeated call trade their numbers.

    Playing equal calls in another order gives the same values, so this needs no play.
    """
    if not account.wanted and not account.is_linked_differently:
        return None
    sides = account.sides
    solution = sides.solution
    # Number the stretches of one tool's calls, because other work between two calls may matter.
    kinds: dict[int, str] = {}
    by_tool = groupby(solution.writes_by_call, key=lambda call: solution.calls[call].tool)
    for stretch, (_, calls) in enumerate(by_tool):
        kinds |= {call: f"{stretch} {solution.calls[call].arguments}" for call in calls}
    if len(set(kinds.values())) == len(kinds):
        return None
    interchangeable: dict[Column, dict[Any, str]] = {}
    for column, rows in new_rows_by_column(solution, sides.keys).items():
        place, name = column
        values: dict[str, list[Any]] = {}
        for row in rows:
            value, kind = row.new[name], kinds.get(solution.call_that_made(row))
            is_key = isinstance(value, str) and name in sides.keys.unique[place]
            if kind and (is_key or type(value) is int):
                values.setdefault(f"{kind} {VARYING.sub('#', str(value))}", []).append(value)
        for kind, alike in values.items():
            if len(set(alike)) == len(alike) > 1:
                interchangeable.setdefault(column, {}).update(dict.fromkeys(alike, kind))
    findings = replace(sides.findings, interchangeable=interchangeable)
    return Sides(sides.outcome, solution, sides.keys, findings) if interchangeable else None


EXPERIMENTS = (with_other_ids, as_the_agent_played, with_equal_calls_swapped)
