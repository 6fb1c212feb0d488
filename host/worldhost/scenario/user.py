"""`User`: whom the agent talks with in a scenario, and the rules of that conversation."""

from __future__ import annotations

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from worldhost.errors import WorldBug
from worldhost.jsontext import is_utf8
from worldhost.names import WORLD
from worldhost.scenario.solution import Step

log = logging.getLogger("worldhost")


@dataclass(frozen=True)
class UserReply:
    """A line of a user's script, or what a function that plays the user returns.

    Raises `WorldBug` if a field is of the wrong kind.

    Attributes:
        text: What the user says. A function may leave it out, to be asked again after `calls`.
        when: In a script, a condition on the agent's last message: text that it contains in any
            letter case, a compiled pattern, a matcher, or a function of the message.
        agrees: In a script, marks the reply as agreement to what the agent asked.
        repeat: In a script, lets the reply be given more than once.
        calls: `expect.step`s that the user makes with its own tools, before it speaks.
    """

    text: str | None = None
    _: KW_ONLY
    when: Any = None
    agrees: bool = False
    repeat: bool = False
    calls: Sequence[Step] = ()

    def __post_init__(self) -> None:
        if self.text is not None and not (isinstance(self.text, str) and is_utf8(self.text)):
            raise WorldBug(f"a user's reply is text, not {self.text!a:.80}")
        if not (isinstance(self.agrees, bool) and isinstance(self.repeat, bool)):
            raise WorldBug("`agrees` and `repeat` of a reply must be true or false")
        is_condition = callable(self.when) or callable(getattr(self.when, "test", None))
        if not (is_condition or isinstance(self.when, str | re.Pattern | None)):
            raise WorldBug("`when` of a reply must be text, a pattern, a matcher or a function")
        is_list = isinstance(self.calls, list | tuple)
        if not (is_list and all(isinstance(each, Step) for each in self.calls)):
            raise WorldBug("`calls` of a reply must be a list of expect.step(...)")
        if self.text is None and not self.calls:
            raise WorldBug("a user's reply needs text, calls or both")
        object.__setattr__(self, "calls", tuple(self.calls))

    def _answers(self, message: str) -> bool:
        when = self.when
        if when is None or isinstance(when, str):
            return when is None or when.casefold() in message.casefold()
        if isinstance(when, re.Pattern):
            return when.search(message) is not None
        try:
            return bool(when(message) if callable(when) else when.test(message, None))
        except Exception:
            # The agent chose the message, so a crash on it must not void the episode.
            log.exception("the condition of the scripted reply %r failed", self.text)
            return False


@dataclass(frozen=True)
class User:
    """The person whom the agent talks with, through the tool `say`.

    A model, a function, a person or the script plays it. Raises `WorldBug` for a bad field.

    Attributes:
        instructions: Who the user is and what it wants. The agent never sees them.
        script: Replies, each text or a `UserReply`. The user gives the first unused one whose
            condition holds. With none left, it says its stop marker.
        guidelines: How any user should behave. A model is given these in place of worldhost's own.
        opens: Who speaks first. If it is the user, the scenario's prompt is its first message; with
            no prompt, it writes one. If it is the agent, the prompt is for the agent alone.
        greeting: Fixed words of the agent's, which come before the user's first message.
        stop: Markers. A message of the user's that holds one ends the conversation.
        ends_on: Tools whose successful call ends the conversation.
        tools: The world's tools that the user may call. Hide those that the agent may not.
        actor: Who makes the user's calls.
        max_steps: The episode fails unless it has ended by this many calls and messages of the
            agent's.
        max_errors: The episode fails once this many of the agent's calls have.
    """

    instructions: str = ""
    script: Sequence[UserReply | str] = field(default=(), repr=False)
    _: KW_ONLY
    guidelines: str | None = field(default=None, repr=False)
    opens: Literal["user", "agent"] = "user"
    greeting: str | None = None
    stop: Sequence[str] = ("###STOP###",)
    ends_on: Sequence[str] = ()
    tools: Sequence[str] = ()
    actor: str = "user"
    max_steps: int | None = None
    max_errors: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.instructions, str):
            raise WorldBug("a user's instructions must be text")
        for name in ("guidelines", "greeting"):
            if getattr(self, name) is not None and not _is_words(getattr(self, name)):
                raise WorldBug(f"a user's {name} must be text that is not empty")
        if not _is_words(self.actor) or self.actor == WORLD:
            raise WorldBug(f"a user's actor must be a name other than '{WORLD}'")
        if self.opens not in ("user", "agent"):
            raise WorldBug(f"opens is {self.opens!r:.80}; it must be 'user' or 'agent'")
        if self.opens == "agent" and self.greeting is not None:
            raise WorldBug("an agent that opens chooses its own words; remove opens or greeting")
        for name in ("max_steps", "max_errors"):
            limit = getattr(self, name)
            if limit is not None and (type(limit) is not int or limit < 1):
                raise WorldBug(f"a user's {name} must be a whole number, 1 or more")
        for name in ("stop", "ends_on", "tools"):
            given = getattr(self, name)
            listed = [given] if isinstance(given, str) else given
            if not (isinstance(listed, list | tuple) and all(map(_is_words, listed))):
                raise WorldBug(f"a user's {name} must be a list of texts")
            object.__setattr__(self, name, tuple(listed))
        object.__setattr__(self, "script", self._checked_script())
        if not (self.instructions.strip() or self.script):
            raise WorldBug("a user needs instructions, a script or both")

    def _checked_script(self) -> tuple[UserReply, ...]:
        if not isinstance(self.script, list | tuple):
            raise WorldBug("a user's script must be a list of replies")
        script = [each if isinstance(each, UserReply) else UserReply(each) for each in self.script]
        for reply in script:
            if reply.text is None:
                raise WorldBug("each reply of a script needs its text")
            for call in reply.calls:
                if call.tool not in self.tools:
                    raise WorldBug(f"the script calls '{call.tool}'; add it to the user's tools")
        return tuple(script)

    def _next_line(self, message: str, used: Collection[int]) -> tuple[int, UserReply] | None:
        """The script's answer to `message`, with its place in the script."""
        for number, reply in enumerate(self.script):
            assert isinstance(reply, UserReply)
            if (reply.repeat or number not in used) and reply._answers(message):
                return number, reply
        return None

    def _rules(self) -> dict[str, Any]:
        """What a recording needs to run the conversation again. None of it is secret."""
        names = ("opens", "greeting", "actor", "max_steps", "max_errors")
        lists = ("stop", "ends_on", "tools")
        return {name: getattr(self, name) for name in names} | {
            name: list(getattr(self, name)) for name in lists
        }


def _is_words(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and is_utf8(value)
