"""What an audit finds in one scenario."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Finding:
    """A variation that was graded wrongly.

    Attributes:
        name: Its kind and subject, by which the scenario can accept it.
        verdict: What the grader said: "passed", "failed" or "ungradeable".
        rows: The rows that differ from the solution's, in words.
        episode: The id of its recording.
        reason: Why the scenario accepts it, if it does.
    """

    scenario: str
    name: str
    kind: str
    should_pass: bool
    variation: str
    verdict: str
    score: float | None
    rows: list[str]
    expectation: str
    fix: str
    origin: str | None
    episode: str | None = None
    reason: str | None = None


@dataclass
class Audited:
    """The audit of one scenario.

    Attributes:
        attempts: How many variations of each kind were graded.
        guess: The reward for the right answer with no calls, if the solution gives an answer.
        not_tried: Each thing that could not be tested, as `what` and `why`.
        unneeded: The names that the scenario accepts, and that no finding had.
        unused_tools: The tools for which no arguments were found that they accept.
        error: Why the scenario could not be audited.
    """

    scenario: str
    attempts: Counter[str] = field(default_factory=Counter)
    findings: list[Finding] = field(default_factory=list)
    guess: dict[str, Any] | None = None
    not_tried: list[dict[str, str]] = field(default_factory=list)
    unneeded: list[str] = field(default_factory=list)
    unused_tools: list[str] = field(default_factory=list)
    error: str | None = None
