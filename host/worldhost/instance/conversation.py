"""`Conversation`: what the agent and a scenario's user have said, and whether that has ended."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from worldhost.errors import ArgumentError, OptionError, ToolError, UnknownTool, did_you_mean
from worldhost.instance.calllog import INTERNAL_ERROR
from worldhost.instance.engine import Engine
from worldhost.instance.firing import log, own_ids
from worldhost.jsontext import jsonable
from worldhost.limits import Limits
from worldhost.names import SAY
from worldhost.scenario.grade import Grade, Line
from worldhost.scenario.thoughts import without_thoughts
from worldhost.scenario.transcript import Message, UserCall
from worldhost.scenario.user import User, UserReply
from worldhost.store.records import LogRecord
from worldhost.world.argument_limits import Refused, admit
from worldhost.world.plan import Plan

# The `event` of the user's entries in the call log, which keeps them apart from the agent's.
USER = "user"


def check_user(user: User, plan: Plan) -> None:
    """Raise `OptionError` if the world cannot hold this conversation."""
    routes = plan.hidden_routes() | dict(plan.routes)
    if SAY in routes:
        raise OptionError(f"a scenario with a user adds the tool '{SAY}'; rename the world's own")
    for name in (*user.ends_on, *user.tools):
        if name not in routes:
            raise OptionError(
                f"the scenario's user names the tool '{name}', which the world does not have."
                + did_you_mean(name, routes)
            )
    for name in user.tools:
        if not routes[name].tool.is_open_to(user.actor):
            raise OptionError(
                f"the scenario's user, '{user.actor}', is given the tool '{name}', which is "
                "limited to other actors; give the user one of those as its actor"
            )


def message_in(arguments: Any, limits: Limits) -> str:
    """What the arguments of `say` tell the user. Raises `ArgumentError`."""
    try:
        admitted = admit(arguments, limits)
        for name in admitted.keys() - {"message"}:
            raise Refused(str(name)[:128], "Extra inputs are not permitted", "extra_forbidden")
        if not isinstance(admitted.get("message"), str):
            raise Refused("message", "Input should be a valid string", "string_type")
        message: str = without_thoughts(admitted["message"])
        if not message.strip():
            raise Refused("message", "The message is empty", "string_too_short")
    except Refused as refused:
        raise ArgumentError(SAY, [refused.violation]) from None
    return message


class Conversation:
    """The conversation of one instance. Use it with the engine's lock held, between calls.

    The user's turn begins when `awaits_user` is set. Any number of `call_as_user` may follow, and
    `hear` ends it.
    """

    def __init__(self, user: User, prompt: str) -> None:
        self.user = user
        self.messages: list[Message] = []
        # How it ended, in words. If it `was_cut_off`, the episode has failed.
        self.ending: str | None = None
        self.was_cut_off = False
        self.steps = self.errors = 0
        self.awaits_user = user.opens == "user" and not prompt
        # The user's calls in its present turn.
        self.calls: tuple[UserCall, ...] = ()
        self.used_lines: frozenset[int] = frozenset()
        if user.greeting is not None:
            self.messages.append(Message("agent", user.greeting, is_fixed=True))
        if user.opens == "user" and prompt:
            self.messages.append(Message("user", prompt, agrees=False, is_fixed=True))

    def copy(self) -> Conversation:
        """A conversation for a fork."""
        twin = copy.copy(self)
        twin.messages = self.messages.copy()
        return twin

    def tell(self, engine: Engine, message: str) -> None:
        """Add a message of the agent's, which makes it the user's turn."""
        self.messages.append(Message("agent", message, len(engine.calls)))
        self.awaits_user = True

    def call_as_user(
        self, engine: Engine, tool: str, arguments: Any, reading: int
    ) -> list[LogRecord]:
        """Make a call for the user, and return the rows that it changed. A failure is its error."""
        if engine.schedule is not None:
            try:
                engine.schedule.catch_up(engine, reading)
            finally:
                engine.activity.clock._set(reading)
        position, result, failure = len(engine.calls), None, None
        try:
            if tool not in self.user.tools:
                raise UnknownTool(tool, self.user.tools)
            with own_ids(engine, f"user {len(self.messages)} {len(self.calls)}"):
                result = engine.call_as_event(tool, arguments, self.user.actor, reading, USER)
        except ToolError as error:
            failure = jsonable(error.to_dict())
        except Exception:
            log.exception("internal error in the user's call to '%s'", tool)
            failure = ToolError("internal_error", INTERNAL_ERROR).to_dict()
        self.calls += (UserCall(tool, jsonable(arguments), jsonable(result), failure),)
        return engine.calls[position].records if len(engine.calls) > position else []

    def scripted_reply(self) -> tuple[int | None, UserReply]:
        """The script's next reply, and its place in the script if it has one."""
        found = self.user._next_line(
            self.messages[-1].text if self.messages else "", self.used_lines
        )
        if found is not None:
            return found
        # A user with no script only listens, so that a solution which speaks can still be checked.
        return None, UserReply(self.user.stop[0] if self.user.stop and self.user.script else "")

    def hear(
        self, engine: Engine, text: str, agrees: bool | None = None, line: int | None = None
    ) -> None:
        """Add the user's message, which ends its turn. `line` is its place in the script."""
        self.messages.append(Message("user", text, len(engine.calls), agrees, calls=self.calls))
        self.awaits_user, self.calls = False, ()
        if line is not None:
            self.used_lines |= {line}
        for marker in self.user.stop:
            if marker in text:
                self.end(f"the user said {marker}")

    def play_script(self, engine: Engine) -> str:
        """Take the user's turn from the script, and return what it said."""
        line, reply = self.scripted_reply()
        for step in reply.calls:
            self.call_as_user(engine, step.tool, dict(step.arguments), engine.activity.clock.ms())
        # With no script, nothing says whether the user would have agreed.
        self.hear(engine, reply.text or "", reply.agrees if self.user.script else None, line)
        return reply.text or ""

    def open_by_script(self, engine: Engine) -> None:
        """With no episode, the user's first message waits until it is needed, and is scripted."""
        if self.awaits_user and self.user.script:
            self.play_script(engine)
        self.awaits_user = False

    def take_step(self, engine: Engine, tool: str, arguments: Any, call: Callable[[], Any]) -> Any:
        """A call on an instance that no episode runs: `say` with the script, or else `call()`."""
        self.open_by_script(engine)
        self.check_open()
        failed = True
        try:
            if tool == SAY:
                self.tell(engine, message_in(arguments, engine.activity.limits))
                result = self.play_script(engine)
            else:
                result = call()
            failed = False
        finally:
            self.count_step(tool, failed)
        return result

    def check_open(self) -> None:
        """Raise the `ToolError` that an agent gets once the conversation has ended."""
        if self.ending is not None:
            raise ToolError("episode_over", f"the conversation is over: {self.ending}")

    def count_step(self, tool: Any, failed: bool) -> None:
        """Count a call or a message of the agent's, which may end the conversation."""
        user = self.user
        self.steps += 1
        self.errors += failed
        if not failed and tool in user.ends_on:
            self.end(f"the agent called {tool}")
        elif user.max_errors is not None and self.errors >= user.max_errors:
            self.cut_off(f"{self.errors} of the agent's calls failed")
        elif user.max_steps is not None and self.steps >= user.max_steps:
            self.cut_off(f"it had not ended by step {self.steps}")

    def end(self, how: str) -> None:
        """End the conversation, unless it has ended already."""
        self.ending = self.ending or how
        self.awaits_user = False

    def cut_off(self, reason: str) -> None:
        """End the conversation as a failure, unless it has ended already."""
        self.was_cut_off = self.was_cut_off or self.ending is None
        self.end(reason)

    def failing_grade(self) -> Grade:
        """The grade of a conversation that was cut off, whatever work had been done."""
        found = f"that it was cut off: {self.ending}"
        return Grade.of([Line(False, "a conversation that ends", found, guard=True)])
