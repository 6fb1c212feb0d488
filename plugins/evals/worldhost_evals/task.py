"""`Task`: a running scenario as an agent sees it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from worldhost import ArgumentError, Grade, ToolError
from worldhost.recordings import Episode, Outcome, dump_json, jsonable
from worldhost_evals.addresses import Addresses, stopper_of
from worldhost_evals.watchdog import OutOfTime, Watchdog
from worldhost_evals.wording import STOPS

SUBMIT = "submit"
SAY = "say"
_NOTED_ROWS = 200


class OutOfSteps(BaseException):
    """Not an `Exception`, so that an agent's own retry loop cannot swallow it."""


def reply_text(result_json: bytes, error: Mapping[str, Any] | None) -> str:
    """What a model is told of a call."""
    return (result_json if error is None else dump_json({"error": error})).decode()


def raise_for_error(outcome: Outcome) -> None:
    if outcome.error is not None:
        raise ToolError(outcome.error["code"], outcome.error["message"], outcome.error["details"])


def _crashed(outcome: Outcome) -> bool:
    """Whether the world's code raised, as the host and the `error_handler` middleware word it."""
    if outcome.error is None or not outcome.error["message"].startswith("internal error"):
        return False
    return outcome.raised is None or outcome.raised.__cause__ is not None


