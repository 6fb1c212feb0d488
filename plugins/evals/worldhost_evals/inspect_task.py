"""A world's scenarios as an Inspect task."""

# Inspect's decorators are untyped where it is not installed.
# mypy: allow-untyped-decorators

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from worldhost_evals.extras import require

require("inspect_ai", "inspect", "the Inspect task")

import inspect_ai  # noqa: E402
from inspect_ai import dataset, model, scorer, solver, tool  # noqa: E402

from worldhost import World  # noqa: E402
from worldhost_evals.task import OutOfSteps, Task, reply_text  # noqa: E402
from worldhost_evals.taskset import Names, TaskSet  # noqa: E402

__all__ = ["world_task"]

_EPISODE = "worldhost_episode"


@inspect_ai.task
def world_task(
    world: World | str,
    scenarios: Names = (),
    tags: Names = (),
    max_steps: int | None = 100,
    record: bool = False,
    data_dir: str | None = None,
) -> inspect_ai.Task:
    """A sample for each scenario. Another solver finds the world's tools in `state.tools`."""
    tasks = TaskSet(world, scenarios, tags, record=record, data_dir=data_dir)
    tools = tasks.tools()
    # By episode id. Inspect's own store holds only what it can write to its log.
    live: dict[str, Task] = {}

    def task_of(state: solver.TaskState) -> Task:
        return live[state.store.get(_EPISODE)]

    @solver.solver
    def start_episode() -> solver.Solver:
        async def solve(state: solver.TaskState, generate: solver.Generate) -> solver.TaskState:
            task = tasks.start(state.metadata["scenario"], max_steps, model=str(state.model))
            live[task._episode.id] = task
            state.store.set(_EPISODE, task._episode.id)
            state.tools = [_tool(each, task) for each in tools]
            return state

        return solve

    async def close_episode(state: solver.TaskState) -> None:
        if task := live.pop(state.store.get(_EPISODE), None):
            task._episode.close()

    return inspect_ai.Task(
        dataset=dataset.MemoryDataset(_samples(tasks), name=tasks.world.name),
        setup=start_episode(),
        solver=_loop(task_of, max_steps),
        scorer=_scorer(task_of),
        cleanup=close_episode,
        display_name=tasks.world.name,
        version=tasks.world.version,
    )


def _samples(tasks: TaskSet) -> list[dataset.Sample]:
    return [
        dataset.Sample(
            id=each.id,
            input=[
                *([model.ChatMessageSystem(content=each.system)] if each.system else []),
                model.ChatMessageUser(content=each.prompt),
            ],
            metadata={"scenario": each.id, "tags": list(each.tags)},
        )
        for each in tasks.scenarios.values()
    ]


def _tool(described: Mapping[str, Any], task: Task) -> tool.Tool:
    name, schema = described["name"], described["input_schema"]

    async def execute(**kwargs: Any) -> str:
        try:
            outcome = task.attempt(name, kwargs)
        except OutOfSteps:
            raise tool.ToolError("no steps are left") from None
        text = reply_text(outcome.result_json, outcome.error)
        if outcome.error is not None:
            raise tool.ToolError(text)
        return text

    # Inspect refuses a parameter that has no description.
    properties = {
        key: value | {"description": _description(value) or key.replace("_", " ")}
        for key, value in schema.get("properties", {}).items()
    }
    parameters = tool.ToolParams.model_validate(schema | {"properties": properties})
    return tool.ToolDef(
        execute, name, described["description"] or name, parameters, parallel=False
    ).as_tool()


def _description(schema: Mapping[str, Any]) -> str | None:
    found = (each.get("description") for each in [schema, *schema.get("anyOf", ())])
    return next(filter(None, found), None)


def _loop(task_of: Callable[[solver.TaskState], Task], max_steps: int | None) -> solver.Solver:
    @solver.solver
    def use_tools_until_submit() -> solver.Solver:
        async def solve(state: solver.TaskState, generate: solver.Generate) -> solver.TaskState:
            # Inspect answers a call with a bad name or schema itself, so turns are counted too.
            task, turns = task_of(state), 0
            while not (task.done or task.stopped or state.completed):
                if max_steps is not None and turns > max_steps:
                    task.stopped = "max_steps"
                    break
                state, turns = await generate(state, tool_calls="single"), turns + 1
                if state.output.empty or not state.output.message.tool_calls:
                    break
            return state

        return solve

    return use_tools_until_submit()


def _scorer(task_of: Callable[[solver.TaskState], Task]) -> scorer.Scorer:
    @scorer.scorer(metrics=[scorer.accuracy(), scorer.stderr()])
    def expectations() -> scorer.Scorer:
        async def score(state: solver.TaskState, target: scorer.Target) -> scorer.Score:
            task, output = task_of(state), state.output
            replied = not (
                task.stopped
                or output.empty
                or output.message.tool_calls
                or output.stop_reason in ("model_length", "max_tokens", "content_filter")
            )
            grade = task._finish(output.completion if replied else None)
            answer = task._episode.answer
            return scorer.Score(
                # Inspect leaves NaN out of its metrics.
                value=float("nan") if grade.score is None else float(grade.passed),
                answer=None if answer is None else str(answer),
                explanation=str(grade),
                metadata={"grade": grade.to_dict(), "episode": task._episode.id},
            )

        return score

    return expectations()
