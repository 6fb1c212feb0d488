"""Agents by name. An agent takes a `Task` and returns its answer, or something to await for it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from worldhost import OptionError, Scenario
from worldhost.command import did_you_mean, import_object
from worldhost.hooks import find_plugin, find_plugins
from worldhost.models import open_model
from worldhost_evals.command_agent import CommandAgent
from worldhost_evals.model_agent import ModelAgent
from worldhost_evals.plan import AgentCommand, EvalPlan
from worldhost_evals.task import Task

Agent: TypeAlias = Callable[[Task], Any]


def make_agent(plan: EvalPlan, scenarios: Mapping[str, Scenario]) -> Agent:
    if plan.model is not None:
        return ModelAgent(open_model(plan.model), send_seed=plan.seed is not None)
    if isinstance(plan.agent, AgentCommand):
        return CommandAgent(plan.agent)
    name = plan.agent_name
    agent: Agent = import_object(name) if ":" in name else _installed(name, scenarios)
    try:
        inspect.signature(agent).bind("task")
    except (TypeError, ValueError):
        raise OptionError(
            f"'{name}' cannot be an agent; write a function that takes one argument, the task, "
            "and returns the answer"
        ) from None
    return agent


def _installed(name: str, scenarios: Mapping[str, Scenario]) -> Any:
    names = [each.name for each in find_plugins("agents")]
    if name not in names:
        raise OptionError(
            f"there is no agent '{name}'; use {', '.join([*names, 'module:function'])} or --model."
            + did_you_mean(name, names)
        )
    return find_plugin("agents", name).load(scenarios=scenarios)


def is_async(agent: Agent) -> bool:
    """Whether its rollouts can share an event loop. An object counts by its `__call__`."""
    return inspect.iscoroutinefunction(agent) or inspect.iscoroutinefunction(type(agent).__call__)
