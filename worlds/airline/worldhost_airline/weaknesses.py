"""What `check` and `audit` find weak in the original's tasks, declared so that they pass."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Weaknesses:
    # Tasks that change nothing and have no output to tell.
    pass_by_doing_nothing: frozenset[str] = frozenset()
    # Tasks that `worldhost audit` fails with the same changes in another order.
    depend_on_order: frozenset[str] = frozenset()


_IDLE = (12, 13, 15, 17, 18, 21, 24, 29, 35, 36, 37, 38, 39, 40, 41, 42, 47, 48, 49)

KNOWN = Weaknesses(
    pass_by_doing_nothing=frozenset(map(str, _IDLE)), depend_on_order=frozenset({"19", "23"})
)
