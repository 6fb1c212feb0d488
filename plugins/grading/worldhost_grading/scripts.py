"""Playing the solution's calls again, in another order or at other times."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from worldhost import LogRecord
from worldhost.scenarios import Player
from worldhost_grading.keys import Column, Keys
from worldhost_grading.outcome import Outcome, Place, outcome_of
from worldhost_grading.patterns import NAMES_AN_ID, VARYING
from worldhost_grading.times import TIME_TEXT
from worldhost_grading.values import frozen, leaves
from worldhost_grading.world_made import shifted_ids


class Cue(NamedTuple):
    """One of the solution's calls, by its number, and the clock reading to play it at."""

    call: int
    reading: int


class Renames:
    """The ids that the solution's calls made, each with what the same call made elsewhere.

    A later call that names one must be given the other, or it would act on another row.
    """

    def __init__(self, solution: Outcome, keys: Keys, as_agent: bool = True) -> None:
        self._solution, self._keys = solution, keys
        self._texts: dict[str, str] = {}
        self._numbers: dict[tuple[Column, int], int] = {}
        # At the agent's times, the world's own rows get the ids that they had for the agent.
        for column, old, new in shifted_ids(solution, keys.outcome, keys) if as_agent else ():
            self._learn_value(column, old, new, set())

    def learn(self, call: int, elsewhere: Sequence[LogRecord]) -> None:
        """Pair the rows that the solution's `call` inserted with those inserted `elsewhere`."""
        given = {str(leaf) for _, leaf in leaves(self._solution.calls[call].arguments)}
        others = _new_rows(elsewhere)
        for place, rows in _new_rows(self._solution.writes_by_call.get(call, ())).items():
            for row, other in zip(rows, others.get(place, ()), strict=False):
                for name, old in row.items():
                    if old != other[name] and name not in self._keys.references(place):
                        self._learn_value((place, name), old, other[name], given)

    def _learn_value(self, column: Column, old: Any, new: Any, given: set[str]) -> None:
        if type(old) is int and type(new) is int:
            self._numbers[column, old] = new
        elif isinstance(old, str) and isinstance(new, str) and old not in given:
            is_key = column[1] in self._keys.unique[column[0]]
            could_be_id = VARYING.search(old) and " " not in old and not TIME_TEXT.fullmatch(old)
            if old and (is_key or could_be_id):
                self._texts[old] = new

    def arguments(self, call: int) -> Any:
        """The arguments of the solution's `call`, with the ids that are known so far replaced."""
        arguments = self._solution.calls[call].arguments
        if not self._texts and not self._numbers:
            return arguments
        # A number is an id only if the call used it as one: as a foreign key, or as a row's key.
        numbers: dict[int, tuple[str, int]] = {}
        for record in self._solution.writes_by_call.get(call, ()):
            place = Place(record.world, record.table)
            for name, value in (record.new_row or record.old_row or {}).items():
                names_its_row = record.op != "insert" and name in record.key
                if type(value) is int and (names_its_row or name in self._keys.references(place)):
                    new = self._numbers.get((self._keys.origin(place, name), value))
                    if new is not None:
                        numbers[value] = name, new
        uses = Counter(leaf for _, leaf in leaves(arguments) if type(leaf) is int)

        def replaced(value: Any, name: str) -> Any:
            if isinstance(value, Mapping):
                return {key: replaced(item, str(key)) for key, item in value.items()}
            if isinstance(value, list):
                return [replaced(item, name) for item in value]
            if type(value) is int and value in numbers:
                column, new = numbers[value]
                is_the_id = uses[value] == 1 or name == column or NAMES_AN_ID.search(name)
                return new if is_the_id else value
            return self._in_text(value) if isinstance(value, str) else value

        return replaced(arguments, "")

    def _in_text(self, text: str) -> str:
        if text in self._texts:
            return self._texts[text]
        inside = [old for old in self._texts if old in text and not old.isdigit()]
        if not inside:
            return text
        choices = "|".join(map(re.escape, sorted(inside, key=len, reverse=True)))
        return re.sub(rf"(?<!\w)(?:{choices})(?!\w)", lambda old: self._texts[old[0]], text)


