"""The tool-calling loop of `--model`, for any OpenAI-compatible endpoint."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import openai

from worldhost import WorldhostError
from worldhost.recordings import jsonable, parse_json
from worldhost_evals.plan import Model
from worldhost_evals.task import Task, reply_text

# As OpenAI, vLLM, llama.cpp and Anthropic word it.
_CONTEXT_FULL = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)
# llama.cpp reports a model's garbled tool call as its own error, with status 500.
_GARBLED = re.compile(r"Failed to parse input at pos \d+: ?(.*)", re.DOTALL)
_TRY_AGAIN = {"role": "user", "content": "Error: that tool call could not be parsed. Try again."}


class EndpointError(WorldhostError):
    """The endpoint gave no usable reply, which says nothing about the model."""


class _ContextFull(EndpointError):
    pass


class _Garbled(Exception):
    """Its argument is what the model wrote."""


def _garbled_call(response: Any) -> str | None:
    if response.status_code == 500:
        with contextlib.suppress(ValueError, LookupError, TypeError):
            if found := _GARBLED.match(json.loads(response.read())["error"]["message"]):
                return str(jsonable(found[1]))
    return None


def _never_redraw(response: Any) -> None:
    """A silent retry would hide the model's mistake."""
    if _garbled_call(response) is not None:
        response.headers["x-should-retry"] = "false"


class ChatAgent:
    def __init__(self, model: Model, *, send_seed: bool) -> None:
        self._model = model
        self._send_seed = send_seed
        key = os.environ.get("OPENAI_API_KEY")
        self._secrets = [key, urlsplit(model.base_url or "").password]
        # The SDK insists on a key, and local servers want none.
        self._client = openai.OpenAI(
            base_url=model.base_url,
            api_key=key or "none",
            max_retries=model.retries,
            timeout=model.timeout,
            http_client=openai.DefaultHttpxClient(event_hooks={"response": [_never_redraw]}),
        )
        self._impatient_client = self._client.with_options(max_retries=0)
        # Rollouts in a row that lost the endpoint. A dead one is not waited for each time.
        self._outages = 0

    def __call__(self, task: Task) -> str | None:
        body = {"tools": [_function(tool) for tool in task.tools], **self._model.options}
        if self._send_seed:
            body.setdefault("seed", task.seed)
        history: list[dict[str, Any]] = []
        for role, text in (("system", task.system), ("user", task.prompt)):
            if text:
                history.append({"role": role, "content": text})
                task.add_message(history[-1])
        while not task.done:
            try:
                message, is_whole = self._ask(task, body | {"messages": history})
            except _Garbled as garbled:
                for each in ({"role": "assistant", "content": garbled.args[0]}, _TRY_AGAIN):
                    history.append(each)
                    task.add_message(each)
                task._take_step()
                continue
            except _ContextFull:
                if not task.steps:
                    raise
                # Leaving out the rollouts that wander until they overflow would flatter a model.
                task.stopped = "context_full"
                return None
            task.add_message(message)
            if "tool_calls" not in message:
                # Half a thought may hold the right number, and is still not an answer.
                if not (is_whole and message["content"]):
                    task.stopped = "empty_reply" if is_whole else "cut_off"
                return str(message["content"] or "")
            history += _run_calls(task, message)
        return None

    def _ask(self, task: Task, body: Mapping[str, Any]) -> tuple[dict[str, Any], bool]:
        """The reply, and whether the model was allowed to finish it."""
        client = self._impatient_client if self._outages >= 2 else self._client
        try:
            # In `extra_body` the history skips the SDK's walk over every message and schema.
            response = client.chat.completions.with_raw_response.create(
                model=self._model.name, messages=[], extra_body=body
            )
        except openai.APIStatusError as error:
            if (text := _garbled_call(error.response)) is not None:
                raise _Garbled(text) from None
            self._outages = self._outages + 1 if error.status_code >= 500 else 0
            if client is self._impatient_client and error.status_code == 429:
                return self._ask(task, body)
            is_full = error.status_code in (400, 413) and _CONTEXT_FULL.search(error.message)
            problem = self._describe(f"answered {error.status_code}: {error.response.text}")
            raise (_ContextFull if is_full else EndpointError)(problem) from None
        except openai.OpenAIError as error:
            self._outages += 1
            raise EndpointError(self._describe(f"failed: {error.__cause__ or error}")) from None
        self._outages = 0
        try:
            reply = jsonable(json.loads(response.text))
            message = _assistant_message(reply["choices"][0], task.steps)
            usage = reply.get("usage") or {}
            task.add_tokens(usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise EndpointError(
                self._describe(f"did not send a chat completion: {response.text}")
            ) from None
        return message, reply["choices"][0].get("finish_reason") not in ("length", "content_filter")

    def _describe(self, problem: str) -> str:
        for secret in filter(None, self._secrets):
            problem = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[secret]", problem)
        address = f" {self._model.address}" if self._model.address else ""
        return f"the endpoint{address} {' '.join(problem.split())[:400]}"


def _function(tool: Mapping[str, Any]) -> dict[str, Any]:
    described = {"name": tool["name"], "description": tool["description"]}
    return {"type": "function", "function": described | {"parameters": tool["input_schema"]}}


def _assistant_message(choice: Mapping[str, Any], steps: int) -> dict[str, Any]:
    """The reply in the standard shape. A server's own fields, such as reasoning, are kept."""
    if choice.get("error") or choice.get("finish_reason") in ("error", "abort"):
        raise ValueError("the server gave up partway")
    given = choice["message"]
    content = given.get("content") or given.get("refusal")
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    message = {name: value for name, value in given.items() if value not in (None, [])}
    message |= {"role": "assistant", "content": None if content is None else str(content)}
    for number, call in enumerate(message.get("tool_calls", ()), steps + 1):
        arguments = call["function"].get("arguments") or "{}"
        call["function"] = {
            "name": str(call["function"].get("name") or ""),
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
        call.update(id=call.get("id") or f"call_{number}", type="function")
    return message


def _run_calls(task: Task, message: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Make the message's calls in order. Returns what the history gains."""
    calls, replies = [], []
    for call in message["tool_calls"]:
        name, text = call["function"]["name"], call["function"]["arguments"]
        try:
            arguments, remark = parse_json(text.strip() or "{}"), "are not a JSON object"
        except ValueError as error:
            arguments, remark = text, f"are not valid JSON ({error})"
        outcome = task.attempt(name, arguments)
        failure = outcome.error
        if failure and not isinstance(arguments, dict):
            failure = failure | {"message": f"{failure['message']}. They {remark}: {text[:500]}"}
        if not isinstance(arguments, dict) or not text.strip():
            # Servers parse the history's arguments, and refuse the request if they cannot.
            call = call | {"function": {"name": name, "arguments": "{}"}}
        calls.append(call)
        content = reply_text(outcome.result_json, failure)
        replies.append({"role": "tool", "tool_call_id": call["id"], "content": content})
        if task.done:
            break
    return [{**message, "tool_calls": calls}, *replies]
