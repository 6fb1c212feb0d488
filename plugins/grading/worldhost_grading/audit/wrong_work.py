"""Variations of a solution's calls that a grader should fail."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from worldhost.recordings import jsonable
from worldhost_grading.audit.playing import Made, Play
from worldhost_grading.audit.repertoire import Repertoire
from worldhost_grading.audit.samples import form_of
from worldhost_grading.audit.terms import Terms
from worldhost_grading.audit.variation import Move, Variation
from worldhost_grading.values import leaves
from worldhost_grading.wording import say, say_fields
from worldhost_grading.writers import by

_WRITES_OF_A_TOOL = 3
_MOST_CANDIDATES = 12


@dataclass(frozen=True)
class Candidates:
    """Variations with one purpose. They are tried until the world has accepted `wanted` of them."""

    variations: Sequence[Variation]
    wanted: int = 1


def describe(move: Move) -> str:
    step = "" if move.origin is None else f"call {move.origin + 1}, "
    arguments = say_fields(move.arguments, 160) if move.arguments else ""
    return f"{step}{move.tool}({arguments}){by(move.actor)}"


def chosen_writes(solved: Play, generator: random.Random) -> list[int]:
    """The positions of the writes to vary. Of many alike, the first, the last and one between."""
    alike: dict[tuple[str, ...], list[int]] = {}
    for at, made in enumerate(solved.made):
        if made.is_write:
            alike.setdefault((made.move.tool, *sorted(made.move.arguments)), []).append(at)
    chosen: list[int] = []
    for positions in alike.values():
        is_few = len(positions) <= 2 * _WRITES_OF_A_TOOL
        ends = [positions[0], positions[-1]]
        chosen += positions if is_few else [*ends, generator.choice(positions[1:-1])]
    return sorted(chosen)


class WrongWork:
    """Makes the variations for one solution."""

    def __init__(
        self, solved: Play, repertoire: Repertoire, terms: Terms, generator: random.Random
    ) -> None:
        self._solved, self._repertoire, self._terms = solved, repertoire, terms
        self._generator, self._moves = generator, solved.moves
        self._seen = list(leaves(jsonable([made.result for made in solved.made])))
        # A conversation may end with the solution's last words, after which no call is taken.
        self._end = len(self._moves)
        if solved.instance.scenario and solved.instance.scenario.user:
            writes = [at + 1 for at, made in enumerate(solved.made) if made.is_write]
            self._end = max(writes, default=0)

    def __iter__(self) -> Iterator[Candidates]:
        moves = self._moves
        for at in chosen_writes(self._solved, self._generator):
            move, before, after = moves[at], moves[:at], moves[at + 1 :]
            text = describe(move)
            yield Candidates(
                [Variation("omitted_write", f"leave out {text}", move.tool, before + after)]
            )
            twice = [*before, move, replace(move, origin=None, is_varied=True), *after]
            yield Candidates([Variation("repeated_write", f"make {text} twice", move.tool, twice)])
            yield from self._other_arguments(at)
        for made in self._repertoire.writes:
            yield Candidates([self._stray(made.move)])
        for move in self._on_the_same_rows():
            yield Candidates([self._stray(move)])

    def _stray(self, move: Move) -> Variation:
        moves = [*self._moves[: self._end], move, *self._moves[self._end :]]
        return Variation("stray_write", f"also call {describe(move)}", move.tool, moves)

    def _other_arguments(self, at: int) -> Iterator[Candidates]:
        made = self._solved.made[at]
        move, samples = made.move, self._repertoire.samples
        schema = self._repertoire.schemas.get(move.tool, {})
        for name, part in schema.get("properties", {}).items():
            if self._terms.is_free_argument(move.tool, name):
                continue
            value = move.arguments.get(name, part.get("default"))
            others = samples.other_values(value, name, part, schema, self._generator, self._seen)
            others = others[:_MOST_CANDIDATES]
            is_row = name in schema.get("required", ()) and self._names_a_row(made, name)
            kind = "other_row" if is_row else "changed_argument"
            varied = [
                replace(move, arguments=move.arguments | {name: each}, is_varied=True)
                for each in others
            ]
            variations = [
                Variation(
                    kind,
                    f"in {describe(move)}, make {name} {say(each.arguments[name])}",
                    f"{move.tool}.{name}",
                    [*self._moves[:at], each, *self._moves[at + 1 :]],
                )
                for each in varied
            ]
            if name not in move.arguments:
                yield Candidates(variations)
            else:
                yield Candidates(variations, len(others) if "enum" in form_of(part, schema) else 3)
            if is_row:
                yield Candidates([self._stray(replace(each, origin=None)) for each in varied])

    def _names_a_row(self, made: Made, name: str) -> bool:
        value = made.move.arguments.get(name)
        if not isinstance(value, str | int) or isinstance(value, bool):
            return False
        old_keys = [v for each in made.records if each.op != "insert" for v in each.key.values()]
        return value in old_keys or self._repertoire.samples.is_key(value, name)

    def _on_the_same_rows(self) -> Iterator[Move]:
        """The world's other writes, aimed at the first row that the solution writes to."""
        writes = [made for made in self._solved.made if made.is_write]
        named: dict[str, Any] = {
            name: value
            for made in writes[:1]
            for name, value in made.move.arguments.items()
            if self._names_a_row(made, name)
        }
        for move in (made.move for made in self._repertoire.writes):
            required = self._repertoire.schemas[move.tool].get("required", ())
            shared = {name: value for name, value in named.items() if name in required}
            if shared and move.tool != writes[0].move.tool:
                yield replace(move, arguments=move.arguments | shared)
