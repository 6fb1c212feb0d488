"""Playing a solution, or a variation of it, on an instance or in a recorded episode."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from worldhost import Instance, LogRecord, Scenario, ToolError
from worldhost.recordings import jsonable
from worldhost.scenarios import Caller, run_solution
from worldhost_grading.audit.variation import Move, Variation
from worldhost_grading.outcome import Change, Place
from worldhost_grading.patterns import NAMES_AN_ID
from worldhost_grading.times import as_ms
from worldhost_grading.values import leaves

SAY = "say"
# A call after which the clock has moved on by more than this has waited.
_LONGEST_TICK_MS = 1000
_TOKEN = re.compile(r"(?=.*\d)\S{6,}|[A-Za-z_-]*[a-z][A-Z][A-Za-z]{6,}")


@dataclass
class Made:
    """A call that was made, with what came of it."""

    move: Move
    result: Any = None
    error: str | None = None
    records: list[LogRecord] = field(default_factory=list)
    reading: int = 0
    # It spoke to the user or let time pass, so other calls cannot be moved past it.
    is_barrier: bool = False

    @property
    def is_write(self) -> bool:
        return bool(self.records) and not self.is_barrier


class NewIds:
    """The ids that the solution's calls made, each with what the same call made in a variation."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self.numbers: dict[tuple[str, str, int], int] = {}

    def learn(self, original: Made, made: Made, numbered: set[tuple[Place, str]]) -> None:
        given = {leaf for each in (original, made) for _, leaf in leaves(each.move.arguments)}
        inserts = ([r for r in each.records if r.op == "insert"] for each in (original, made))
        for old, new in zip(*inserts, strict=False):
            place, old_row, new_row = Place(old.world, old.table), old.new_row, new.new_row
            if place != Place(new.world, new.table) or not old_row or not new_row:
                continue
            for column, value in old_row.items():
                other = new_row[column]
                is_key = column in old.key or (place, column) in numbered
                if value == other or as_ms(value) is not None:
                    continue
                if type(value) is int and type(other) is int and is_key:
                    self.numbers[old.table, column, value] = other
                elif isinstance(value, str) and isinstance(other, str) and value not in given:
                    is_id = (is_key and re.search(r"\d", value)) or _TOKEN.fullmatch(value)
                    if is_id and other not in given:
                        self.texts[value] = other

    def renamed(self, value: Any, name: str = "") -> Any:
        """`value`, which the solution used, with the variation's ids in place of its own."""
        if not self.texts and not self.numbers:
            return value
        if isinstance(value, Mapping):
            return {key: self.renamed(item, str(key)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.renamed(item, name) for item in value]
        if isinstance(value, str) and self.texts:
            choices = "|".join(map(re.escape, sorted(self.texts, key=len, reverse=True)))
            return re.sub(rf"(?<!\w)(?:{choices})(?!\w)", lambda old: self.texts[old[0]], value)
        if type(value) is int and name:
            for (table, column, old), new in self.numbers.items():
                stem = NAMES_AN_ID.sub("", name).lower()
                if old == value and (name == column or (stem and table.lower().startswith(stem))):
                    return new
        return value

    def is_renumbering(self, old: Any, new: Any) -> bool:
        return any(key[2] == old and value == new for key, value in self.numbers.items())


class Play:
    """The calls made on one instance. `call` makes them there, if not `Instance.invoke`."""

    def __init__(self, instance: Instance, call: Caller | None = None) -> None:
        self.instance = instance
        self.start = instance.clock.ms()
        self.made: list[Made] = []
        self.answer: Any = None
        self.ids = NewIds()
        self._call = call or instance.invoke

    @property
    def period(self) -> tuple[int, int]:
        return self.start, self.instance.clock.ms()

    @property
    def moves(self) -> list[Move]:
        return [each.move for each in self.made]

    def continued_on(self, fork: Instance) -> Play:
        """This play so far, on a fork of its instance."""
        twin = Play(fork)
        twin.start, twin.made, twin.answer = self.start, self.made.copy(), self.answer
        return twin

    def make(self, move: Move) -> Any:
        """Make one call and note it. Raises what the call raises."""
        instance = self.instance
        made, position = Made(move, reading=instance.clock.ms()), instance.call_count
        self.made.append(made)
        try:
            result = self._call(move.tool, copy.deepcopy(move.arguments), actor=move.actor)
            made.result = copy.deepcopy(result)
            return result
        except Exception as error:
            made.error = error.code if isinstance(error, ToolError) else "internal_error"
            raise
        finally:
            own = [each for each in instance.call_log()[position:] if each.event is None]
            made.records = [record for each in own for record in each.records]
            has_waited = instance.clock.ms() - made.reading > _LONGEST_TICK_MS
            made.is_barrier = has_waited or (move.tool == SAY and not own)

    def solve(self, scenario: Scenario) -> None:
        """Play the reference solution. Raises `SolutionError`."""

        def call(tool: str, arguments: dict[str, Any], actor: str | None = None) -> Any:
            return self.make(Move(tool, jsonable(arguments), origin=len(self.made), actor=actor))

        if scenario.solution is not None:
            self.answer = jsonable(run_solution(scenario, call))

    def vary(self, scenario: Scenario, solved: Play, variation: Variation) -> None:
        """Play `variation`, apart from the moves that this play has made already."""
        numbered = _numbered(self.instance)
        if variation.moves is None:
            self.solve(scenario)
            for original, made in zip(solved.made, self.made, strict=False):
                self.ids.learn(original, made, numbered)
        else:
            for move in variation.moves[len(self.made) :]:
                arguments = self.ids.renamed(move.arguments)
                # A refusal or a crash is what an agent would get too, and is noted in `made`.
                with suppress(Exception):
                    self.make(replace(move, arguments=arguments))
                if move.origin is not None:
                    self.ids.learn(solved.made[move.origin], self.made[-1], numbered)
            self.answer = self._renamed_answer(solved)
        if variation.reply is not None:
            (self.answer,) = variation.reply

    def _renamed_answer(self, solved: Play) -> Any:
        # A bare number is followed as an id only if a write returned it.
        returned = [
            (name, leaf) for each in solved.made if each.is_write for name, leaf in _parts(each)
        ]
        names = [name for name, leaf in returned if type(leaf) is int and leaf == solved.answer]
        return self.ids.renamed(solved.answer, (names[0] or "id") if names else "")

    def changes(self, *, with_worlds: bool = False) -> list[Change]:
        """The rows that ended up different. By default, only in columns that the calls wrote."""
        changes = [each for each in map(Change, self.instance.diff()) if each.columns]
        if with_worlds or not self.instance.world_log():
            return changes
        written: dict[tuple[Place, str], set[str]] = {}
        for change in (Change(record) for each in self.made for record in each.records):
            written.setdefault((change.place, repr(change.key)), set()).update(change.columns)
        for change in changes:
            own = written.get((change.place, repr(change.key)), set())
            change.columns = [column for column in change.columns if column in own]
        return [change for change in changes if change.columns]


def _parts(made: Made) -> list[tuple[str, Any]]:
    return list(leaves(jsonable(made.result)))


def _numbered(instance: Instance) -> set[tuple[Place, str]]:
    return {
        (Place(node.path, table), column)
        for node in instance.world.plan().nodes
        for table, _, column in (name.rpartition(".") for name in node.world.numbered_columns)
    }
