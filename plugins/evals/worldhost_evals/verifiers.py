"""A world's scenarios as a verifiers taskset, whose tools the model calls natively.

The harness is the loop of `worldhost eval --model`. It runs in verifiers' own process, and asks the
model through verifiers' proxy, which keeps the trace. No sandbox or tool server is started.
"""

# verifiers is untyped where it is not installed.
# mypy: allow-untyped-decorators, allow-subclassing-any

from __future__ import annotations

import functools
from typing import Any

import verifiers.v1 as vf
from pydantic import BaseModel, Field

from worldhost import OptionError, WorldhostError
from worldhost.models import EndpointError, ModelSettings, open_model
from worldhost_evals.model_agent import ModelAgent
from worldhost_evals.task import OutOfSteps, Task
from worldhost_evals.taskset import TaskSet

__all__ = ["WorldEnv", "WorldHarness", "WorldTaskset"]

# The key in a trace's `info`.
_INFO = "worldhost"


class WorldSource(BaseModel, frozen=True):
    """All that a worker needs to start a task, since it may be in another process."""

    world: str
    scenarios: tuple[str, ...]
    tags: tuple[str, ...]
    max_steps: int | None
    record: bool
    data_dir: str | None
    user: str | None = None
    user_model: str | None = None
    user_api: str | None = None
    user_base_url: str | None = None


@functools.cache
def _load(source: WorldSource) -> TaskSet:
    user = {"model": source.user_model, "api": source.user_api, "base_url": source.user_base_url}
    tasks = TaskSet(
        source.world,
        source.scenarios,
        source.tags,
        record=source.record,
        data_dir=source.data_dir,
        user=source.user or user,
    )
    tasks.check_user()
    return tasks


class WorldTaskData(vf.TaskData):
    """One scenario. Its `id` is the scenario's."""

    source: WorldSource


class WorldTask(vf.Task[WorldTaskData]):
    """Its reward is the episode's score, from 0 to 1."""

    @property
    def key(self) -> str:
        return f"{self.data.source.world}:{self.data.id}"

    @vf.reward
    async def score_of_episode(self, trace: vf.Trace) -> float:
        return float(_grade_in(trace)["score"])

    @vf.metric
    async def passed(self, trace: vf.Trace) -> float:
        return float(_grade_in(trace)["passed"])


def _grade_in(trace: vf.Trace) -> dict[str, Any]:
    """Raises if there is no score. verifiers then reports an error, not a reward of 0."""
    if _INFO not in trace.info:
        raise WorldhostError("no episode was played; leave the taskset's own harness in place")
    grade: dict[str, Any] = trace.info[_INFO]["grade"]
    if grade["score"] is None:
        raise WorldhostError(f"the episode is ungradeable: {grade['ungradeable']}")
    return grade


class WorldTasksetConfig(vf.TasksetConfig):
    """The flags under `--env.taskset`."""

    world: str = ""
    """An installed world's name, or `module:attribute`."""
    scenarios: list[str] = Field(default_factory=list)
    """Ids of scenarios, or scenario files. By default, all."""
    tags: list[str] = Field(default_factory=list)
    """Only the scenarios with these tags."""
    max_steps: int | None = Field(100, ge=1)
    """Tool calls in a rollout, after which it is graded with no answer."""
    record: bool = False
    """Keep each episode for `worldhost read` and `worldhost episodes export`."""
    data_dir: str | None = None
    """Where recordings go."""
    user: str | None = None
    """Who plays the users of scenarios: script or module:function."""
    user_model: str | None = None
    """A model that plays them instead. Its requests do not pass verifiers' proxy."""
    user_api: str | None = None
    """What that model speaks: chat, responses or anthropic."""
    user_base_url: str | None = None
    """That model's endpoint."""


class WorldTaskset(vf.Taskset[WorldTask, WorldTasksetConfig]):
    """A task for each chosen scenario. Loading raises `OptionError` for a wrong choice."""

    def load(self) -> list[WorldTask]:
        if not self.config.world:
            raise OptionError("name a world, as in --env.taskset.world projecttracker")
        source = WorldSource.model_validate(self.config, from_attributes=True)
        described = (
            WorldTaskData(
                id=each.id,
                name=each.id,
                prompt=each.prompt or "(The user opens.)",
                system_prompt=each.system,
                source=source,
            )
            for each in _load(source).scenarios.values()
        )
        return [WorldTask(data, self.config.task) for data in described]


class WorldHarness(vf.Harness[vf.HarnessConfig]):
    """Plays one episode, and leaves its id and grade in the trace's `info["worldhost"]`."""

    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: vf.Trace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: WorldTaskData,
    ) -> vf.ProgramResult:
        task = await _load(data.source).astart(data.id, data.source.max_steps, model=ctx.model)
        # verifiers may have replaced the prompts, as `--env.taskset.system-prompt` does.
        task.system = data.system_prompt
        if not task.has_user:
            task.prompt = data.prompt_text
        settings = ModelSettings(ctx.model, base_url=endpoint, api_key=secret)
        with task._episode:
            try:
                answer = await _play(task, settings, trace)
            except Exception as error:
                task._note(error=str(error))
                raise
            except BaseException:
                # verifiers cancels a rollout at its time limit, and then still scores it.
                _finish(task, None, trace)
                raise
            _finish(task, answer, trace)
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")


async def _play(task: Task, settings: ModelSettings, trace: vf.Trace) -> str | None:
    """The model's answer. A model that a limit stopped has none, and is graded all the same."""
    model = open_model(settings)
    try:
        return await ModelAgent(model)(task)
    except OutOfSteps:
        return None
    except EndpointError:
        # The proxy enforces verifiers' limits on turns and tokens by refusing the next request.
        if trace.stop_condition is None:
            raise
        return None
    finally:
        await model.aclose()


def _finish(task: Task, answer: str | None, trace: vf.Trace) -> None:
    task._episode.cut_off("the agent was stopped before it had ended")
    grade = task._finish(answer)
    trace.info[_INFO] = {"episode": task._episode.id, "grade": grade.to_dict()}
    if task.stopped is not None:
        trace.stop(task.stopped)


class WorldEnvConfig(vf.EnvConfig):
    """The agent runs on this machine. verifiers' own default is a remote sandbox."""

    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())


class WorldEnv(vf.Env[WorldEnvConfig]):
    """One agent plays each task."""

    async def run(self, task: WorldTask, agents: vf.Agents) -> None:
        await agents.agent.run(task)
