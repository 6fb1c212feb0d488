"""What the turns and notes of a recording say, for threads and for exports alike."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from worldhost.recordings import Header, episode_summary, firings_of
from worldhost_threads.rpc import Json


def json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def messages_of(entry: Json) -> list[Json]:
    """The chat messages that a turn or note carries."""
    messages = entry.get("messages")
    return [m for m in messages if isinstance(m, dict)] if isinstance(messages, list) else []


def opening_messages(header: Header, first: list[Json]) -> list[Json]:
    """The scenario's prompts, unless the `first` entries carry prompts of their own."""
    roles = {message.get("role") for entry in first for message in messages_of(entry)}
    # The entries of a conversation have its prompts already.
    if "user" in roles or "user" in header or not (scenario := header["scenario"]):
        return []
    prompts = {"system": scenario["system"], "user": scenario["prompt"]}
    return [{"role": r, "content": text} for r, text in prompts.items() if text and r not in roles]


def message_text(message: Json) -> str:
    content = message.get("content")
    if isinstance(content, list):
        parts = [part for part in content if isinstance(part, dict)]
        return "\n".join(str(part.get("text", f"[{part.get('type')}]")) for part in parts)
    return "" if content is None else str(content)


def worlds_doings(entries: Iterable[Json]) -> list[Json]:
    """What timers and events did, each with `turns_before`: how many turns had been taken."""
    found = []
    for entry in entries:
        before, during = firings_of(entry)
        taken = entry["n"] + (entry["kind"] == "turn")
        found += [{"turns_before": entry["n"]} | firing for firing in before]
        found += [{"turns_before": taken} | firing for firing in during]
    return found


def describe(header: Header, turn_count: int) -> Json:
    """The episode's summary, with its world's version and its number of turns."""
    world = {"world": header["world"]["name"], "version": header["world"]["version"]}
    return world | episode_summary(header) | {"turns": turn_count}
