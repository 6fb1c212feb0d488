"""What the tasks share. A query knows the answer, and a solution must find it through the tools."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from worldhost import expect
from worldhost_teamchat.records import Row
from worldhost_teamchat.scenarios.client import Client

Task: TypeAlias = dict[str, Any]
Solve: TypeAlias = Callable[[Client], Any]

ADMIN = "wanjiru"
ASSISTANT = "U0ASSISTANT"

# Each message with its channel's name, its author, and the text that began its thread.
POSTS = """(
    SELECT m.*, channels.name AS place, users.name AS author, users.real_name, users.role,
        ifnull(root.text, m.text) AS opening, date(CAST(m.ts AS INTEGER), 'unixepoch') AS day
    FROM messages m JOIN channels ON channels.id = m.channel JOIN users ON users.id = m.user
    LEFT JOIN messages root ON root.ts = m.thread_ts
)"""
# Each member of each channel that is in use.
SEATS = """(
    SELECT channel, user, channels.name AS place, kind, creator, users.name, real_name, title, role
    FROM members JOIN channels ON channels.id = channel JOIN users ON users.id = user
    WHERE kind LIKE '%channel' AND NOT (is_archived OR is_general OR is_read_only OR role = 'bot')
)"""


def kinds_of(tag: str) -> expect.TaskKinds:
    return expect.TaskKinds(fixture="fernway", reset={"seed": 1}, tags=[tag], limit=7, test=0.2)


def question(prompt: str, answer_type: Any, answer: Any, solve: Solve) -> Task:
    """A task that changes nothing, for the assistant."""
    task = change("assistant", prompt, [expect.answer(answer)], solve)
    return task | {"answer_type": answer_type}


def change(actor: str, prompt: str, wanted: Sequence[expect.Expectation], solve: Solve) -> Task:
    """A task in which `actor` makes the `wanted` changes and no other, not even for a moment."""
    return {
        "prompt": prompt,
        "reset": {"actor": actor},
        "expectations": [*wanted, expect.no_stray_writes()],
        "solution": lambda call: solve(Client(call)),
    }


def posted(channel: Any, text: Any, thread_ts: str | None = None) -> expect.Expectation:
    return expect.inserted("messages", {"channel": channel, "text": text, "thread_ts": thread_ts})


def begun(conversation: str) -> list[expect.Expectation]:
    """The rows of a direct conversation that did not exist."""
    return [
        expect.inserted("channels", {"id": conversation}),
        expect.inserted("members", {"channel": conversation}, count=2),
    ]


def label(message: Row) -> str:
    """The number at the start of an incident or a ticket, such as `INC-204`."""
    return str(message["text"]).split()[0].rstrip(":")
