"""A world's scenarios as an Inspect task."""

# Inspect's decorators are untyped where it is not installed.
# mypy: allow-untyped-decorators

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

from worldhost_evals.extras import require

require("inspect_ai", "inspect", "the Inspect task")

import inspect_ai  # noqa: E402
from inspect_ai import dataset, model, scorer, solver, tool  # noqa: E402

from worldhost import World  # noqa: E402
from worldhost.models import Reply, ToolCall, split_reasoning  # noqa: E402
from worldhost_evals.loop import converse, final_answer, opening  # noqa: E402
from worldhost_evals.task import SAY, OutOfSteps, Task, reply_text  # noqa: E402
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
    user: Any = None,
) -> inspect_ai.Task:
    """A sample for each scenario. Another solver finds the world's tools in `state.tools`.

    `user` plays the users of scenarios: a function, "module:function", or a mapping such as
    `{"model": ..., "base_url": ...}`. By default, the config says who does.
    """
    tasks = TaskSet(world, scenarios, tags, record=record, data_dir=data_dir, user=user)
    tasks.check_user()
    # By episode id. Inspect's own store holds only what it can write to its log.
    live: dict[str, Task] = {}

    def task_of(state: solver.TaskState) -> Task:
        return live[state.store.get(_EPISODE)]

    @solver.solver
    def start_episode() -> solver.Solver:
        async def solve(state: solver.TaskState, generate: solver.Generate) -> solver.TaskState:
            task = await tasks.astart(state.metadata["scenario"], max_steps, model=str(state.model))
            live[task._episode.id] = task
            state.store.set(_EPISODE, task._episode.id)
            state.tools = [_tool(each, task) for each in tasks.tools(task.id)]
            if task.has_user:
                # The sample's own message only holds the place of the opening.
                state.messages[-1:] = [_message(role, text) for role, text in opening(task)]
            return state

        return solve

    async def close_episode(state: solver.TaskState) -> None:
        if task := live.pop(state.store.get(_EPISODE), None):
            task._episode.close()

    return inspect_ai.Task(
        dataset=dataset.MemoryDataset(_samples(tasks), name=tasks.world.name),
        setup=start_episode(),
        solver=_loop(task_of),
        scorer=_scorer(task_of),
        cleanup=close_episode,
        # Inspect would cut each result at 16 KiB, and the world has its own limit.
        config=model.GenerateConfig(max_tool_output=0),
        display_name=tasks.world.name,
        version=tasks.world.version,
    )


def _message(role: str, text: str) -> model.ChatMessage:
    return (model.ChatMessageUser if role == "user" else model.ChatMessageAssistant)(content=text)


def _samples(tasks: TaskSet) -> list[dataset.Sample]:
    return [
        dataset.Sample(
            id=each.id,
            input=[
                *([model.ChatMessageSystem(content=each.system)] if each.system else []),
                model.ChatMessageUser(content=each.prompt or "(The user opens.)"),
            ],
            metadata={"scenario": each.id, "tags": list(each.tags)},
        )
        for each in tasks.scenarios.values()
    ]


def _tool(described: Mapping[str, Any], task: Task) -> tool.Tool:
    name, schema = described["name"], described["input_schema"]

    async def execute(**kwargs: Any) -> str:
        try:
            outcome = await task._attempt_async(name, kwargs)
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


def _as_reply(output: model.ModelOutput) -> Reply:
    if output.empty:
        return Reply()
    text, reasoning = split_reasoning(output.completion)
    calls = [ToolCall(each.id, each.function, "") for each in output.message.tool_calls or ()]
    is_cut_off = output.stop_reason in ("model_length", "max_tokens", "content_filter")
    return Reply(text, tuple(calls), reasoning, "cut_off" if is_cut_off else "complete")


class _InspectChat:
    """The loop's `Chat`, where Inspect asks the model and makes its calls."""

    def __init__(self, task: Task, state: solver.TaskState, generate: solver.Generate) -> None:
        self.state = state
        self._task = task
        self._generate = generate

    def hear(self, text: str) -> None:
        self.state.messages.append(model.ChatMessageUser(content=text))

    async def take_turn(self) -> Reply | None:
        if self.state.completed:
            return None
        steps = self._task.steps
        self.state = await self._generate(self.state, tool_calls="single")
        reply = _as_reply(self.state.output)
        # Inspect itself answers a call with a bad name or schema, which is a step all the same.
        if not self._task.done:
            for _ in range(len(reply.calls) - (self._task.steps - steps)):
                self._task._take_step()
        return reply


def _loop(task_of: Callable[[solver.TaskState], Task]) -> solver.Solver:
    @solver.solver
    def use_tools_until_submit() -> solver.Solver:
        async def solve(state: solver.TaskState, generate: solver.Generate) -> solver.TaskState:
            task = task_of(state)
            if task.has_user:
                # The model's plain text stands for it.
                state.tools = [each for each in state.tools if tool.ToolDef(each).name != SAY]
            chat = _InspectChat(task, state, generate)
            # The scorer reads the answer from the state, as it must after any other solver.
            with contextlib.suppress(OutOfSteps):
                await converse(task, chat)
            return chat.state

        return solve

    return use_tools_until_submit()


def _scorer(task_of: Callable[[solver.TaskState], Task]) -> scorer.Scorer:
    @scorer.scorer(metrics=[scorer.accuracy(), scorer.stderr()])
    def expectations() -> scorer.Scorer:
        async def score(state: solver.TaskState, target: scorer.Target) -> scorer.Score:
            task = task_of(state)
            task._episode.cut_off("the agent stopped before it had ended")
            grade = task._finish(final_answer(task, _as_reply(state.output)))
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
