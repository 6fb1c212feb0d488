"""The loop of an agent that is a model: when it goes on, when it ends, and what its answer is.

`--model` and the Inspect task both run it, so that they score a model alike.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Protocol

from worldhost.models import Reply
from worldhost_evals.task import SAY, Task, reply_text

# Endpoints refuse a conversation with no message, which one that the agent opens may be.
_CUE = "(The conversation begins. Write your first message.)"


class Chat(Protocol):
    """One conversation with a model, which keeps its own history."""

    async def take_turn(self) -> Reply | None:
        """Ask the model, and make the calls of its reply. None means that it cannot go on."""

    def hear(self, text: str) -> None:
        """Add a user's message to the history."""


def opening(task: Task) -> Iterator[tuple[str, str]]:
    """The role and text of each message that follows the system prompt."""
    if task.greeting:
        yield "assistant", task.greeting
    if task.prompt or task.has_user:
        yield "user", task.prompt or _CUE


def offered(task: Task, tools: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """`tools` without `say`, for which the model's plain text stands."""
    return [each for each in tools if not (task.has_user and each["name"] == SAY)]


async def converse(task: Task, chat: Chat) -> str | None:
    """Take turns until the model submits, is stopped or replies with no call. Returns its answer.

    If the scenario has a user, a reply with no call is said to it, and the turns go on.
    Raises `OutOfSteps`, and whatever the chat raises.
    """
    while not (task.done or task.stopped):
        reply = await chat.take_turn()
        if reply is None:
            break
        if reply.ending == "garbled":
            task._take_step()
        elif not reply.calls:
            text = final_answer(task, reply)
            if text is None or not task.has_user:
                return text
            outcome = await task._attempt_saying(text)
            chat.hear(reply_text(b"", outcome.error) if outcome.error else outcome.result or "...")
        task._cut_off_at_last_step()
    return None


def final_answer(task: Task, reply: Reply) -> str | None:
    """The answer that a last reply gives. If it gives none, `task.stopped` says why."""
    if task.done or task.stopped or reply.calls:
        return None
    if reply.ending == "complete" and reply.text:
        return reply.text
    # Half a thought may hold the right number, and is still not an answer.
    task.stopped = "empty_reply" if reply.ending == "complete" else "cut_off"
    return None