def _new_rows(records: Sequence[LogRecord]) -> dict[Place, list[dict[str, Any]]]:
    """The inserted rows of each table, in an order that does not depend on their ids."""
    found: dict[Place, list[dict[str, Any]]] = {}
    for record in records:
        if record.op == "insert":
            found.setdefault(Place(record.world, record.table), []).append(record.new_row or {})
    for rows in found.values():
        rows.sort(key=lambda row: [VARYING.sub("#", str(value)) for value in row.values()])
    return found


def play(solution: Outcome, cues: Sequence[Cue], keys: Keys, *, other_ids: bool = False) -> Outcome:
    """Play the solution's calls as `cues` say. The result's call `n` is `cues[n]`."""

    def script(player: Player) -> None:
        renames = Renames(solution, keys, as_agent=not other_ids)
        for call, reading in cues:
            renames.learn(call, player(solution.calls[call].tool, renames.arguments(call), reading))

    assert solution.experiment is not None
    played = solution.experiment(tuple(cues), script, other_ids=other_ids)
    whole = outcome_of(played, episode=solution.episode)
    return solution.agents_part(whole) if solution.agents_part else whole


def own_cues(solution: Outcome) -> list[Cue]:
    """The solution as it was played."""
    return [Cue(number, call.reading) for number, call in enumerate(solution.calls)]


def agents_cues(outcome: Outcome, solution: Outcome, keys: Keys) -> list[Cue]:
    """The solution's calls in the agent's order, at the agent's clock readings.

    A call that writes nothing comes just before the first write that it preceded. A write that the
    agent did not make comes last.
    """
    partners = _partners(outcome, solution, keys)
    writes = [
        Cue(call, outcome.calls[partners[call]].reading)
        for call in sorted(partners, key=partners.__getitem__)
    ]
    last = writes[-1].reading if writes else solution.period[0]
    writes += [Cue(call, last) for call in solution.writes_by_call if call not in partners]
    cues, done = [], 0
    for write in writes:
        reads = [call for call in range(done, write.call) if call not in solution.writes_by_call]
        cues += [*(Cue(call, write.reading) for call in reads), write]
        done = max(done, write.call)
    return cues


def _partners(outcome: Outcome, solution: Outcome, keys: Keys) -> dict[int, int]:
    """For each of the solution's calls that write, the agent's call that is most like it.

    A wrong guess forgives nothing: the rows that it leads to are not the agent's.
    """
    lasting = {
        number
        for change in outcome.changes
        for number in (
            [outcome.call_that_made(change)]
            if change.op == "insert"
            else [each.i for each in outcome.history(change)]
        )
    }
    free = {
        number: _traits(outcome.calls[number].tool, outcome.calls[number].arguments, records)
        for number, records in outcome.writes_by_call.items()
        if number in lasting
    }
    as_written = {
        call: _traits(solution.calls[call].tool, solution.calls[call].arguments, records)
        for call, records in solution.writes_by_call.items()
    }
    partners, renames = {}, Renames(solution, keys)
    for call, records in solution.writes_by_call.items():
        del as_written[call]
        traits = _traits(solution.calls[call].tool, renames.arguments(call), records)
        equal = [number for number, other in free.items() if other == traits]
        # Leave a call that is exactly a later one of the solution's for that one.
        reserved = set() if equal else set(as_written.values())
        candidates = equal[:1] or [
            number
            for number, other in free.items()
            if other.tables & traits.tables and other not in reserved
        ]
        if candidates:
            partners[call] = max(candidates, key=lambda number: traits.likeness(free[number]))
            del free[partners[call]]
            renames.learn(call, outcome.writes_by_call[partners[call]])
    return partners


class _Traits(NamedTuple):
    """What a call was given, and how it wrote to which tables."""

    tool: str
    values: frozenset[tuple[str, Hashable]]
    tables: frozenset[tuple[str, str, str]]

    def likeness(self, other: _Traits) -> tuple[bool, int, bool]:
        ours, theirs = ({value for _, value in each.values} for each in (self, other))
        inserts = any(op == "insert" for *_, op in self.tables & other.tables)
        return inserts, len(ours & theirs), self.tool == other.tool


def _traits(tool: str, arguments: Any, records: Sequence[LogRecord]) -> _Traits:
    values = frozenset((name, frozen(leaf)) for name, leaf in leaves(arguments))
    return _Traits(tool, values, frozenset((each.world, each.table, each.op) for each in records))
