"""OpenAI's Responses and Anthropic's Messages, through pydantic-ai's direct requests."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, cast

import httpx2
from pydantic_ai import exceptions
from pydantic_ai import messages as parts
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from worldhost.models import ModelSettings, Reply, ToolCall, Usage
from worldhost.recordings import jsonable
from worldhost_models.client import Messages
from worldhost_models.connections import Connections
from worldhost_models.failures import Cause, Failure, classify, lost_connection, read_body
from worldhost_models.tools import OfferedTools, sendable_arguments, sendable_name
from worldhost_models.usage import count, reconciled

# Anthropic's API has no default.
_MAX_TOKENS = 16_384
_NO_ENCRYPTED_REASONING = re.compile(r"answered 4(00|22): .*encrypted[ _]content", re.I | re.DOTALL)
_CAUSES = {
    exceptions.ModelContextWindowExceededError: Cause.CONTEXT_FULL,
    exceptions.ModelQuotaExceededError: Cause.NO_ACCESS,
    exceptions.ModelRateLimitError: Cause.RATE_LIMIT,
}


class _Line:
    """A pydantic-ai model on one connection, and the last response that came over it."""

    def __init__(self, settings: ModelSettings, key: str | None, http: httpx2.AsyncClient) -> None:
        self.response: httpx2.Response | None = None
        http.event_hooks["response"].append(self._keep)
        # With their own retries, the SDKs would redraw a garbled call. They insist on a key.
        options: dict[str, Any] = {"api_key": key or "none", "max_retries": 0, "http_client": http}
        options |= {"base_url": settings.base_url, "timeout": settings.timeout}
        if settings.api == "anthropic":
            self.model = self.plain_model = _anthropic(settings.name, options)
        else:
            self.model, self.plain_model = _responses(settings.name, options)

    async def _keep(self, response: httpx2.Response) -> None:
        if "event-stream" not in response.headers.get("content-type", ""):
            await response.aread()
            self.response = response

    def body(self) -> Any:
        """The last response's JSON. Raises `Failure` if it reports one, as on any other API."""
        if self.response is None:
            return None
        return read_body(self.response.status_code, self.response.headers, self.response.text)


def _responses(name: str, options: dict[str, Any]) -> tuple[Model, Model]:
    """The model with encrypted reasoning, and without.

    Left alone, pydantic-ai sends that reasoning back only to the models that it knows by name.
    """
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(openai_client=AsyncOpenAI(**options))
    key = "openai_supports_encrypted_reasoning_content"
    return (
        OpenAIResponsesModel(name, provider=provider, profile=cast(Any, {key: True})),
        OpenAIResponsesModel(name, provider=provider, profile=cast(Any, {key: False})),
    )


def _anthropic(name: str, options: dict[str, Any]) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    if options["base_url"]:
        # This SDK adds /v1 itself, and the other APIs' addresses end with it.
        options = options | {"base_url": options["base_url"].rstrip("/").removesuffix("/v1")}
    provider = AnthropicProvider(anthropic_client=AsyncAnthropic(**options))
    return AnthropicModel(name, provider=provider)


class DirectApi:
    def __init__(self, settings: ModelSettings, key: str | None) -> None:
        self._connections = Connections(lambda http: _Line(settings, key, http))
        options = dict(settings.options)
        self._model_settings: dict[str, Any] = {"extra_body": options}
        if settings.api == "anthropic":
            self._model_settings["max_tokens"] = options.pop("max_tokens", _MAX_TOKENS)
            self._model_settings["anthropic_cache_messages"] = True
        elif "store" in options:
            self._model_settings["openai_store"] = options.pop("store")
        self._output_limit = count(options, "max_output_tokens")
        self._takes_encrypted_reasoning = settings.api == "responses"

    async def send(self, messages: Messages, tools: OfferedTools, seed: int | None) -> Reply:
        """Neither API takes a seed."""
        if self._takes_encrypted_reasoning:
            try:
                return await self._request(messages, tools, is_plain=False)
            except Failure as failure:
                # A model that does not reason refuses to be asked for it, and draws nothing.
                is_first_turn = not any(isinstance(each, Reply) for each in messages)
                if not (is_first_turn and _NO_ENCRYPTED_REASONING.match(failure.problem)):
                    raise
            self._takes_encrypted_reasoning = False
        return await self._request(messages, tools, is_plain=True)

    async def _request(self, messages: Messages, tools: OfferedTools, *, is_plain: bool) -> Reply:
        parameters = ModelRequestParameters(
            function_tools=[
                # A strict schema would keep the model from making the mistakes that are scored.
                ToolDefinition(
                    name=tool["name"],
                    description=tool["description"],
                    parameters_json_schema=tool["parameters"],
                    strict=False,
                )
                for tool in tools.sendable
            ]
        )
        history = list(_history(messages))
        with self._connections.borrow() as line:
            line.response = None
            try:
                response = await model_request(
                    line.plain_model if is_plain else line.model,
                    history,
                    model_settings=cast(Any, self._model_settings),
                    model_request_parameters=parameters,
                    instrument=False,
                )
            except Exception as error:
                raise _failure(error, line) from None
            reply = _reply(response, line.body())
        # llama.cpp's Responses API does not mark a reply that the limit cut short.
        if 0 < self._output_limit <= reply.usage.output:
            return replace(reply, ending="cut_off")
        return reply

    async def aclose(self) -> None:
        await self._connections.aclose()


