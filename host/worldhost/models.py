"""Public: how a plugin asks a language model, whichever API it is behind.

This module holds only the contract. The clients are plugins, found by `open_model`.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol
from urllib.parse import urlsplit

from worldhost.blocking import run_blocking
from worldhost.errors import OptionError, WorldhostError

__all__ = [
    "ContextFull",
    "EndpointError",
    "EndpointRefused",
    "Model",
    "ModelSettings",
    "Reply",
    "ToolCall",
    "Usage",
    "open_model",
    "run_blocking",
    "split_reasoning",
]

_THINK_TAG = re.compile(r"(</?think>)", re.IGNORECASE)


@dataclass(frozen=True)
class ModelSettings:
    """Which model to ask, and where. It is plain data, which another process can be sent.

    `options` go into each request's body, and `timeout` is the wait for an endpoint's next bytes.
    With no `base_url` or `api_key`, the API's usual variables are read. Processes that name the
    same `pause_file` wait out a rate limit together. Raises `OptionError` for a bad address.
    """

    name: str
    api: str = "chat"
    base_url: str | None = field(default=None, repr=False)
    options: Mapping[str, Any] = field(default_factory=dict)
    retries: int = 5
    timeout: float = 600
    api_key: str | None = field(default=None, repr=False)
    pause_file: str | None = None

    def __post_init__(self) -> None:
        if self.base_url is not None and not _is_web_address(self.base_url):
            raise OptionError("an endpoint's address must look like http://127.0.0.1:8080/v1")

    @property
    def address(self) -> str | None:
        """`base_url` without the parts that can hold a secret."""
        if self.base_url is None:
            return None
        url = urlsplit(self.base_url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"


def _is_web_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


class Usage(NamedTuple):
    """Tokens. The cached ones are part of the input, and the reasoning ones part of the output."""

    input: int = 0
    output: int = 0
    cached: int = 0
    reasoning: int = 0


class ToolCall(NamedTuple):
    """A call that a model asks for. `arguments` is the text that it wrote, JSON or not."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Reply:
    """What a model said. Put it in the next request's messages as it is.

    `text` never holds reasoning. `ending` is `cut_off` if a token limit or a filter ended the
    reply, and `garbled` if the server could not parse the model's tool call. `retries` counts the
    requests that failed before this one. `native` is what the client needs to send the reply back.
    """

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    ending: Literal["complete", "cut_off", "garbled"] = "complete"
    usage: Usage = field(default_factory=Usage)
    retries: int = 0
    native: Any = field(default=None, repr=False, compare=False)

    def to_message(self) -> dict[str, Any]:
        """The reply as an OpenAI-style chat message, as recordings keep it."""
        message = dict(self.native) if isinstance(self.native, dict) else {}
        message |= {"role": "assistant", "content": self.text or None}
        if self.reasoning and self.reasoning != message.get("reasoning"):
            message["reasoning_content"] = self.reasoning
        if self.calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
                for id, name, arguments in self.calls
            ]
        return message


class EndpointError(WorldhostError):
    """The endpoint gave no usable reply, which says nothing about the model."""

    # The requests that failed before the last one.
    retries = 0


class ContextFull(EndpointError):
    """The messages do not fit in the model's context."""


class EndpointRefused(EndpointError):
    """No request can succeed until someone acts, as with a wrong key or a spent quota."""


class Model(Protocol):
    """A client of one model. One object serves any number of conversations, loops and threads."""

    # With the address that the environment supplied, if none was given.
    settings: ModelSettings

    async def ask(
        self,
        messages: Sequence[Mapping[str, Any] | Reply],
        tools: Sequence[Mapping[str, Any]] = (),
        *,
        seed: int | None = None,
    ) -> Reply:
        """The model's next reply. It holds no thread while it waits. Raises `EndpointError`.

        `messages` are OpenAI-style chat messages and earlier replies. `tools` are as
        `World.list_tools()` gives them. `seed` is sent where the API takes one.
        """

    def ask_blocking(
        self,
        messages: Sequence[Mapping[str, Any] | Reply],
        tools: Sequence[Mapping[str, Any]] = (),
        *,
        seed: int | None = None,
    ) -> Reply:
        """`ask`, for code that cannot await. Any thread may call it."""

    def is_paused(self) -> bool:
        """Whether requests are being held back because of a rate limit."""

    async def aclose(self) -> None:
        """Close the connections that the running event loop opened. The model stays usable."""


def open_model(settings: ModelSettings) -> Model:
    """A client from the plugin that `settings.api` names. It sends nothing until it is asked.

    Raises `PluginError` if the plugin or its extra is missing, and `OptionError` if the settings
    cannot work.
    """
    from worldhost.plugins.discovery import find_plugin

    model: Model = find_plugin("models", settings.api).load()(settings)
    return model


def split_reasoning(content: str) -> tuple[str, str]:
    """What a reply says, and the reasoning that it held in `<think>` tags.

    A chat template may open the tag itself, so all text before a lone `</think>` is reasoning.
    So is all text after a `<think>` that is never closed.
    """
    pieces = _THINK_TAG.split(content)
    if len(pieces) == 1:
        return content, ""
    said, thought = [pieces[0]], list[str]()
    is_thinking = False
    for tag, text in zip(pieces[1::2], pieces[2::2], strict=True):
        is_closing = tag.startswith("</")
        if is_closing and not is_thinking:
            said, thought = [], thought + said
        is_thinking = not is_closing
        (thought if is_thinking else said).append(text)
    return "".join(said).strip(), "\n".join(filter(None, map(str.strip, thought)))
