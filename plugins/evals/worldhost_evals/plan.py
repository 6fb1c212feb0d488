"""What a run is asked to do, as plain data that another process can be sent."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from worldhost.command import Config


@dataclass(frozen=True)
class Model:
    """A model behind an OpenAI-compatible endpoint. `options` go into each request's body."""

    name: str
    base_url: str | None
    options: dict[str, Any]
    retries: int
    timeout: float

    @property
    def address(self) -> str | None:
        """`base_url` without the parts that can hold a secret."""
        if self.base_url is None:
            return None
        url = urlsplit(self.base_url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"


@dataclass(frozen=True)
class Plan:
    """`agent` is `solution`, `nothing`, `module:function` or a model."""

    world: str
    agent: str | Model
    config: Config
    files: tuple[str, ...] = ()
    reset: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    max_steps: int | None = None
    max_seconds: float | None = None

    @property
    def agent_name(self) -> str:
        return self.agent.name if isinstance(self.agent, Model) else self.agent


class Job(NamedTuple):
    """One rollout. Trials count from 1."""

    scenario: str
    trial: int
