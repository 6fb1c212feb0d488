"""Calls that work from a starting state, found by trying each tool with values from its rows."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from worldhost import Instance
from worldhost.scenarios import Step
from worldhost_grading.audit.playing import Made, Play
from worldhost_grading.audit.samples import Samples
from worldhost_grading.audit.variation import Move
from worldhost_grading.outcome import Change

_TRIES = 90
_TRIES_FOR_AN_OPTION = 4
_MOST_EXAMPLES = 8
# The first write may leave its row as it was, and only log that.
_WRITES_OF_A_TOOL = 4
_QUIET_CALLS_OF_A_READ = 20
_NO_ROWS = Samples(None)


class Repertoire:
    """What an agent could do besides the task. `steps` are calls that may work, to try first.

    `known` is another actor's repertoire from the same start. A tool is searched again only if
    its calls there do not work alike for this actor.

    Attributes:
        writes: Calls that changed rows: for each tool, one for each set of columns that it changes.
        reads: One call of each tool that succeeded without ever writing.
        unused: The tools for which no arguments were found that they accept.
    """

    def __init__(
        self, instance: Instance, seed: int, steps: Sequence[Step], known: Repertoire | None = None
    ) -> None:
        self.samples: Samples = known.samples if known else Samples(instance)
        # Those limited to further agents too, whose calls a solution may have.
        self.schemas = {each["name"]: each["input_schema"] for each in instance.world.list_tools()}
        self.writes: list[Made] = []
        self.reads: list[Move] = []
        self.unused: list[str] = []
        for tool in (each["name"] for each in instance.tools()):
            if known and self._borrow(instance, tool, known):
                continue
            examples = [dict(each.arguments) for each in steps if each.tool == tool]
            self._explore(instance, tool, examples, random.Random(f"{seed}\0{tool}"))

    def _borrow(self, instance: Instance, tool: str, known: Repertoire) -> bool:
        """Take over the known calls of `tool`, if each of them still writes, or still reads."""
        writes = [_try(instance, each.move) for each in known.writes if each.move.tool == tool]
        reads = [_try(instance, move) for move in known.reads if move.tool == tool]
        if not all(each.is_write for each in writes):
            return False
        if any(each.error or each.records or each.is_barrier for each in reads):
            return False
        self.writes += writes
        self.reads += [each.move for each in reads]
        return bool(writes or reads)

    def _explore(
        self,
        instance: Instance,
        tool: str,
        examples: list[dict[str, Any]],
        generator: random.Random,
    ) -> None:
        schema = self.schemas[tool]
        required = schema.get("required", [])
        optional = [name for name in schema.get("properties", {}) if name not in required]
        effects: set[frozenset[Any]] = set()
        accepted: list[Move] = []

        def attempt(arguments: dict[str, Any]) -> bool:
            made = _try(instance, Move(tool, arguments, is_varied=True))
            if made.error is None and not made.is_barrier:
                accepted.append(made.move)
            effect = frozenset(
                (change.place, change.op, *change.columns) for change in map(Change, made.records)
            )
            if made.is_write and effect not in effects:
                effects.add(effect)
                self.writes.append(made)
            return made.is_write or made.is_barrier

        # A write may succeed and change nothing, so one quiet call does not show a read.
        enough = _QUIET_CALLS_OF_A_READ if required else 1
        examples = generator.sample(examples, min(len(examples), _MOST_EXAMPLES))
        written = int(any(map(attempt, examples)))
        for number in range(_TRIES):
            # Some tools need one of their optional arguments.
            extra = generator.sample(optional, min(len(optional), number % 2))
            written += attempt(self._arguments(tool, required + extra, generator))
            if written >= _WRITES_OF_A_TOOL or len(accepted) > enough:
                break
        for name in optional if accepted else ():
            for _ in range(_TRIES_FOR_AN_OPTION):
                known = generator.choice(accepted).arguments
                base = {key: value for key, value in known.items() if key in required}
                if attempt(base | self._arguments(tool, [name], generator)):
                    break
        if not accepted:
            self.unused.append(tool)
        elif not effects:
            self.reads.append(accepted[0])

    def _arguments(self, tool: str, names: list[str], generator: random.Random) -> dict[str, Any]:
        """Draw a value for each name. At times all are new, or as many as can be share a row."""
        schema = self.schemas[tool]
        parts = schema.get("properties", {})
        way = generator.choice(["new", "separate", "separate", "one row", "one row", "one row"])
        samples = _NO_ROWS if way == "new" else self.samples
        drawn = {name: samples.draw(name, parts.get(name, {}), schema, generator) for name in names}
        tables = {place: rows for place, rows in self.samples.rows.items() if rows}
        if not tables or way != "one row":
            return drawn
        words = tool.lower().replace(".", "_").split("_")
        place = max(
            tables,
            key=lambda place: (
                len(_from_row(tables[place][0], names)),
                sum(word in place.table.lower() for word in words),
                generator.random(),
            ),
        )
        found = _from_row(generator.choice(tables[place]), names)
        return drawn | {n: value for n, value in found.items() if type(value) is type(drawn[n])}


def _from_row(row: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    """The values of `row` for arguments called `key` or `issue_key`, by either column name."""
    return {
        name: row[column]
        for name in names
        for column in sorted(row, key=lambda column: column == name)
        if column == name or column.endswith(f"_{name}") or name.endswith(f"_{column}")
    }


def _try(instance: Instance, move: Move) -> Made:
    with instance.fork() as fork:
        play = Play(fork)
        with suppress(Exception):
            play.make(move)
        return play.made[0]
