"""Running one rollout. Every engine comes here, so none can change a result."""

from __future__ import annotations

import contextlib
import hashlib
import inspect
import random
import time
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, NamedTuple

from worldhost import Grade, Scenario, ToolError, WorldhostError, get_limits, load_world, set_limits
from worldhost.command import failing_line
from worldhost.models import EndpointRefused
from worldhost.recordings import Episode, Launcher, jsonable
from worldhost.users import UserError
from worldhost_evals.agents import make_agent
from worldhost_evals.judges import judge_for
from worldhost_evals.model_agent import ModelAgent
from worldhost_evals.plan import AgentCommand, EvalPlan, RolloutId
from worldhost_evals.result import Result, Status
from worldhost_evals.selection import available
from worldhost_evals.task import Task
from worldhost_evals.users import model_of, player_for
from worldhost_evals.watchdog import OutOfTime, Watchdog


class _Verdict(NamedTuple):
    status: Status
    score: float | None
    reason: str | None
    stops_run: bool = False


def describe_error(error: BaseException) -> str:
    text = str(error)
    if not isinstance(error, WorldhostError | OutOfTime):
        place = failing_line(error)
        text = f"{type(error).__name__}{f' at {place[0]}:{place[1]}' if place else ''}: {text}"
    return str(jsonable(text[:2000]))


def _stops_run(error: BaseException) -> bool:
    """Whether the agent's endpoint or the user's will refuse every request."""
    cause = error.__cause__ if isinstance(error, UserError) else error
    return isinstance(cause, EndpointRefused)


