"""What `worldhost check` and `audit` find weak in the original's tasks, declared so they pass."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Weaknesses:
    # Tasks whose reference actions leave the database as it was.
    change_nothing: frozenset[str] = frozenset()
    # Those of them that have no fact to tell either.
    pass_by_doing_nothing: frozenset[str] = frozenset()
    # For each task, the error code of each reference action that fails, by its number from 1.
    failing_steps: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    # For each task, the findings of `worldhost audit` that it accepts, with the reasons.
    accepted_findings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


_MISSING = "not_found"

KNOWN = Weaknesses(
    change_nothing=frozenset({"10", "12", "24", "25", "50", "57", "62", "65", "67", "68", "105"}),
    pass_by_doing_nothing=frozenset({"10", "12", "25", "50", "57", "65", "105"}),
    failing_steps={
        "2": {2: _MISSING},
        "3": {2: _MISSING},
        "4": {2: _MISSING},
        "35": {1: _MISSING},
        "37": {1: _MISSING},
        "38": {1: _MISSING},
        "39": {1: _MISSING},
        "46": {2: _MISSING, 3: _MISSING},
        "47": {2: _MISSING, 3: _MISSING},
        "54": {1: _MISSING},
        "55": {1: _MISSING},
        "64": {7: "wrong_status"},
        "67": {1: _MISSING, 2: _MISSING},
        "68": {1: _MISSING},
        "105": {1: "insufficient_balance"},
    },
    accepted_findings={
        "43": {
            "stuffed_answer": "The parts of its address have no listed rivals, and listing some "
            "would change the task's fingerprint. The original accepts any list too."
        }
    },
)
