"""What a recording says of a conversation.

The header's `user` has the rules. A `say` turn has the user's part under `user`, and so has the
`opening` line, if the user wrote its first message. A `cut_off` line is a harness's doing.
"""

from __future__ import annotations

from collections.abc import Mapping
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