class Task:
    """What an agent function receives. It returns its final answer, or calls `submit`."""

    def __init__(
        self,
        episode: Episode,
        *,
        max_steps: int | None = None,
        trial: int = 1,
        seed: int = 0,
        watchdog: Watchdog | None = None,
    ) -> None:
        scenario = episode.header["scenario"]
        self.id: str = scenario["id"]
        # In a conversation, the user's first message. It is empty if the agent opens unprompted.
        self.prompt: str = episode.prompt or ""
        self.has_user = "user" in episode.header
        # Words that the agent is taken to have said before the prompt.
        self.greeting: str | None = episode.header.get("user", {}).get("greeting")
        self.system: str | None = scenario["system"]
        # The JSON schema of the final answer, or None if it is free text.
        self.answer_schema: dict[str, Any] | None = scenario.get("answer_schema")
        self.trial = trial
        # For the agent's own randomness. It depends on --seed, the scenario and the trial.
        self.seed = seed
        self.max_steps = max_steps
        self.steps = 0
        self.input_tokens = 0
        self.output_tokens = 0
        self.cached_tokens = 0
        self.reasoning_tokens = 0
        # Why the agent was stopped, if it was.
        self.stopped: str | None = None
        self.tool_crashes = 0
        self._retried_requests = 0
        self._prompt_stalled = False
        self._episode = episode
        self._watchdog = watchdog or Watchdog()
        self._messages: list[Mapping[str, Any]] = []
        self._lock = threading.Lock()
        self._addresses = Addresses(episode)
        # Ends an agent whose calls through an address have run out of steps.
        self._stop_agent: Callable[[], object] = self._watchdog.stop_agent
        # More for the recording's last note.
        self._noted: dict[str, Any] = {}
        self._command_failure: str | None = None

    @property
    def tools(self) -> list[dict[str, Any]]:
        """`name`, `description` and `input_schema` of each tool, with `submit` last."""
        return self._episode.tools()

    @property
    def done(self) -> bool:
        """Whether the episode has ended, as it does when an answer is submitted."""
        return self._episode.done

    @property
    def mcp_url(self) -> str:
        """A loopback address at which an MCP client reaches `tools`, until the rollout ends."""
        return self._addresses.url("mcp", self._served_call, self._served_say)

    @property
    def http_url(self) -> str:
        """As `mcp_url`, for the world's HTTP API. Raises `OptionError` if it has none."""
        return self._addresses.url("http", self._served_call, self._served_say)

    def call(self, tool: str, arguments: Any = None, /, **keywords: Any) -> Any:
        """A tool's result as JSON data. Raises `ToolError`."""
        if keywords or arguments is None:
            arguments = {**(arguments or {}), **keywords}
        outcome = self.attempt(tool, arguments)
        raise_for_error(outcome)
        return outcome.result

    def attempt(self, tool: str, arguments: Any) -> Outcome:
        """Like `call`, but a failure is the outcome's `error`. Submitting takes no step."""
        return self._attempt(tool, arguments)

    def say(self, message: str) -> str:
        """Send the scenario's user a message, and return its reply. Raises `ToolError`.

        It takes a step. Afterwards, `done` says whether the conversation has ended.
        """
        return str(self.call(SAY, message=message))

    async def asay(self, message: str) -> str:
        """`say` for an async agent, which lets other rollouts go on while the user replies."""
        outcome = await self._attempt_saying(message)
        raise_for_error(outcome)
        return str(outcome.result)

    async def _attempt_async(self, tool: str, arguments: Any) -> Outcome:
        """`attempt`, which holds no thread if it is a `say`."""
        if tool == SAY and isinstance(arguments, dict) and arguments.keys() == {"message"}:
            return await self._attempt_saying(arguments["message"])
        return self.attempt(tool, arguments)

    async def _attempt_saying(self, message: Any, run: Any = None) -> Outcome:
        if not self.has_user:
            return self.attempt(SAY, {"message": message})
        # The lock is not held meanwhile, since another call on this loop would wait for ever.
        with self._lock:
            messages = self._begin_call(SAY)
        with self._watchdog.waiting_for_user(self._episode):
            outcome = await self._episode.say(message, messages=messages, run=run)
        with self._lock:
            return self._end_call(SAY, outcome)

    def _served_call(self, tool: str, arguments: Any, **delivery: Any) -> Outcome:
        """A call through an address. What `attempt` would raise cannot reach its agent."""
        with self._catching_stops():
            if self.stopped is None:
                return self._attempt(tool, arguments, **delivery)
        return self._refusal()

    async def _served_say(self, message: Any, *, run: Any) -> Outcome:
        with self._catching_stops():
            if self.stopped is None:
                return await self._attempt_saying(message, run)
        return self._refusal()

    @contextmanager
    def _catching_stops(self) -> Iterator[None]:
        """Around a call through an address. If that stops the rollout, its agent is stopped."""
        try:
            yield
            if self.has_user and self.stopped is not None:
                self._stop_agent()
        except OutOfSteps:
            self._stop_agent()
        except OutOfTime:
            pass
        except Exception as error:
            if error is not self._episode.failure:
                raise

    def _refusal(self) -> Outcome:
        message = "this rollout has ended, and takes no more calls"
        if self.stopped == "max_steps":
            message = f"this rollout has ended: it reached its limit of {self.max_steps} steps"
        return Outcome(error=ToolError("episode_over", message).to_dict())

    def _attempt(self, tool: str, arguments: Any, **delivery: Any) -> Outcome:
        with self._lock:
            messages, watchdog = self._begin_call(tool), self._watchdog
            if tool == SUBMIT:
                watching = watchdog.grading()
            elif tool == SAY and self.has_user:
                watching = watchdog.waiting_for_user(self._episode)
            else:
                watching = watchdog.calling(stopper_of(self._episode))
            with watching:
                outcome = self._episode.call(tool, arguments, messages=messages, **delivery)
            return self._end_call(tool, outcome)

    def _begin_call(self, tool: str) -> list[Mapping[str, Any]]:
        """Take the call's step, and return the messages to record with it."""
        self._watchdog.check()
        if tool != SUBMIT:
            self._take_step()
        messages, self._messages = self._messages, []
        return messages

    def _end_call(self, tool: str, outcome: Outcome) -> Outcome:
        self.tool_crashes += _crashed(outcome)
        if self._episode.failure is not None:
            raise self._episode.failure
        if tool == SUBMIT and not outcome.done:
            self._take_step()
        # The verdict and the changed rows are not the agent's to see.
        if outcome.done and outcome.error and outcome.error["code"] == "ungradeable":
            outcome.error = None
        self._cut_off_at_last_step()
        outcome.reward, outcome.changes, outcome.done = None, [], self.done
        return outcome

    def _cut_off_at_last_step(self) -> None:
        """A conversation has to end within its steps, so nobody need be asked for another."""
        is_last_step = self.max_steps is not None and self.steps >= self.max_steps
        if self.has_user and is_last_step and not self.done:
            self.stopped = "max_steps"
            self._episode.cut_off(f"it had not ended by step {self.steps}")

    def _take_step(self) -> None:
        if self.max_steps is not None and self.steps >= self.max_steps:
            self.stopped = "max_steps"
            raise OutOfSteps
        self.steps += 1

    def add_message(self, message: Mapping[str, Any]) -> None:
        """Record an OpenAI-style chat message with the next call. Tool replies are optional."""
        self._messages.append(message)

    def add_tokens(
        self, input: int = 0, output: int = 0, *, cached: int = 0, reasoning: int = 0
    ) -> None:
        """Count tokens. `cached` ones are part of `input`, and `reasoning` ones of `output`."""
        self.input_tokens += int(input)
        self.output_tokens += int(output)
        self.cached_tokens += int(cached)
        self.reasoning_tokens += int(reasoning)

    def _finish(self, answer: Any = None) -> Grade:
        """Submit `answer` unless one was submitted, and record the grade.

        Raises the episode's `failure`, if the host has had one.
        """
        episode = self._episode
        self._close(answer)
        grade = episode.grade() if episode.final_grade is None else episode.final_grade
        self._note(grade=grade.to_dict())
        return grade

    def _close(self, answer: Any) -> None:
        """Submit `answer` unless one was submitted, and end a conversation that was stopped."""
        episode = self._episode
        if episode.awaits_user and self.stopped is None:
            # The agent has left without waiting for a reply.
            with self._watchdog.waiting_for_user(episode):
                episode.wait_for_user()
        if answer is not None and not episode.done:
            messages, self._messages = self._messages, []
            scenario = episode.instance.scenario
            # A reply of the wrong type is submitted as it is, so that its refusal is recorded.
            with suppress(ArgumentError):
                answer = scenario.read_answer(answer) if scenario else answer
            episode.call(SUBMIT, {"answer": jsonable(answer)}, messages=messages)
            if not episode.done:
                self.stopped = "answer_refused"
        if self.stopped is not None:
            episode.cut_off(f"the agent {STOPS.get(self.stopped, 'was stopped')}")

    def _note(self, **fields: Any) -> None:
        diff = self._episode.instance.diff()
        net = {"count": len(diff), "rows": [each.to_dict() for each in diff[:_NOTED_ROWS]]}
        messages, self._messages = self._messages, []
        self._episode.note(messages=messages, net_change=net, **self._noted, **fields)
