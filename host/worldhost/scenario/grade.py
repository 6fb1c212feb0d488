"""A grade, and its line for each expectation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from worldhost.errors import WorldBug, printable

FORMAT = "worldhost.grade/1"


@dataclass(frozen=True, slots=True)
class Line:
    """The verdict on one expectation.

    Attributes:
        passed: Whether the expectation held.
        wanted: What it asked for, in words.
        found: What the episode had, in words.
        guard: Whether it only forbids something. A guard adds nothing to the score when it
            holds, and makes the score 0 when it does not.
        untried: Whether it could not be decided, as with no judge. It then has not passed, and
            `found` says why.
    """

    passed: bool
    wanted: str
    found: str
    guard: bool = False
    untried: bool = False

    def to_dict(self) -> dict[str, Any]:
        """The line as JSON data."""
        return {
            "passed": self.passed,
            "wanted": self.wanted,
            "found": self.found,
            "guard": self.guard,
        } | ({"untried": True} if self.untried else {})

    def __str__(self) -> str:
        if self.untried:
            return printable(f"----  wanted {self.wanted}; not tried: {self.found}")
        verdict = "pass" if self.passed else "FAIL"
        return printable(f"{verdict}  wanted {self.wanted}; found {self.found}")


@dataclass(frozen=True, slots=True)
class Grade:
    """How an episode did on its scenario. It is true only if it passed, and prints as a report.

    Attributes:
        passed: Whether every line passed.
        score: The share of goals met, from 0 to 1. It is None if the episode is ungradeable.
        lines: A verdict for each expectation, then one for "no other change".
        ungradeable: Why the grader could not decide, or None. With a reason, `passed` is False.
    """

    passed: bool
    score: float | None
    lines: tuple[Line, ...] = ()
    ungradeable: str | None = None

    @classmethod
    def of(
        cls,
        lines: Sequence[Line],
        *,
        partial_credit: bool = True,
        earned: Mapping[int, float] | None = None,
    ) -> Grade:
        """Score `lines`: the share that passed, not counting guards.

        The score is 0 if a guard failed, or if any line failed and `partial_credit` is False.
        `earned` gives a failed line, by its position, the part of its share that it still earns.
        An untried line makes the episode ungradeable, unless another has failed; then it scores as
        a failed one.
        """
        if all(line.passed for line in lines):
            return cls(True, 1.0, tuple(lines))
        unmet = [line for line in lines if not line.passed]
        if all(line.untried for line in unmet):
            reason = f"cannot judge '{unmet[0].wanted}': {unmet[0].found}"
            return cls(False, None, tuple(lines), reason)
        if not partial_credit or any(line.guard and not line.passed for line in lines):
            return cls(False, 0.0, tuple(lines))
        goals = [
            1 if line.passed else (earned or {}).get(position, 0)
            for position, line in enumerate(lines)
            if not line.guard
        ]
        return cls(False, sum(goals) / len(goals), tuple(lines))

    @classmethod
    def impossible(cls, reason: str) -> Grade:
        """A grade with no score, for an episode that cannot be graded for `reason`."""
        return cls(False, None, (), reason)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Grade:
        """Read what `to_dict` wrote. Raises `WorldBug` if it is in another format."""
        found = data.get("format")
        if found != FORMAT:
            raise WorldBug(
                f"a grade has the format {found!r:.60}, and this worldhost reads {FORMAT}; "
                "upgrade worldhost"
            )
        lines = tuple(Line(**line) for line in data["lines"])
        return cls(data["passed"], data["score"], lines, data["ungradeable"])

    @property
    def failures(self) -> tuple[Line, ...]:
        """The lines that were tried, and did not pass."""
        return tuple(line for line in self.lines if not (line.passed or line.untried))

    @property
    def untried(self) -> tuple[Line, ...]:
        """The lines that could not be decided, such as those that need a judge."""
        return tuple(line for line in self.lines if line.untried)

    def without_untried(self) -> Grade:
        """For a tool that has no judge: a pass if only untried lines stand in the way of one."""
        if self.untried and not self.failures:
            return Grade.of([line for line in self.lines if not line.untried])
        return self

    def to_dict(self) -> dict[str, Any]:
        """The grade as JSON data, in the format `worldhost.grade/1`."""
        return {
            "format": FORMAT,
            "passed": self.passed,
            "score": self.score,
            "ungradeable": self.ungradeable,
            "lines": [line.to_dict() for line in self.lines],
        }

    def __bool__(self) -> bool:
        # Without this, `assert inst.grade()` would hold for every grade.
        return self.passed

    def __str__(self) -> str:
        if self.ungradeable is not None:
            return f"ungradeable: {printable(self.ungradeable)}"
        head = f"{'passed' if self.passed else 'failed'}, score {self.score:.2f}"
        return "\n".join([head, *(f"  {line}" for line in self.lines)])
