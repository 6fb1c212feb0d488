"""Running one rollout. Every engine comes here, so none can change a result."""

from __future__ import annotations

import hashlib
import random
import time
from pathlib import Path
from typing import Any

from worldhost import Grade, Scenario, ToolError, WorldhostError, load_world, set_limits
from worldhost.command import failing_line
from worldhost.recordings import Episode, Launcher, jsonable
from worldhost_evals.agents import make_agent
from worldhost_evals.plan import Job, Model, Plan
from worldhost_evals.result import Result, Status
from worldhost_evals.selection import available
from worldhost_evals.task import Task
from worldhost_evals.watchdog import OutOfTime, Watchdog

_Verdict = tuple[Status, float | None, str | None]


def describe_error(error: BaseException) -> str:
    text = str(error)
    if not isinstance(error, WorldhostError | OutOfTime):
        place = failing_line(error)
        text = f"{type(error).__name__}{f' at {place[0]}:{place[1]}' if place else ''}: {text}"
    return str(jsonable(text[:2000]))


class Runner:
    """Made once in each process. It loads the world, the scenarios and the agent."""

    def __init__(self, plan: Plan) -> None:
        set_limits(plan.config.limits)
        self._plan = plan
        self._world = load_world(plan.world)
        self._scenarios = available(self._world, plan.files)
        self._agent = make_agent(plan, self._scenarios)

    def run(self, job: Job, data_dir: Path) -> Result:
        """A failure of the agent, the world or the endpoint is a result, not an exception."""
        plan, started, task = self._plan, time.perf_counter(), None
        watchdog = Watchdog(plan.max_seconds, plan.config.limits.call_seconds)
        try:
            with watchdog.watching(job.scenario), self._start(job, data_dir) as episode:
                seed = _seed(plan.seed, job)
                task = Task(
                    episode, max_steps=plan.max_steps, trial=job.trial, seed=seed, watchdog=watchdog
                )
                # Otherwise an agent's draws depend on which rollouts its process ran before.
                random.seed(seed)
                verdict = self._play(task, watchdog)
        except (Exception, OutOfTime) as error:
            if task is None:
                return Result(*job, "error", reason=f"it could not start: {describe_error(error)}")
            verdict = "error", None, describe_error(error)
        return Result(
            job.scenario,
            job.trial,
            *verdict,
            task.stopped,
            episode.id,
            task.steps,
            task.input_tokens,
            task.output_tokens,
            round(time.perf_counter() - started, 4),
            task.tool_crashes,
        )

    def _play(self, task: Task, watchdog: Watchdog) -> _Verdict:
        try:
            try:
                answer = self._act(task)
            finally:
                watchdog.check()
            grade = task._finish(answer)
            watchdog.check()
            return _verdict(grade)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and not isinstance(error, OutOfTime):
                raise
            reason = describe_error(error)
            if task._episode.failure is None:
                task._note(error=reason)
            return "error", None, reason

    def _start(self, job: Job, data_dir: Path) -> Episode:
        plan = self._plan
        server = plan.config.server.model_copy(update={"data_dir": data_dir, "record": True})
        config = plan.config.model_copy(update={"server": server})
        scenario: Scenario = self._scenarios[job.scenario]
        options = plan.reset | {"scenario": scenario}
        # A scenario's own seed is part of its task.
        if plan.seed is not None and scenario.reset.get("seed") is None:
            options["seed"] = plan.seed + job.trial - 1
        metadata: dict[str, Any] = {"trial": job.trial, "agent": plan.agent_name}
        metadata["model" if isinstance(plan.agent, Model) else "label"] = plan.agent_name
        return Launcher(self._world, plan.world, config).start(options, metadata)

    def _act(self, task: Task) -> Any:
        """The agent's answer. One that was stopped, or gave up on a tool, has none."""
        try:
            answer = self._agent(task)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if task.stopped is None and not task.done:
                if not isinstance(error, ToolError):
                    raise
                task.stopped = "tool_error"
            return None
        return answer if task.stopped is None else None


def _seed(run_seed: int | None, job: Job) -> int:
    digest = hashlib.sha256(f"{run_seed}\0{job.scenario}\0{job.trial}".encode()).digest()
    return int.from_bytes(digest[:4]) >> 1


def _verdict(grade: Grade) -> _Verdict:
    if grade.ungradeable is not None:
        return "ungradeable", None, jsonable(grade.ungradeable)
    if grade.passed:
        return "passed", grade.score, None
    unmet = grade.failures[0]
    return "failed", grade.score, jsonable(f"wanted {unmet.wanted}; found {unmet.found}")