def _failure(error: Exception, line: _Line) -> Failure:
    try:
        line.body()
    except Failure as reported:
        failure = reported
    else:
        if isinstance(error, exceptions.ModelHTTPError):
            failure = classify(error.status_code, error.headers or {}, str(error.body), "")
        elif isinstance(error, exceptions.ModelConnectionError | httpx2.HTTPError):
            failure = lost_connection(error.__cause__ or error)
        else:
            failure = Failure(Cause.OTHER, f"gave no usable reply: {type(error).__name__}: {error}")
    # pydantic-ai knows more of each provider's wordings than we do.
    if failure.cause in (Cause.OTHER, Cause.OUTAGE, Cause.RATE_LIMIT):
        known = (cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
        failure.cause = next(known, failure.cause)
    return failure


def _history(messages: Messages) -> Iterator[parts.ModelMessage]:
    tool_names: dict[str, str] = {}
    waiting: list[parts.ModelRequestPart] = []
    for message in messages:
        if isinstance(message, Reply) or message["role"] == "assistant":
            response = _response(message)
            tool_names |= {call.tool_call_id: call.tool_name for call in response.tool_calls}
            if waiting:
                yield parts.ModelRequest(waiting)
            waiting = []
            yield response
            continue
        content = jsonable(message.get("content") or "")
        if message["role"] == "tool":
            call_id = message["tool_call_id"]
            waiting.append(parts.ToolReturnPart(tool_names.get(call_id, ""), content, call_id))
        elif message["role"] in ("system", "developer"):
            waiting.append(parts.SystemPromptPart(content))
        else:
            waiting.append(parts.UserPromptPart(content))
    if waiting:
        yield parts.ModelRequest(waiting)


def _response(message: Mapping[str, Any] | Reply) -> parts.ModelResponse:
    if isinstance(message, Reply):
        if isinstance(message.native, parts.ModelResponse):
            return message.native
        message = message.to_message()
    said: list[parts.ModelResponsePart] = []
    if message.get("content"):
        said.append(parts.TextPart(message["content"]))
    for call in message.get("tool_calls") or ():
        function = call["function"]
        asked = parts.ToolCallPart(function["name"], function["arguments"], call["id"])
        said.append(_sendable(asked))
    return parts.ModelResponse(said)


def _arguments(call: parts.ToolCallPart) -> str:
    return call.args if isinstance(call.args, str) else json.dumps(call.args or {})


def _sendable(part: parts.ModelResponsePart) -> parts.ModelResponsePart:
    if isinstance(part, parts.TextPart | parts.ThinkingPart):
        return replace(part, content=jsonable(part.content))
    if isinstance(part, parts.ToolCallPart):
        name, arguments = sendable_name(part.tool_name), sendable_arguments(_arguments(part))
        return replace(part, tool_name=name, args=arguments)
    return part


def _reply(response: parts.ModelResponse, body: Any) -> Reply:
    if response.finish_reason == "error":
        raise Failure(Cause.OTHER, f"gave up partway: {response.provider_details}")
    spent = response.usage
    usage = Usage(
        spent.input_tokens,
        spent.output_tokens,
        spent.cache_read_tokens,
        spent.output_reasoning_tokens or count(spent.details, "reasoning_tokens"),
    )
    calls = [
        ToolCall(call.tool_call_id, jsonable(call.tool_name), jsonable(_arguments(call)))
        for call in response.tool_calls
    ]
    response = replace(response, parts=[_sendable(each) for each in response.parts])
    return Reply(
        response.text or "",
        tuple(calls),
        response.thinking or "",
        "cut_off" if response.finish_reason in ("length", "content_filter") else "complete",
        reconciled(usage, count(body, "usage", "total_tokens")),
        native=response,
    )
