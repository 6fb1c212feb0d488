"""What the turns and notes of a recording say, for threads and for exports alike."""

from __future__ import annotations

import json
from typing import Any

from worldhost_threads.rpc import Json


def json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def messages_of(entry: Json) -> list[Json]:
    """The chat messages that a turn or note carries."""
    messages = entry.get("messages")
    return [m for m in messages if isinstance(m, dict)] if isinstance(messages, list) else []


def opening_messages(header: Json, first: list[Json]) -> list[Json]:
    """The scenario's prompts, unless the `first` entries carry prompts of their own."""
    roles = {message.get("role") for entry in first for message in messages_of(entry)}
    if "user" in roles or not (scenario := header["scenario"]):
        return []
    prompts = {"system": scenario["system"], "user": scenario["prompt"]}
    return [{"role": r, "content": text} for r, text in prompts.items() if text and r not in roles]


def message_text(message: Json) -> str:
    content = message.get("content")
    if isinstance(content, list):
        parts = [part for part in content if isinstance(part, dict)]
        return "\n".join(str(part.get("text", f"[{part.get('type')}]")) for part in parts)
    return "" if content is None else str(content)


def describe(header: Json, turn_count: int) -> Json:
    """What tells one episode from another."""
    return {
        "world": header["world"]["name"],
        "version": header["world"]["version"],
        "fixture": header["options"]["fixture"],
        "seed": header["options"]["seed"],
        "scenario": header["scenario"] and header["scenario"]["id"],
        "model": header["metadata"].get("model"),
        "label": header["metadata"].get("label"),
        "forked_from": header["forked_from"],
        "turns": turn_count,
    }
