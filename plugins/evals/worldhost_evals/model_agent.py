"""`--model`: a model that calls the world's tools, behind any API."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from worldhost.models import ContextFull, EndpointError, Model, Reply, ToolCall
from worldhost.recordings import parse_json
from worldhost_evals.loop import converse, offered, opening
from worldhost_evals.task import Task, reply_text

_TRY_AGAIN = "Error: that tool call could not be parsed. Try again."


class ModelAgent:
    """An async agent. With `send_seed`, each request carries its rollout's seed."""

    def __init__(self, model: Model, *, send_seed: bool = False) -> None:
        self.model = model
        self._send_seed = send_seed

    async def __call__(self, task: Task) -> str | None:
        seed = task.seed if self._send_seed else None
        return await converse(task, _ModelChat(task, self.model, seed))


class _ModelChat:
    def __init__(self, task: Task, model: Model, seed: int | None) -> None:
        self._task = task
        self._model = model
        self._seed = seed
        self._tools = offered(task, task.tools)
        self._history: list[Mapping[str, Any] | Reply] = []
        # The last request's, if the next one only adds to it.
        self._input_tokens = 0
        if task.system:
            self._tell("system", task.system)
        for role, text in opening(task):
            self._tell(role, text)

    def hear(self, text: str) -> None:
        self._tell("user", text)

    def _tell(self, role: str, text: str) -> None:
        message = {"role": role, "content": text}
        self._history.append(message)
        self._task.add_message(message)
        # After a user's message, chat templates drop earlier reasoning, so the prompt may shrink.
        self._input_tokens = 0

    async def take_turn(self) -> Reply | None:
        task = self._task
        try:
            reply = await self._model.ask(self._history, self._tools, seed=self._seed)
        except EndpointError as error:
            task._retried_requests += error.retries
            if not (isinstance(error, ContextFull) and task.steps):
                raise
            # Leaving out the rollouts that wander until they overflow would flatter a model.
            task.stopped = "context_full"
            return None
        self._count(reply)
        self._history.append(reply)
        task.add_message(reply.to_message())
        if reply.ending == "garbled":
            self._tell("user", _TRY_AGAIN)
        for call in reply.calls:
            if not task.done:
                content = await _make_call(task, call)
                self._history.append({"role": "tool", "tool_call_id": call.id, "content": content})
        return reply

    def _count(self, reply: Reply) -> None:
        task, usage = self._task, reply.usage
        task.add_tokens(usage.input, usage.output, cached=usage.cached, reasoning=usage.reasoning)
        task._retried_requests += reply.retries
        if 0 < usage.input <= self._input_tokens:
            task._prompt_stalled = True
        self._input_tokens = usage.input


async def _make_call(task: Task, call: ToolCall) -> str:
    """What the model is told of it."""
    try:
        arguments, remark = parse_json(call.arguments.strip() or "{}"), "are not a JSON object"
    except ValueError as error:
        arguments, remark = call.arguments, f"are not valid JSON ({error})"
    outcome = await task._attempt_async(call.name, arguments)
    failure = outcome.error
    if failure and not isinstance(arguments, dict):
        message = f"{failure['message']}. They {remark}: {call.arguments[:500]}"
        failure = failure | {"message": message}
    return reply_text(outcome.result_json, failure)
