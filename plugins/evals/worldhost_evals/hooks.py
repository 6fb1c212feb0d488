"""The hook that makes `--agent NAME` work."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from worldhost.hooks import hookspec

if TYPE_CHECKING:
    from worldhost import Scenario
    from worldhost_evals.task import Task


@hookspec("agents", firstresult=True)
def worldhost_agent(scenarios: Mapping[str, Scenario]) -> Callable[[Task], Any] | None:
    """The agent that the entry point names: a function, plain or async, from task to answer.

    `scenarios` holds the run's scenarios by id, with their solutions, for baselines that need them.
    """
