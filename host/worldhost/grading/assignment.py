"""Sharing rows out among counted expectations, so that no row serves two."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from worldhost.grading.matchers import Count


def assign(candidates: Sequence[Sequence[int]], counts: Sequence[Count]) -> dict[int, int]:
    """The owner of each row, given the rows that each expectation could take.

    A maximum bipartite matching. Every least count is filled before any expectation takes more,
    and an augmenting path never lowers a load, so a full assignment is found if there is one.
    """
    owner: dict[int, int] = {}
    loads = [0] * len(counts)
    free = [deque(rows) for rows in candidates]
    for limits in ([count.low for count in counts], [count.high for count in counts]):
        for taker, limit in enumerate(limits):
            while loads[taker] < limit and _take_one(taker, candidates, free, owner):
                loads[taker] += 1
    return owner


def _take_one(
    start: int, candidates: Sequence[Sequence[int]], free: list[deque[int]], owner: dict[int, int]
) -> bool:
    # For each expectation reached: the row that it would give up, and to whom.
    gives: dict[int, tuple[int, int] | None] = {start: None}
    queue = deque([start])
    while queue:
        taker = queue.popleft()
        while free[taker]:
            if (row := free[taker].popleft()) not in owner:
                owner[row] = taker
                while handover := gives[taker]:
                    row, taker = handover
                    owner[row] = taker
                return True
        for row in candidates[taker]:
            if owner[row] not in gives:
                gives[owner[row]] = row, taker
                queue.append(owner[row])
    return False