class Runner:
    """Made once in each process. It loads the world, the scenarios and the agent."""

    def __init__(self, plan: EvalPlan) -> None:
        # Only a worker process lacks the limits that the command has loaded.
        if get_limits() != plan.config.limits:
            set_limits(plan.config.limits)
        self.plan = plan
        self._world = load_world(plan.world)
        self._scenarios = available(self._world, plan.files)
        self._agent = make_agent(plan, self._scenarios)
        self.model = self._agent.model if isinstance(self._agent, ModelAgent) else None
        self._player = player_for(plan.config, self._scenarios.values())
        self._judge = judge_for(plan.config)
        self._launcher: Launcher | None = None
        self.models = self.model, model_of(self._player), model_of(self._judge)
        # A model keeps its connections between rollouts. Someone's agent gets a loop to itself
        # unless several are to be in flight.
        self.shares_a_loop = self.model is not None or plan.in_flight > 1

    def seed_of(self, rollout: RolloutId) -> int:
        text = f"{self.plan.seed}\0{rollout.scenario}\0{rollout.trial}"
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4]) >> 1

    def watchdog_of(self, rollout: RolloutId) -> Watchdog:
        plan = self.plan
        watchdog = Watchdog(plan.max_seconds, plan.config.limits.call_seconds, rollout.scenario)
        watchdog.is_graded_when_late = isinstance(plan.agent, AgentCommand)
        return watchdog

    async def run(self, rollout: RolloutId, data_dir: Path, watchdog: Watchdog) -> Result:
        """A failure of the agent, the world or the endpoint is a result, not an exception.

        Unless the runner `shares_a_loop`, this never suspends, and needs no event loop.
        """
        started, task = time.perf_counter(), None
        try:
            with self._start(rollout, data_dir) as episode:
                if self.plan.max_seconds is None:
                    episode.call_seconds = None
                else:
                    episode.call_seconds = self.plan.config.limits.call_seconds
                # The judge is waited for afterwards, and not inside the agent's last call.
                episode.grades_at_end = self._judge is None
                seed = self.seed_of(rollout)
                episode.user_seed = None if self.plan.seed is None else seed
                if episode.awaits_user:
                    await self._let_user_open(episode, watchdog)
                task = Task(
                    episode,
                    max_steps=self.plan.max_steps,
                    trial=rollout.trial,
                    seed=seed,
                    watchdog=watchdog,
                )
                # Otherwise an agent's draws depend on which rollouts its process ran before.
                random.seed(seed)
                verdict = await self._play(task, watchdog)
        except (Exception, OutOfTime) as error:
            if task is None:
                reason = f"it could not start: {describe_error(error)}"
                return Result(*rollout, "error", reason=reason, stops_run=_stops_run(error))
            verdict = _Verdict("error", None, describe_error(error))
        return Result(
            *rollout,
            **verdict._asdict(),
            stopped=task.stopped,
            episode=episode.id,
            steps=task.steps,
            input_tokens=task.input_tokens,
            output_tokens=task.output_tokens,
            cached_tokens=task.cached_tokens,
            reasoning_tokens=task.reasoning_tokens,
            seconds=round(time.perf_counter() - started, 4),
            tool_crashes=task.tool_crashes,
            retried_requests=task._retried_requests,
            prompt_stalled=task._prompt_stalled,
            command_failure=task._command_failure,
            user_input_tokens=episode.user_tokens.get("input", 0),
            user_output_tokens=episode.user_tokens.get("output", 0),
        )

    async def _let_user_open(self, episode: Episode, watchdog: Watchdog) -> None:
        with watchdog.waiting_for_user(episode):
            if self.shares_a_loop:
                await episode.await_user()
            else:
                episode.wait_for_user()
        if episode.failure is not None:
            raise episode.failure

    async def _play(self, task: Task, watchdog: Watchdog) -> _Verdict:
        try:
            answer = await self._act_in_time(task, watchdog)
            if self._judge is not None:
                return verdict_of(await self._judged(task, answer, watchdog))
            if task.done:
                # It has its grade, whatever the agent did afterwards.
                return verdict_of(task._finish())
            grade = task._finish(answer)
            watchdog.check()
            return verdict_of(grade)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and not isinstance(error, OutOfTime):
                with contextlib.suppress(WorldhostError):
                    task._episode.note(error="the run was interrupted", interrupted=True)
                raise
            reason = describe_error(error)
            if task._episode.failure is None:
                task._note(error=reason)
            return _Verdict("error", None, reason, _stops_run(error))

    async def _judged(self, task: Task, answer: Any, watchdog: Watchdog) -> Grade:
        """Finish the task. The judge's time is not the agent's."""
        episode = task._episode
        task._close(answer)
        watchdog.start_judging()
        grade = await episode.grade_async() if self.shares_a_loop else episode.grade()
        task._note(grade=grade.to_dict())
        return grade

    def _start(self, rollout: RolloutId, data_dir: Path) -> Episode:
        plan = self.plan
        scenario: Scenario = self._scenarios[rollout.scenario]
        options = plan.reset | {"scenario": scenario}
        # A scenario's own seed is part of its task.
        if plan.seed is not None and scenario.reset.get("seed") is None:
            options["seed"] = plan.seed + rollout.trial - 1
        metadata: dict[str, Any] = {"trial": rollout.trial, "agent": plan.agent_name}
        metadata["label" if plan.model is None else "model"] = plan.agent_name
        return self._launcher_for(data_dir).start(options, metadata, wait_for_user=False)

    def _launcher_for(self, data_dir: Path) -> Launcher:
        if self._launcher is None or self._launcher.config.server.data_dir != data_dir:
            plan = self.plan
            server = plan.config.server.model_copy(update={"data_dir": data_dir, "record": True})
            config = plan.config.model_copy(update={"server": server})
            self._launcher = Launcher(
                self._world, plan.world, config, user=self._player, judge=self._judge
            )
        return self._launcher

    async def _act_in_time(self, task: Task, watchdog: Watchdog) -> Any:
        """The agent's answer. One whose own calls used up its time has none, and is graded."""
        try:
            try:
                return await self._act(task)
            finally:
                task._addresses.close()
                watchdog.check()
                watchdog.note_agent_ended()
        except OutOfTime:
            watchdog.note_agent_ended()
            if not task.done:
                if not watchdog.is_spent:
                    raise
                late = "command_timed_out" if watchdog.is_graded_when_late else "max_seconds"
                task.stopped = task.stopped or late
            return None

    async def _act(self, task: Task) -> Any:
        """The agent's answer. One that was stopped, or gave up on a tool, has none."""
        try:
            answer = self._agent(task)
            if inspect.iscoroutine(answer):
                answer = await answer if self.shares_a_loop else _run_on_new_loop(answer)
            elif inspect.isgenerator(answer) or inspect.isasyncgen(answer):
                raise TypeError("the agent yields, so it never ran; call task.call() and return")
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if task.stopped is None and not task.done:
                if not isinstance(error, ToolError):
                    raise
                task.stopped = "tool_error"
            return None
        return answer if task.stopped is None else None


def _run_on_new_loop(coroutine: Coroutine[Any, Any, Any]) -> Any:
    import asyncio

    return asyncio.run(coroutine)


def verdict_of(grade: Grade) -> _Verdict:
    if grade.ungradeable is not None:
        return _Verdict("ungradeable", None, jsonable(grade.ungradeable))
    if grade.passed:
        return _Verdict("passed", grade.score, None)
    unmet = grade.failures[0]
    return _Verdict("failed", grade.score, jsonable(f"wanted {unmet.wanted}; found {unmet.found}"))
