"""Variations of a solution's calls that a grader should pass, if they do the same work."""

from __future__ import annotations

import random
from collections.abc import Iterator
from itertools import pairwise

from worldhost import Clock, Scenario
from worldhost_grading.audit.playing import Play
from worldhost_grading.audit.repertoire import Repertoire
from worldhost_grading.audit.terms import Terms
from worldhost_grading.audit.variation import Move, Variation
from worldhost_grading.audit.wrong_work import Candidates, describe

# Short enough that the date, and so the right answer, stays the same.
_LATER_SECONDS = 137
_MOST_SWAPS = 8
_MOST_READS = 4


def right_work(
    scenario: Scenario, solved: Play, repertoire: Repertoire, terms: Terms, generator: random.Random
) -> Iterator[Candidates]:
    seed = generator.getrandbits(31)
    yield Candidates([Variation("other_seed", f"start with the seed {seed}", reset={"seed": seed})])
    now = Clock(solved.start + 1000 * _LATER_SECONDS).iso()
    later = f"start {_LATER_SECONDS} seconds later, at {now}"
    yield Candidates([Variation("later_clock", later, reset={"now": now})])
    yield from _swaps(solved, generator)
    user = scenario.user
    restricted = terms.restricted_tools().union(user.ends_on if user else ())
    # One more call is no harmless change for a solution that uses all that its user permits.
    if user and user.max_steps is not None and len(solved.made) + 2 > user.max_steps:
        return
    own = [m.move for m in solved.made if not (m.records or m.is_barrier or m.error)]
    writers = {made.move.tool for made in repertoire.writes}
    writers |= {made.move.tool for made in solved.made if made.records}
    # A tool that takes arguments may be a write that had nothing to do, so it is a last resort.
    others = [each for each in repertoire.reads if not each.arguments]
    others = others if others or own else repertoire.reads
    others = generator.sample(others, len(others))
    reads: dict[str, Move] = {}
    for move in own + others:
        if move.tool not in restricted | writers:
            reads.setdefault(move.tool, move)
    for move in list(reads.values())[: len({each.tool for each in own}) + _MOST_READS]:
        yield Candidates([_first("extra_read", "first call", move, solved)])
    errors = sum(made.error is not None for made in solved.made)
    if not (user and user.max_errors is not None and errors + 1 >= user.max_errors):
        yield from _refusals(solved, repertoire, restricted)


def _first(kind: str, verb: str, move: Move, solved: Play) -> Variation:
    added = Move(move.tool, move.arguments, is_varied=True, actor=move.actor)
    return Variation(kind, f"{verb} {describe(added)}", move.tool, [added, *solved.moves])


def _refusals(solved: Play, repertoire: Repertoire, restricted: set[str]) -> Iterator[Candidates]:
    """For each tool of the solution's, a first try with a misspelt argument."""
    moves = {made.move.tool: made.move for made in solved.made if not made.is_barrier}
    for move in list(moves.values()) or repertoire.reads[:1]:
        if move.tool not in restricted:
            arguments = move.arguments | {"no_such_argument": True}
            mistaken = Move(move.tool, arguments, actor=move.actor)
            yield Candidates([_first("refused_call", "first be refused", mistaken, solved)])


def _swaps(solved: Play, generator: random.Random) -> Iterator[Candidates]:
    """Move a write to just after the next one. Reads stay ahead of the writes that they precede."""
    made, moves = solved.made, solved.moves
    pairs = [
        (one, other)
        for one, other in pairwise(at for at, each in enumerate(made) if each.is_write)
        if not any(each.is_barrier for each in made[one:other])
        and (moves[one].tool, moves[one].arguments) != (moves[other].tool, moves[other].arguments)
    ]
    generator.shuffle(pairs)
    pairs.sort(key=lambda pair: moves[pair[0]].tool == moves[pair[1]].tool)
    for one, other in sorted(pairs[:_MOST_SWAPS]):
        order = [*moves[:one], *moves[one + 1 : other + 1], moves[one], *moves[other + 1 :]]
        text = f"make {describe(moves[one])} after {describe(moves[other])}"
        yield Candidates([Variation("reordered", text, moves[one].tool, order)])
