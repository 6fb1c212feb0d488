"""An episode and a reference solution, ready to be compared."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

from worldhost_grading.generated import Findings, Generated, find_generated
from worldhost_grading.keys import Column, Keys
from worldhost_grading.outcome import Change, Outcome
from worldhost_grading.renaming import Shape, same_but_for_ids
from worldhost_grading.shapes import Shaper
from worldhost_grading.stamps import Stamps
from worldhost_grading.world_made import world_made

# Changed rows, each with the columns to compare.
Compared = Mapping[Change, Sequence[str]]


class Sides:
    """The two outcomes, each with a `Shaper` that takes out what its world generated."""

    def __init__(self, outcome: Outcome, solution: Outcome, keys: Keys, findings: Findings) -> None:
        self.outcome, self.solution, self.keys, self.findings = outcome, solution, keys, findings
        self.stamps = Stamps(solution)
        self._world_made = world_made(outcome, solution, keys)

    @cached_property
    def _generated(self) -> tuple[Generated, Generated]:
        ours = find_generated(self.outcome, self.keys, self.findings)
        theirs = find_generated(self.solution, self.keys, self.findings)
        return ours.shared_with(theirs), theirs.shared_with(ours)

    @cached_property
    def agent_shaper(self) -> Shaper:
        return Shaper(self.outcome, self.stamps, self.keys, self._generated[0], self._world_made[0])

    @cached_property
    def solution_shaper(self) -> Shaper:
        return Shaper(
            self.solution, self.stamps, self.keys, self._generated[1], self._world_made[1]
        )

    def compare(
        self, found: Compared, wanted: Compared, ignored: frozenset[Column]
    ) -> tuple[bool, list[Shape], list[Shape]]:
        """Whether the agent's rows `found` are the solution's `wanted`, and the shapes of both."""

        def shapes(shaper: Shaper, rows: Compared) -> list[Shape]:
            return [shaper.shape(change, columns, ignored) for change, columns in rows.items()]

        # First compare with the ids as they are, which is cheap and usually enough.
        ours = shapes(
            Shaper(self.outcome, self.stamps, self.keys, Generated(), self._world_made[0]), found
        )
        theirs = shapes(
            Shaper(self.solution, self.stamps, self.keys, Generated(), self._world_made[1]), wanted
        )
        are_same = Counter(theirs) == Counter(ours)
        if not are_same and any(change.op == "insert" for change in found):
            ours, theirs = shapes(self.agent_shaper, found), shapes(self.solution_shaper, wanted)
            are_same = same_but_for_ids(theirs, ours)
        return are_same, ours, theirs
