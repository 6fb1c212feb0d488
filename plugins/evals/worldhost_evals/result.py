"""How one rollout ended."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from worldhost_evals.plan import Job

Status = Literal["passed", "failed", "ungradeable", "error"]


@dataclass(frozen=True)
class Result:
    """`reason` is the first unmet expectation, or why there is no score.

    `earlier_attempts` counts the times that this rollout had ended with no score before.
    """

    scenario: str
    trial: int
    status: Status
    score: float | None = None
    reason: str | None = None
    stopped: str | None = None
    episode: str | None = None
    steps: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    tool_crashes: int = 0
    earlier_attempts: int = 0

    @property
    def job(self) -> Job:
        return Job(self.scenario, self.trial)

    @property
    def is_scored(self) -> bool:
        return self.score is not None
