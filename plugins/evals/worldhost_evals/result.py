"""How one rollout ended."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from worldhost_evals.plan import RolloutId

Status = Literal["passed", "failed", "ungradeable", "error"]


@dataclass(frozen=True)
class Result:
    """`reason` is the first unmet expectation, or why there is no score.

    `earlier_attempts` counts the times that this rollout had ended with no score before.
    `prompt_stalled` says that the endpoint's count of input tokens stopped growing, and
    `stops_run` that no other rollout could succeed either. `grade_lines` are those of a later
    grade, which takes the place of the one in the recording. `command_failure` says how an
    `--agent-command` that failed ended. The tokens of a scenario's user are not among the agent's.
    `verdicts` are a judge's for that later grade, which the recording does not hold.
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
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    retried_requests: int = 0
    prompt_stalled: bool = False
    stops_run: bool = False
    command_failure: str | None = None
    grade_lines: list[dict[str, Any]] | None = None
    user_input_tokens: int = 0
    user_output_tokens: int = 0
    verdicts: list[dict[str, Any]] | None = None

    @property
    def rollout(self) -> RolloutId:
        return RolloutId(self.scenario, self.trial)

    @property
    def is_scored(self) -> bool:
        return self.score is not None
