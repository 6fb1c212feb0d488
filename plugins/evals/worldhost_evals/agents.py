"""Agents by name. An agent takes a `Task` and returns its answer."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from worldhost import OptionError, Scenario, expect
from worldhost.command import did_you_mean, import_object
from worldhost_evals.plan import Model, Plan
from worldhost_evals.task import Task, raise_for_error

Agent: TypeAlias = Callable[[Task], Any]


def make_agent(plan: Plan, scenarios: Mapping[str, Scenario]) -> Agent:
    if isinstance(plan.agent, Model):
        from worldhost_evals.chat import ChatAgent

        return ChatAgent(plan.agent, send_seed=plan.seed is not None)
    if plan.agent == "solution":
        return lambda task: _play_solution(task, scenarios[task.id])
    if plan.agent == "nothing":
        return lambda task: None
    return _adapt(import_agent(plan.agent))


def import_agent(name: str) -> Agent:
    if ":" not in name:
        raise OptionError(
            f"there is no agent '{name}'; use solution, nothing, module:function or --model."
            + did_you_mean(name, ["solution", "nothing"])
        )
    function: Agent = import_object(name)
    try:
        inspect.signature(function).bind("task")
    except (TypeError, ValueError):
        raise OptionError(
            f"'{name}' cannot be an agent; write a function that takes one argument, the task, "
            "and returns the answer"
        ) from None
    return function


def _adapt(function: Agent) -> Agent:
    def run(task: Task) -> Any:
        answer = function(task)
        if inspect.iscoroutine(answer):
            import asyncio

            return asyncio.run(answer)
        if inspect.isgenerator(answer) or inspect.isasyncgen(answer):
            raise TypeError("the agent yields, so it never ran; call task.call() and return")
        return answer

    return run


def _play_solution(task: Task, scenario: Scenario) -> Any:
    def call(tool: str, arguments: dict[str, Any]) -> Any:
        outcome = task.attempt(tool, arguments)
        # The world's own objects, as the solution gets them in `worldhost check`.
        if outcome.raised is not None:
            raise outcome.raised
        raise_for_error(outcome)
        return outcome.value

    return expect.run_solution(scenario, call)
