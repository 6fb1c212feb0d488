"""What a run is asked to do, as plain data that another process can be sent."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from worldhost.models import ModelSettings

if TYPE_CHECKING:
    from worldhost.command import Config


class AgentCommand(NamedTuple):
    """`name` is the command as it was typed. The first of its `words` is an absolute path."""

    name: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class EvalPlan:
    """`agent` is an agent plugin's name, `module:function`, a model or a command.

    `in_flight` is the most rollouts that one process runs at once.
    """

    world: str
    agent: str | ModelSettings | AgentCommand
    config: Config
    files: tuple[str, ...] = ()
    reset: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    max_steps: int | None = None
    max_seconds: float | None = None
    in_flight: int = 1

    @property
    def model(self) -> ModelSettings | None:
        return self.agent if isinstance(self.agent, ModelSettings) else None

    @property
    def agent_name(self) -> str:
        return self.agent if isinstance(self.agent, str) else self.agent.name


class RolloutId(NamedTuple):
    """Trials count from 1."""

    scenario: str
    trial: int
