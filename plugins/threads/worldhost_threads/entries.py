"""What the turns and notes of a recording say, for threads and for exports alike."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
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


def own_actor(header: Header) -> str | None:
    """Who the episode's own agent is, if its reset said."""
    actor = header["options"].get("actor")
    return actor if isinstance(actor, str) else None


def others_turns(header: Header, entries: Iterable[Json]) -> list[Json]:
    """The turns of further agents, each with `turns_before`: how many had been taken.

    An agent with no name of its own may get one from its HTTP credentials. In its episode, only the
    actors that were given addresses are known to be someone else.
    """
    own, joined, found = own_actor(header), set(), []
    for entry in entries:
        if isinstance(entry.get("further_agent"), str):
            joined.add(entry["further_agent"])
        actor = entry.get("actor") if entry["kind"] == "turn" else None
        if actor not in (None, own) and (own is not None or actor in joined):
            shown = ("actor", "tool", "arguments", "result", "error", "changes")
            found.append({"turns_before": entry["n"]} | {key: entry[key] for key in shown})
    return found


def without_turns(entries: Iterable[Json], left_out: Iterable[Json]) -> Iterator[Json]:
    """`entries`, with only the grade kept of the turns in `left_out`, from `others_turns`."""
    numbers = {turn["turns_before"] for turn in left_out}
    for entry in entries:
        if entry["kind"] == "turn" and entry["n"] in numbers:
            yield {"kind": "note", "n": entry["n"], "grade": entry.get("grade")}
        else:
            yield entry


def describe(header: Header, turn_count: int) -> Json:
    """The episode's summary, with its world's version and its number of turns."""
    world = {"world": header["world"]["name"], "version": header["world"]["version"]}
    return world | episode_summary(header) | {"turns": turn_count}
