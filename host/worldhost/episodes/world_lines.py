"""What a recording says of the time between turns. Format 1 has none of it."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from worldhost.instance.firing import Firing

# The lines that are not turns, and that restoring an episode depends on.
ADVANCE = "advance"
UNRECORDED = "unrecorded"
OPENING = "opening"
CUT_OFF = "cut_off"
STEPS = (ADVANCE, UNRECORDED, OPENING, CUT_OFF)
# The keys that list what the world did: before a call, and during a wait or an advance.
BEFORE = "world_before"
AFTER = "world_after"


def firing_fields(before: Sequence[Firing], after: Sequence[Firing]) -> dict[str, Any]:
    """The keys that list these firings in a line. An empty list is left out."""
    lists = (BEFORE, before), (AFTER, after)
    return {key: [each.to_dict() for each in fired] for key, fired in lists if fired}


def line_head(number: int, kind: str) -> dict[str, Any]:
    """The keys with which every line but a turn's begins."""
    return {"n": number, "kind": kind, "at": int(time.time() * 1000)}


def firings_of(entry: dict[str, Any]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """What the world did by itself before a recording's entry, and what it did during it.

    Each is a list of `Firing.to_dict()`s. Only a wait and an advance have the second.
    """
    if entry.get("kind") not in ("turn", ADVANCE, OPENING):
        return [], []
    return entry.get(BEFORE, []), entry.get(AFTER, [])
