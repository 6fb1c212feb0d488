"""Chat completions over plain HTTP. Fast local servers speak it, and an SDK doubles its CPU."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx2

from worldhost.models import ModelSettings, Reply, ToolCall, Usage
from worldhost.recordings import dump_json, jsonable
from worldhost_models.client import Messages
from worldhost_models.connections import Connections
from worldhost_models.failures import Cause, Failure, lost_connection, read_body
from worldhost_models.tools import OfferedTools, sendable_arguments, sendable_name
from worldhost_models.usage import count, reconciled

_ACCOUNT_HEADERS = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}


class ChatApi:
    def __init__(self, settings: ModelSettings, key: str | None) -> None:
        self._settings = settings
        base = urlsplit(settings.base_url or _openai_address(key))
        self._url = base._replace(path=f"{base.path.rstrip('/')}/chat/completions").geturl()
        self._connections = Connections(
            lambda client: client, timeout=settings.timeout, headers=_headers(key)
        )

    async def send(self, messages: Messages, tools: OfferedTools, seed: int | None) -> Reply:
        try:
            with self._connections.borrow() as client:
                response = await client.post(self._url, content=self._body(messages, tools, seed))
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            raise lost_connection(error) from None
        body = read_body(response.status_code, response.headers, response.text)
        try:
            return _reply(jsonable(body), calls_before=_calls_in(messages))
        except (ValueError, LookupError, TypeError, AttributeError):
            problem = f"did not send a chat completion: {response.text}"
            raise Failure(Cause.OTHER, problem) from None

    def _body(self, messages: Messages, tools: OfferedTools, seed: int | None) -> bytes:
        body: dict[str, Any] = {"model": self._settings.name}
        if seed is not None:
            body["seed"] = seed
        body |= self._settings.options
        body["messages"] = [_as_sent(each) for each in messages]
        try:
            encoded = dump_json(body)
        except ValueError:  # A lone surrogate.
            encoded = dump_json(jsonable(body))
        if not tools.sendable:
            return encoded
        return b'%b,"tools":%b}' % (encoded[:-1], tools.chat_json)

    async def aclose(self) -> None:
        await self._connections.aclose()


def _openai_address(key: str | None) -> str:
    import openai

    with openai.OpenAI(api_key=key) as client:
        return str(client.base_url)


def _headers(key: str | None) -> dict[str, str]:
    """As OpenAI's SDK takes them from the environment."""
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key or 'none'}"}
    for variable, name in _ACCOUNT_HEADERS.items():
        if os.environ.get(variable):
            headers[name] = os.environ[variable]
    for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines():
        name, colon, value = line.partition(":")
        if colon:
            headers[name.strip()] = value.strip()
    return headers


def _as_sent(message: Mapping[str, Any] | Reply) -> Mapping[str, Any]:
    if not isinstance(message, Reply):
        return message
    return message.native if isinstance(message.native, dict) else message.to_message()


def _calls_in(messages: Messages) -> int:
    return sum(len(each.calls) for each in messages if isinstance(each, Reply))


def _reply(body: Mapping[str, Any], calls_before: int) -> Reply:
    choice, usage = body["choices"][0], _usage(body.get("usage"))
    finish = choice.get("finish_reason")
    if "MALFORMED_FUNCTION_CALL" in f"{finish} {choice.get('native_finish_reason')}".upper():
        return Reply(_text(choice.get("message") or {}), ending="garbled", usage=usage)
    if finish in ("error", "abort"):
        raise ValueError("the server gave up partway")
    is_cut_off = str(finish).startswith(("length", "content_filter"))
    # A reply that was cut off before its first word may have no message.
    given = (choice.get("message") or {}) if is_cut_off else choice["message"]
    text = _text(given)
    # A server's own fields, such as reasoning and its signatures, go back to it unchanged.
    native = {name: value for name, value in given.items() if value not in (None, [])}
    native |= {"role": "assistant", "content": text or None}
    calls = []
    for number, call in enumerate(native.get("tool_calls", ()), calls_before + 1):
        name = str(call["function"].get("name") or "")
        arguments = call["function"].get("arguments") or "{}"
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        call.update(id=call.get("id") or f"call_{number}", type="function")
        call["function"] = {"name": sendable_name(name), "arguments": sendable_arguments(arguments)}
        calls.append(ToolCall(call["id"], name, arguments))
    return Reply(
        text,
        tuple(calls),
        str(given.get("reasoning_content") or given.get("reasoning") or ""),
        "cut_off" if is_cut_off else "complete",
        usage,
        native=native,
    )


def _text(message: Mapping[str, Any]) -> str:
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return str(content)


def _usage(given: Any) -> Usage:
    usage = Usage(
        count(given, "prompt_tokens"),
        count(given, "completion_tokens"),
        count(given, "prompt_tokens_details", "cached_tokens")
        or count(given, "prompt_cache_hit_tokens"),
        count(given, "completion_tokens_details", "reasoning_tokens")
        or count(given, "reasoning_tokens"),
    )
    return reconciled(usage, count(given, "total_tokens"))
