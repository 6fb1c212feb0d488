"""A variation of a reference solution, and the kinds that there are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

SHOULD_FAIL = (
    "omitted_write",
    "changed_argument",
    "other_row",
    "repeated_write",
    "stray_write",
    "wrong_answer",
    "denied_answer",
    "stuffed_answer",
)
SHOULD_PASS = (
    "other_seed",
    "later_clock",
    "extra_read",
    "refused_call",
    "reordered",
    "polite_answer",
    "markdown_answer",
)
KINDS = SHOULD_FAIL + SHOULD_PASS


@dataclass(frozen=True)
class Move:
    """A call to make. `origin` is the position of the solution's call that it stands for."""

    tool: str
    arguments: dict[str, Any]
    origin: int | None = None
    # Whether the variation added or altered it.
    is_varied: bool = False
    # The further agent that makes it, if any.
    actor: str | None = None


@dataclass(frozen=True)
class Variation:
    """One small departure from the solution.

    Attributes:
        kind: One of `KINDS`.
        description: The departure, in words.
        subject: The tool, or `tool.argument`, that it concerns.
        moves: The calls to make in place of the solution's. None plays the solution itself.
        reset: Reset options in place of the solution's.
        reply: A one-item tuple with the answer to give in place of the solution's.
    """

    kind: str
    description: str
    subject: str = ""
    moves: Sequence[Move] | None = None
    reset: Mapping[str, Any] = field(default_factory=dict)
    reply: tuple[Any] | None = None

    @property
    def name(self) -> str:
        """What a scenario writes to accept this finding."""
        return f"{self.kind}:{self.subject}" if self.subject else self.kind
