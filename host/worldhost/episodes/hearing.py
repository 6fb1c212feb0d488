"""`Hearing`: what one turn of a scenario's user amounts to, until it is recorded."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Mapping
from typing import Any

from worldhost.episodes.players import UserTurn
from worldhost.instance.firing import Firing
from worldhost.instance.instance import Instance
from worldhost.scenario.user import UserReply


class Hearing:
    """The user may make calls any number of times. Its turn ends with text, or by being cut off."""

    def __init__(self, instance: Instance) -> None:
        assert instance._conversation is not None
        self._instance, self._conversation = instance, instance._conversation
        # The recording's `user`: `text` or `cut_off`, and any `calls`, `agrees` and `line`.
        self.heard: dict[str, Any] = {}
        self.tokens: Counter[str] = Counter()
        # The rows that its calls changed, and what fell due before them.
        self.changes: list[dict[str, Any]] = []
        self.fired: list[Firing] = []

    def for_player(self, scenario: str, seed: int | None) -> UserTurn:
        """What the player is given."""
        conversation, plan = self._conversation, self._instance.world.plan()
        user = conversation.user
        routes = plan.hidden_routes() | dict(plan.routes) if user.tools else {}
        tools = [
            {"name": name, "description": tool.description, "input_schema": tool.input_schema}
            for name, tool in ((name, routes[name].tool) for name in user.tools)
        ]
        messages = tuple(conversation.messages)
        return UserTurn(user, scenario, messages, tools, conversation.calls, seed, self.tokens)

    def take(self, reply: UserReply | None) -> bool:
        """Make the calls of `reply`, or with None of the script's. False if it says nothing yet."""
        if reply is None:
            self.heard["line"], reply = self._conversation.scripted_reply()
            self.heard["agrees"] = reply.agrees
        for step in reply.calls:
            self._call(step.tool, dict(step.arguments), self._instance.clock.ms())
        self.heard["text"] = reply.text
        return reply.text is not None

    def take_again(self, heard: Mapping[str, Any]) -> None:
        """Repeat a recorded turn of the user."""
        for call in heard.get("calls", ()):
            self._call(call["tool"], call["arguments"], call["clock"])
        self.heard, self.tokens = dict(heard), Counter(heard.get("tokens"))

    def _call(self, tool: str, arguments: Any, reading: int) -> None:
        instance, conversation = self._instance, self._conversation
        logged = len(instance.world_log())
        with instance._exclusive():
            records = conversation.call_as_user(instance._engine, tool, arguments, reading)
        self.fired += instance.world_log()[logged:]
        self.changes += [each.to_dict() for each in records]
        made = dataclasses.asdict(conversation.calls[-1]) | {"clock": reading}
        self.heard.setdefault("calls", []).append(made)

    def end(self, player: str) -> None:
        """Put the user's words in the conversation, and complete `heard`."""
        heard = self.heard
        heard.setdefault("by", player)
        if self.tokens:
            heard["tokens"] = dict(self.tokens)
        if "cut_off" in heard:
            self._conversation.cut_off(heard["cut_off"])
        else:
            engine = self._instance._engine
            self._conversation.hear(engine, heard["text"], heard.get("agrees"), heard.get("line"))
