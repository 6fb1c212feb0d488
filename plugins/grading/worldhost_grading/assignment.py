"""Sharing rows out among counted expectations, so that no row serves two."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from worldhost_grading.counts import Count


def assign(candidates: Sequence[Sequence[int]], counts: Sequence[Count]) -> dict[int, int]:
    """Map each row to the position of the expectation that gets it.

    `candidates` lists the rows that each expectation could take. This is a maximum bipartite
    matching. Every expectation gets its minimum before any takes more, and moving rows between
    expectations never lowers the number that one holds. So if all counts can be met, they are.
    """
    matching = _Matching(candidates)
    loads = [0] * len(counts)
    for limits in ([count.low for count in counts], [count.high for count in counts]):
        for taker, limit in enumerate(limits):
            while loads[taker] < limit and matching.take_one(taker):
                loads[taker] += 1
    return matching.owner


class _Matching:
    def __init__(self, candidates: Sequence[Sequence[int]]) -> None:
        self.owner: dict[int, int] = {}
        self._free = [deque(rows) for rows in candidates]
        self._takers: dict[int, list[int]] = {}
        for taker, rows in enumerate(candidates):
            for row in rows:
                self._takers.setdefault(row, []).append(taker)
        # For each expectation, the rows that it could take from each other owner. An entry is
        # not removed when its row changes owner, so `take_one` checks before using one.
        self._held: list[dict[int, list[int]]] = [{} for _ in candidates]

    def _give(self, row: int, owner: int) -> None:
        self.owner[row] = owner
        for taker in self._takers[row]:
            self._held[taker].setdefault(owner, []).append(row)

    def take_one(self, start: int) -> bool:
        """Give `start` one more row, moving others' rows if need be. False if there is no way."""
        # For each expectation reached: the row that it would give up, and to whom.
        gives: dict[int, tuple[int, int] | None] = {start: None}
        queue = deque([start])
        while queue:
            taker = queue.popleft()
            while self._free[taker]:
                row = self._free[taker].popleft()
                if row not in self.owner:
                    self._give(row, taker)
                    while handover := gives[taker]:
                        row, taker = handover
                        self._give(row, taker)
                    return True
            for owner, rows in self._held[taker].items():
                while rows and self.owner[rows[-1]] != owner:
                    rows.pop()
                if rows and owner not in gives:
                    gives[owner] = rows[-1], taker
                    queue.append(owner)
        return False
