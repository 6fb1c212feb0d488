"""What the clients send and get back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypedDict

from worldhost import ToolError, WorldhostError


class ServerError(WorldhostError):
    """A failure of the harness, the connection or the server; the agent's are `ToolError`s."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class ToolSpec(TypedDict):
    """A tool as the agent sees it. `input_schema` is the JSON Schema of its arguments."""

    name: str
    description: str
    input_schema: dict[str, Any]


@dataclass(frozen=True)
class ListToolsAction:
    """The action that asks `step` for the tools."""

    type: Literal["list_tools"] = field(default="list_tools", kw_only=True)


@dataclass(frozen=True)
class CallToolAction:
    """The action that asks `step` to call a tool."""

    tool_name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    type: Literal["call_tool"] = field(default="call_tool", kw_only=True)


@dataclass(frozen=True, kw_only=True)
class Observation:
    """What every reply has: the `reward`, if any, and whether the episode is `done`."""

    reward: float | None
    done: bool
    metadata: dict[str, Any]

    @property
    def observation(self) -> Self:
        """Itself, so that code written for OpenEnv's `StepResult` runs unchanged."""
        return self


@dataclass(frozen=True, kw_only=True)
class ResetObservation(Observation):
    """The reply to `reset`. Without a scenario, `scenario`, `prompt` and `system` are None."""

    episode_id: str
    scenario: str | None
    prompt: str | None
    system: str | None


@dataclass(frozen=True, kw_only=True)
class ListToolsObservation(Observation):
    """The reply to a `ListToolsAction`."""

    tools: list[ToolSpec]


@dataclass(frozen=True, kw_only=True)
class CallToolObservation(Observation):
    """The reply to a `CallToolAction`: the tool's `result`, or its `error`."""

    tool_name: str
    result: Any
    error: ToolError | None

    def unwrap(self) -> Any:
        """The result, or raise the error."""
        if self.error is not None:
            raise self.error
        return self.result


def _common(data: dict[str, Any]) -> dict[str, Any]:
    return {"reward": data["reward"], "done": data["done"], "metadata": data.get("metadata", {})}


def read_reset(data: dict[str, Any]) -> ResetObservation:
    task = {key: data["observation"].get(key) for key in ("scenario", "prompt", "system")}
    return ResetObservation(episode_id=data["metadata"]["episode_id"], **task, **_common(data))


def read_listing(data: dict[str, Any]) -> ListToolsObservation:
    return ListToolsObservation(tools=data["observation"]["tools"], **_common(data))


def read_call(data: dict[str, Any]) -> CallToolObservation:
    seen = data["observation"]
    return CallToolObservation(
        tool_name=seen["tool_name"],
        result=seen["result"] and seen["result"]["data"],
        error=seen["error"] and ToolError(**data["metadata"]["worldhost_error"]),
        **_common(data),
    )
