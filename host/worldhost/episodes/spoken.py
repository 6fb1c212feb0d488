"""What a recording says of a conversation.

The header's `user` has the rules. A `say` turn has the user's part under `user`, and so has the
`opening` line, if the user wrote its first message. A `cut_off` line is a harness's doing.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from worldhost.scenario.thoughts import without_thoughts


def opening_of(header: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The messages that the scenario wrote, as `{role, text}`: its greeting and its prompt.

    A prompt that is for the agent alone is not one of them. Empty if the episode has no user.
    """
    rules = header.get("user")
    if rules is None or rules["opens"] != "user":
        return []
    fixed = ("agent", rules["greeting"]), ("user", header["scenario"]["prompt"])
    return [{"role": role, "text": text} for role, text in fixed if text]


def messages_of(entry: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The messages in one entry of a recording, as `{role, text}`. Most entries have none.

    A message of the user's also has `calls`, each `{tool, arguments, result, error}`.
    """
    heard = entry.get("user") if entry.get("kind") != "note" else None
    if not isinstance(heard, Mapping):
        return []
    messages = []
    if entry["kind"] == "turn":
        messages.append({"role": "agent", "text": without_thoughts(entry["arguments"]["message"])})
    if heard.get("text") is not None:
        messages.append({"role": "user", "text": heard["text"], "calls": heard.get("calls", [])})
    return messages


def without_repeats(
    header: Mapping[str, Any], entries: Iterable[dict[str, Any]]
) -> Iterator[dict[str, Any]]:
    """A conversation's entries, without the chat `messages` that `messages_of` gives too.

    An agent may record what it said and heard, or not. The entry that begins the recording gains
    the system prompt, and the greeting and prompt that the scenario wrote. Entries of an episode
    with no user are left as they are.
    """
    if "user" not in header:
        yield from entries
        return
    entries = list(entries)
    known: list[tuple[Any, Any]] = []
    opening = []
    if entries and entries[0]["n"] == 0:
        opening = _opening_messages(header, [each for each in entries if each["n"] == 0])
        known = [(each.get("role"), each.get("content")) for each in opening]
    for entry in entries:
        kept = [m for m in _recorded(entry) if (m.get("role"), m.get("content")) not in known]
        if spoken := messages_of(entry):
            if entry["kind"] == "turn":
                known = []
                if kept and _says(kept[-1], spoken[0]["text"]):
                    # Its reasoning stays.
                    kept[-1] = kept[-1] | {"content": None}
            known += [("user", each["text"]) for each in spoken if each["role"] == "user"]
        yield entry | {"messages": [*opening, *kept]}
        opening = []


def _recorded(entry: Mapping[str, Any]) -> list[dict[str, Any]]:
    messages = entry.get("messages")
    return [m for m in messages if isinstance(m, dict)] if isinstance(messages, list) else []


def _says(message: Mapping[str, Any], text: str) -> bool:
    is_plain = message.get("role") == "assistant" and not message.get("tool_calls")
    return is_plain and without_thoughts(message.get("content")) == text


def _opening_messages(
    header: Mapping[str, Any], first: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """A system prompt that the agent recorded takes the place of the scenario's."""
    task, recorded = header["scenario"], [m for entry in first for m in _recorded(entry)]
    system = [each for each in recorded[:1] if each.get("role") in ("system", "developer")]
    written = [("assistant", header["user"]["greeting"]), ("user", task["prompt"])]
    if not system:
        written.insert(0, ("system", task["system"]))
    return [*system, *({"role": role, "content": text} for role, text in written if text)]
