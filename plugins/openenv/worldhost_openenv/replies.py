"""The frames that `/ws` answers with, as JSON text."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from worldhost import CapacityError
from worldhost.transport import Episode, Outcome, dump_json, harness_error, jsonable
from worldhost_openenv.environment import NoSession

ERROR_TYPES = {
    "invalid_arguments": "invalid_args",
    "timeout": "timeout",
    "unknown_tool": "tool_not_found",
}
_FRAME_CODES = {"capacity_reached": "CAPACITY_REACHED", "invalid_options": "VALIDATION_ERROR"}
# OpenEnv's MCPToolClient unwraps any result's `data` key, so every result is wrapped in one.
_RESULT = (
    b'{"type":"observation","data":{"observation":'
    b'{"tool_name":%b,"result":{"data":%b},"error":null},"reward":%b,"done":%b}}'
)

# Only a call that succeeded uses this, so it holds the names of real tools.
_tool_json = lru_cache(maxsize=1024)(dump_json)


class BadFrame(Exception):
    """A frame that breaks the protocol at `path`."""

    def __init__(self, message: str, *path: str, code: str = "VALIDATION_ERROR") -> None:
        super().__init__(message)
        self.path = path
        self.code = code


def frame(kind: str, data: Any) -> bytes:
    return dump_json({"type": kind, "data": data})


def error(code: str, message: str, *path: str, **extra: Any) -> bytes:
    message = jsonable(message)
    if code == "VALIDATION_ERROR":
        extra["errors"] = [{"type": "value_error", "loc": jsonable(path), "msg": message}]
    return frame("error", {"code": code, "message": message, **extra})


def _described(described: dict[str, Any], **extra: Any) -> bytes:
    code = _FRAME_CODES.get(described["code"], "EXECUTION_ERROR")
    return error(code, described["message"], worldhost_error=described, **extra)


def failure(raised: Exception) -> bytes:
    if isinstance(raised, BadFrame):
        return error(raised.code, str(raised), *raised.path)
    if isinstance(raised, NoSession):
        return error("SESSION_ERROR", str(raised))
    if isinstance(raised, CapacityError):
        counts = {"active_sessions": raised.active, "max_sessions": raised.limit}
        return _described(harness_error(raised), **counts)
    return _described(harness_error(raised))


def _observation(
    seen: dict[str, Any], reward: float | None, done: bool, metadata: dict[str, Any]
) -> bytes:
    beside = {"metadata": metadata} if metadata else {}
    return frame(
        "observation", {"observation": seen | beside, "reward": reward, "done": done, **beside}
    )


def _progress(episode: Episode | None) -> tuple[float | None, bool]:
    """The reward and `done` of a reply that takes no turn."""
    if episode is None:
        return None, False
    return 0.0 if episode.header["scenario"] and not episode.done else None, episode.done


def task_of(episode: Episode) -> dict[str, Any]:
    if task := episode.header["scenario"]:
        return {"scenario": task["id"], "prompt": episode.prompt, "system": task["system"]}
    return {}


def reset(episode: Episode) -> bytes:
    task = task_of(episode)
    return _observation(task, *_progress(episode), {"episode_id": episode.id, **task})


def listing(tools: list[dict[str, Any]], episode: Episode | None) -> bytes:
    return _observation({"tools": tools}, *_progress(episode), {})


def call(tool: str, outcome: Outcome) -> bytes:
    failed = outcome.error
    if failed is None:
        reward = b"null" if outcome.reward is None else dump_json(outcome.reward)
        done = b"true" if outcome.done else b"false"
        return _RESULT % (_tool_json(tool), outcome.result_json, reward, done)
    if outcome.is_unscored:
        # As an observation, this would leave a trainer with the 0.0 of the step before.
        return _described(failed)
    summary = {"error_type": _error_type(failed), "message": failed["message"]}
    seen = {"tool_name": jsonable(tool[:256]), "result": None, "error": summary}
    return _observation(seen, outcome.reward, outcome.done, {"worldhost_error": failed})


def _error_type(failed: dict[str, Any]) -> str:
    # A world may restate `invalid_arguments` under a code of its own; the violations remain.
    if isinstance(failed["details"], dict) and "violations" in failed["details"]:
        return "invalid_args"
    return ERROR_TYPES.get(str(failed["code"]), "execution_error")
