"""Pairing the calls in a recording's chat messages with the turns that ran them.

An agent may record a message before its call or after it, with or without the tool's reply, or
record none. Whichever it did, each turn appears here once.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from worldhost import users
from worldhost.recordings import Header, dump_json
from worldhost_threads.entries import messages_of, opening_messages

Json = dict[str, Any]
SUBMIT = "submit"


@dataclass(eq=False)
class Call:
    """A call as the agent recorded it, the turn that ran it, and the reply that the agent recorded.

    Any of the three may be missing.
    """

    request: Json | None = None
    turn: Json | None = None
    reply: Json | None = None


@dataclass(eq=False)
class Passage:
    """A message and its calls. A turn that no message asked for has a passage with no message."""

    message: Json | None
    calls: list[Call] = field(default_factory=list)


@dataclass
class Dialogue:
    """An episode's passages in order, and its last grade."""

    passages: list[Passage]
    grade: Json | None
    # Whether a harness cut its conversation off.
    was_cut_off: bool = False


def read_dialogue(header: Header, entries: Iterable[Json]) -> Dialogue:
    """Opens with the scenario's prompts, unless the agent recorded prompts of its own."""
    pairing, grade, was_cut_off = _Pairing(), None, False
    for entry in users.without_repeats(header, entries):
        for message in messages_of(entry):
            pairing.add_message(message)
        if entry["kind"] == "turn":
            pairing.add_turn(entry)
        elif entry["kind"] == "opening":
            for message in users.messages_of(entry):
                pairing.add_message({"role": "user", "content": message["text"]})
        grade = entry.get("grade") or grade
        was_cut_off = was_cut_off or entry["kind"] == "cut_off"
    pairing.finish_message()
    leading = [each.message for each in takewhile(lambda each: not each.calls, pairing.passages)]
    prompts = opening_messages(header, [{"messages": leading}])
    # A system prompt that the agent recorded still comes first.
    start = 1 if leading and leading[0] and leading[0].get("role") == "system" else 0
    pairing.passages[start:start] = map(Passage, prompts)
    return Dialogue(pairing.passages, grade, was_cut_off)


def compact(value: Any) -> str:
    """JSON as a model is sent it."""
    return dump_json(value).decode()


def reply_text(turn: Json) -> str:
    """What a model is told of a turn."""
    return compact({"error": turn["error"]} if turn["error"] else turn["result"])


class _Pairing:
    def __init__(self) -> None:
        self.passages: list[Passage] = []
        # The calls of the latest message.
        self._calls: list[Call] = []
        # The latest turns that no message has asked for. A later message may still claim them.
        self._unasked: list[Passage] = []

    def add_message(self, message: Json) -> None:
        if message.get("role") == "tool":
            self._add_reply(message)
            return
        self.finish_message()
        listed = message.get("tool_calls")
        requests = listed if isinstance(listed, list) else []
        self._calls = [Call(each) for each in requests if isinstance(each, dict)]
        self.passages.append(Passage(message, self._calls))

    def _add_reply(self, reply: Json) -> None:
        """A reply to no recorded call is dropped, because its turn holds the result already."""
        wanted = reply.get("tool_call_id")
        for call in self._calls:
            if call.reply is None and call.request and wanted in (None, call.request.get("id")):
                call.reply = reply
                return

    def add_turn(self, turn: Json) -> None:
        self._claim_earlier_turns(call for call in self._calls if call.reply is not None)
        waiting = [call for call in self._calls if call.turn is None]
        asker = next((call for call in waiting if _asks_for(call, turn)), None)
        self._claim_earlier_turns(takewhile(lambda call: call is not asker, waiting))
        if asker is None and messages_of(turn) and turn["tool"] != SUBMIT and "user" not in turn:
            # The agent's own code may have renamed the tool, or mended the arguments.
            asker = next((c for c in waiting if c.turn is None and c.reply is None), None)
        if asker is None:
            self._calls = []
            self._unasked.append(Passage(None, [Call(turn=turn)]))
            self.passages.append(self._unasked[-1])
        else:
            asker.turn, self._unasked = turn, []

    def finish_message(self) -> None:
        self._claim_earlier_turns(self._calls)

    def _claim_earlier_turns(self, calls: Iterable[Call]) -> None:
        """Pair calls that were recorded only after they had run."""
        for call in calls:
            for index, passage in enumerate(self._unasked if call.turn is None else ()):
                turn = passage.calls[0].turn
                if turn is not None and _asks_for(call, turn):
                    call.turn = turn
                    # The turns that ran after this one move behind its message.
                    moved = set(self._unasked[index:])
                    self._unasked = self._unasked[index + 1 :]
                    kept = [each for each in self.passages if each not in moved]
                    self.passages = kept + self._unasked
                    break


def _asks_for(call: Call, turn: Json) -> bool:
    function = (call.request or {}).get("function")
    if not isinstance(function, dict) or function.get("name") != turn["tool"]:
        return False
    arguments = function.get("arguments")
    if "refused" in turn or arguments is None:
        return True
    try:
        parsed = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return True
    return bool(parsed == turn["arguments"])
