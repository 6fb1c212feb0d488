"""A recording as chat messages with tool calls, in the shape of OpenAI's chat API."""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import chain
from typing import Any

from worldhost.recordings import dump_json
from worldhost_threads.entries import messages_of, opening_messages
from worldhost_threads.rpc import Json


class _Chat:
    def __init__(self) -> None:
        self.messages: list[Json] = []
        # The assistant's latest message, and those of its calls that have no reply yet.
        self._caller: Json = {}
        self._waiting: list[Json] = []

    def add(self, message: Json) -> None:
        if message.get("role") == "tool":
            self._waiting = [c for c in self._waiting if c["id"] != message.get("tool_call_id")]
        else:
            self.drop_unanswered()
            self._caller, self._waiting = message, list(message.get("tool_calls") or ())
        self.messages.append(message)

    def add_turn(self, turn: Json) -> None:
        # A fork can leave in the middle of parallel calls, and go on with another.
        if not (self._waiting and (messages_of(turn) or _asks_for(self._waiting[0], turn))):
            function = {"name": turn["tool"], "arguments": _compact(turn["arguments"])}
            call = {"id": f"call_{turn['n']}", "type": "function", "function": function}
            self.add({"role": "assistant", "content": None, "tool_calls": [call]})
        reply = _compact({"error": turn["error"]} if turn["error"] else turn["result"])
        self.messages.append(
            {"role": "tool", "tool_call_id": self._waiting.pop(0)["id"], "content": reply}
        )

    def drop_unanswered(self) -> None:
        """A call that never ran, as at a turn limit, would make the chat invalid."""
        caller, unanswered, self._waiting = self._caller, self._waiting, []
        if unanswered:
            ran = [c for c in caller.pop("tool_calls") if not any(c is u for u in unanswered)]
            if ran:
                caller["tool_calls"] = ran
            elif not caller.get("content"):
                self.messages.pop()


def _compact(value: Any) -> str:
    """JSON as a model is sent it."""
    return dump_json(value).decode()


def _repeats_final_message(turn: Json) -> bool:
    """Whether a harness submitted the agent's last words for it: a call the agent never made."""
    if turn["tool"] != "submit" or not (said := messages_of(turn)):
        return False
    is_plain = said[-1].get("role") == "assistant" and not said[-1].get("tool_calls")
    return is_plain and turn["arguments"] == {"answer": said[-1].get("content") or ""}


def _asks_for(call: Json, turn: Json) -> bool:
    function = call["function"]
    if function["name"] != turn["tool"]:
        return False
    try:
        return "refused" in turn or bool(json.loads(function["arguments"]) == turn["arguments"])
    except (ValueError, TypeError, RecursionError):
        return True


def as_chat(header: Json, entries: Iterable[Json]) -> tuple[list[Json], Json | None]:
    """The messages, and the last grade."""
    entries, first = iter(entries), []
    for entry in entries:
        first.append(entry)
        if entry["kind"] == "turn":
            break
    chat, grade = _Chat(), None
    for message in opening_messages(header, first):
        chat.add(message)
    for entry in chain(first, entries):
        for message in messages_of(entry):
            chat.add(message)
        if entry["kind"] == "turn" and not _repeats_final_message(entry):
            chat.add_turn(entry)
        grade = entry.get("grade") or grade
    chat.drop_unanswered()
    return chat.messages, grade
