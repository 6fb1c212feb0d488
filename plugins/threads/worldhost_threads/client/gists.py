"""What is worth showing of each type of item."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from worldhost.command import format_change
from worldhost_threads.client.loose import as_dict, as_dicts, as_list, as_text, tag_of
from worldhost_threads.entries import json_text
from worldhost_threads.rpc import Json

_MOST_CHANGES = 20


def cut(text: str, limit: int) -> str:
    """A `limit` of 0 cuts nothing."""
    if not limit or len(text) <= limit:
        return text
    return f"{text[:limit]}... [cut: {len(text) - limit} more characters]"


def _one_line(value: Any) -> str:
    return " ".join(as_text(value).split())


def _parts(value: Any) -> str:
    return as_text(value) or "\n".join(
        as_text(part.get("text")) or f"[{tag_of(part) or 'part'}]" for part in as_dicts(value)
    )


def _reasoning(item: Json) -> str:
    parts = as_list(item.get("summary")) + as_list(item.get("content"))
    return f"{sum(len(as_text(part)) for part in parts)} characters"


def _command(item: Json) -> str:
    code = item.get("exitCode")
    ending = f"exit {code}" if type(code) is int else tag_of(item.get("status"))
    return f"{_one_line(item.get('command'))} -> {ending or 'unknown'}"


def _files(item: Json) -> str:
    changes = as_dicts(item.get("changes"))
    return ", ".join(f"{tag_of(c.get('kind'))} {_one_line(c.get('path'))}" for c in changes)


def _fields(*names: str) -> Callable[[Json], str]:
    def gist(item: Json) -> str:
        values = [item[name] for name in names if item.get(name) is not None]
        return " ".join(_one_line(each) or json_text(each) for each in values)

    return gist


# Each type's label, and its text.
_GISTS: dict[str, tuple[str, Callable[[Json], str]]] = {
    "userMessage": ("user", lambda item: _parts(item.get("content"))),
    "agentMessage": ("agent", lambda item: as_text(item.get("text"))),
    "hookPrompt": ("hook", lambda item: _parts(item.get("fragments"))),
    "plan": ("plan", lambda item: as_text(item.get("text"))),
    "functionCallOutput": ("output", lambda item: _parts(item.get("output"))),
    "reasoning": ("reasoning", _reasoning),
    "commandExecution": ("command", _command),
    "webSearch": ("search", _fields("query")),
    "fileChange": ("files", _files),
    "collabAgentToolCall": ("delegate", _fields("tool", "prompt", "status")),
    "subAgentActivity": ("subagent", _fields("kind", "agentPath")),
    "imageView": ("image", _fields("path")),
    "imageGeneration": ("image", _fields("status", "savedPath")),
    "sleep": ("sleep (ms)", _fields("durationMs")),
    "enteredReviewMode": ("review", _fields("review")),
    "exitedReviewMode": ("review", _fields("review")),
    "contextCompaction": ("compaction", _fields()),
}


def summarize(item: Json, limit: int) -> Json:
    """`{type, id, label, text}`. A tool call also has its parts, and any changed rows."""
    kind = tag_of(item) or "unknown"
    head = {"type": kind, "id": as_text(item.get("id"))}
    if kind in ("mcpToolCall", "dynamicToolCall"):
        return head | _call(item, limit)
    label, gist = _GISTS.get(kind, (kind, _fields()))
    label = as_text(item.get("role")) or as_text(item.get("name")) or label
    rows = _changed_rows(item, limit) if kind == "functionCallOutput" else {}
    return head | {"label": label, "text": cut(gist(item), limit)} | rows


def _outcome(item: Json) -> str:
    status, error = tag_of(item.get("status")), as_dict(item.get("error"))
    if error:
        code = as_text(error.get("code"))
        return f"error{f' {code}' if code else ''}: {as_text(error.get('message'))}"
    result = _parts(as_dict(item.get("result")).get("content") or item.get("contentItems"))
    return f"error: {result}" if result and status == "failed" else result or status or "unknown"


def _call(item: Json, limit: int) -> Json:
    server, tool = _one_line(item.get("server") or item.get("namespace")), as_text(item.get("tool"))
    whole = json_text(item.get("arguments"))
    arguments, outcome = cut(whole, limit), cut(_outcome(item), limit)
    name = f"{server}.{tool}" if server else tool
    call: Json = {
        "label": "tool",
        "text": " ".join(f"{name} {arguments} -> {outcome}".splitlines()),
        "tool": tool,
        "arguments": item.get("arguments") if arguments == whole else arguments,
        "status": tag_of(item.get("status")),
        "outcome": outcome,
    }
    if actor := _one_line(item.get("actor")):
        call |= {"label": f"tool by {cut(actor, 80)}", "actor": item["actor"]}
    return call | _changed_rows(item, limit)


def _changed_rows(item: Json, limit: int) -> Json:
    changes = as_dicts(item.get("changes"))
    shown = [cut(_change(each), limit) for each in changes[:_MOST_CHANGES]]
    if len(changes) > _MOST_CHANGES:
        shown.append(f"... and {len(changes) - _MOST_CHANGES} more rows")
    return {"changes": shown} if shown else {}


def _change(change: Json) -> str:
    try:
        return format_change(change)
    except (KeyError, TypeError, AttributeError):
        return json_text(change)
