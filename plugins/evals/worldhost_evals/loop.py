"""The loop of an agent that is a model: when it goes on, when it ends, and what its answer is.

`--model` and the Inspect task both run it, so that they score a model alike.
"""

from __future__ import annotations

from typing import Protocol

from worldhost.models import Reply
from worldhost_evals.task import Task


class Chat(Protocol):
    """One conversation with a model, which keeps its own history."""

    async def take_turn(self) -> Reply | None:
        """Ask the model, and make the calls of its reply. None means that it cannot go on."""


async def converse(task: Task, chat: Chat) -> str | None:
    """Take turns until the model submits, is stopped or replies with no call. Returns its answer.

    Raises `OutOfSteps`, and whatever the chat raises.
    """
    while not (task.done or task.stopped):
        reply = await chat.take_turn()
        if reply is None:
            break
        if reply.ending == "garbled":
            task._take_step()
        elif not reply.calls:
            return final_answer(task, reply)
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
