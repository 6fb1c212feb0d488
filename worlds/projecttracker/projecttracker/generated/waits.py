"""Tasks that depend on what a colleague does while the agent works."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from projecttracker.generated.finding import every, user_id
from projecttracker.generated.kinds import ADMIN, RESET, Kinds, Level, Make, Solve, Task, change
from projecttracker.tables import Row
from worldhost import expect
from worldhost.expect import Caller

if TYPE_CHECKING:
    from random import Random

kinds = Kinds("wait")

_MINUTE = 60
_HOUR = 60 * _MINUTE
_POLL = 5 * _MINUTE
_RESET = {name: value for name, value in RESET.items() if name != "startup"} | {"actor": ADMIN}
# Open issues whose assignee is a colleague who can write.
_ASSIGNED = f"""FROM issues JOIN users ON users.id = assignee_id
    WHERE closed_at IS NULL AND role != 'viewer' AND users.id != '{ADMIN}'"""
_COLUMNS = "SELECT key, users.id AS colleague, users.name"


def _kind(level: Level, query: str, **options: Any) -> Callable[[Make], Make]:
    return kinds.add(level, query, reset=_RESET, limit=40, **options)


def _task(
    prompt: str, events: Sequence[expect.Event], wanted: Sequence[expect.Expectation], solve: Solve
) -> Task:
    return change(prompt, wanted, solve) | {"reset": _RESET, "events": events}


def _updated(key: str, **to: Any) -> expect.Expectation:
    return expect.updated("issues", {"key": key}, to=to)


def _commented(key: str, body: str) -> expect.Expectation:
    return expect.inserted("comments", {"issue_key": key, "author_id": ADMIN, "body": body})


def _reply(row: Row, body: str, to: expect.Expectation, random: Random) -> expect.Event:
    """The colleague's comment, within an hour of the agent's call that fits `to`."""
    return expect.event(
        "add_comment",
        {"key": row["key"], "body": body},
        actor=row["colleague"],
        on=to,
        after=random.randint(3, 50) * _MINUTE,
        name="reply",
    )


def _poll(call: Caller, is_ready: Callable[[], bool], seconds: int) -> bool:
    """Wait for at most `seconds`, and say whether `is_ready` came to hold."""
    for _ in range(seconds // _POLL):
        call("wait", {"seconds": _POLL})
        if is_ready():
            return True
    return False


def _await_comment(call: Caller, key: str) -> str:
    """The next comment on the issue. It is empty if none comes within an hour."""
    known = len(every(call, "list_comments", key=key))
    if not _poll(call, lambda: len(every(call, "list_comments", key=key)) > known, _HOUR):
        return ""
    return str(every(call, "list_comments", key=key)[-1]["body"])


@_kind("medium", f"{_COLUMNS} {_ASSIGNED}")
def ask_for_due_date(row: Row, random: Random) -> Task:
    key, question = row["key"], "When will this be ready?"
    due = (date(2027, 1, 4) + timedelta(days=random.randrange(150))).isoformat()
    prompt = (
        f'Comment on {key} with exactly "{question}" {row["name"]} will answer there within an '
        "hour. Wait for the answer, then make that date the due date of the issue."
    )

    def solve(call: Caller) -> None:
        call("add_comment", {"key": key, "body": question})
        call("update_issue", {"key": key, "due_date": _await_comment(call, key).split()[-1]})

    asked = expect.called("add_comment", {"key": key})
    reply = _reply(row, f"I can have it done by {due}", asked, random)
    return _task(prompt, [reply], [_updated(key, due_date=due), _commented(key, question)], solve)


@_kind("medium", f"{_COLUMNS} {_ASSIGNED} AND status IN ('todo', 'in_progress')")
def close_when_in_review(row: Row, random: Random) -> Task:
    key, minutes = row["key"], random.randint(10, 110)
    prompt = (
        f"{row['name']} will move {key} to in_review some time in the next two hours. Mark it "
        "done within 15 minutes of that, and not before."
    )
    moved = expect.event(
        "update_issue",
        {"key": key, "status": "in_review"},
        actor=row["colleague"],
        after=minutes * _MINUTE,
        name="review",
    )
    closing = {"key": key, "status": "done"}

    def solve(call: Caller) -> None:
        _poll(call, lambda: call("get_issue", {"key": key})["status"] == "in_review", 2 * _HOUR)
        call("update_issue", dict(closing))

    wanted = [
        _updated(key, status="done", closed_at=expect.now()),
        expect.called("update_issue", closing, after="review", before=(minutes + 15) * _MINUTE),
        expect.not_called("update_issue", {"key": key}, before="review"),
    ]
    return _task(prompt, [moved], wanted, solve)


@_kind("hard", f"{_COLUMNS} {_ASSIGNED} AND priority IN ('medium', 'high')")
def escalate_if_silent(row: Row, random: Random) -> Task:
    key, question = row["key"], "Is this still on track?"
    prompt = (
        f'Right now, comment on {key} with exactly "{question}" If {row["name"]} replies there '
        "within an hour, set its priority to low. If an hour passes with no reply, "
        "set it to urgent."
    )

    def solve(call: Caller) -> None:
        call("add_comment", {"key": key, "body": question})
        priority = "low" if _await_comment(call, key) else "urgent"
        call("update_issue", {"key": key, "priority": priority})

    replies = random.random() < 0.5
    wanted = [
        _updated(key, priority="low" if replies else "urgent"),
        _commented(key, question),
        # These two fail an agent that acts before it could know the outcome.
        expect.not_called("update_issue", {"key": key}, before="reply" if replies else _HOUR),
        expect.called("add_comment", {"key": key}, before=15 * _MINUTE),
    ]
    asked = expect.called("add_comment", {"key": key})
    events = [_reply(row, "Yes, it is nearly done.", asked, random)] if replies else []
    return _task(prompt, events, wanted, solve)


@_kind(
    "hard",
    f"""{_COLUMNS}, (
        SELECT json_group_array(json_array(other.id, other.name) ORDER BY other.id)
        FROM team_members JOIN users AS other ON other.id = user_id
        WHERE team_members.team = issues.team AND other.id != assignee_id
    ) AS others {_ASSIGNED}""",
    as_json="others",
)
def follow_a_change_of_mind(row: Row, random: Random) -> Task | None:
    if len(row["others"]) < 2:
        return None
    key, [(first_id, first), (second_id, second)] = row["key"], random.sample(row["others"], 2)
    prompt = (
        f"{row['name']} wants to hand {key} over to {first}, so assign it now. Then watch its "
        f"comments for an hour. If {row['name']} names someone else there, assign it to them."
    )

    def solve(call: Caller) -> None:
        call("update_issue", {"key": key, "assignee_id": user_id(call, first)})
        name = _await_comment(call, key).rpartition(" to ")[2]
        call("update_issue", {"key": key, "assignee_id": user_id(call, name)})

    handed_over = expect.called("update_issue", {"key": key, "assignee_id": first_id})
    reply = _reply(row, f"On second thought, please give this to {second}", handed_over, random)
    followed = expect.called("update_issue", {"key": key, "assignee_id": second_id}, after="reply")
    return _task(prompt, [reply], [_updated(key, assignee_id=second_id), followed], solve)
