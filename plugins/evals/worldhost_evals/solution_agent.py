"""`--agent solution`: each scenario's reference solution."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from worldhost import Scenario, expect, hookimpl
from worldhost_evals.task import Task, raise_for_error


@hookimpl
def worldhost_agent(scenarios: Mapping[str, Scenario]) -> Callable[[Task], Any]:
    return lambda task: _play_solution(task, scenarios[task.id])


def _play_solution(task: Task, scenario: Scenario) -> Any:
    def call(tool: str, arguments: dict[str, Any], actor: str | None = None) -> Any:
        outcome = task._attempt(tool, arguments, actor=actor)
        # The world's own objects, as the solution gets them in `worldhost check`.
        if outcome.raised is not None:
            try:
                raise outcome.raised
            finally:
                # Its traceback holds `outcome`. That cycle would keep the whole episode in memory.
                outcome.raised = None
        raise_for_error(outcome)
        return outcome.value

    return expect.run_solution(scenario, call)
