"""Changes to one issue."""

from __future__ import annotations

from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, get_args

from projecttracker.fields import Priority
from projecttracker.generated.finding import every, issue_titled, project_slug, user_id
from projecttracker.generated.kinds import ADMIN, Kinds, Task, change
from projecttracker.tables import Row
from worldhost import expect
from worldhost.expect import Caller

if TYPE_CHECKING:
    from random import Random

kinds = Kinds("edit")

_OPEN = "FROM issues WHERE closed_at IS NULL"
_REMARKS = (
    "The client asked about this again today",
    "Please add an estimate before Friday",
    "Waiting for the new brand files",
    "I can reproduce this on staging",
    "Let us go over this at the next planning meeting",
)


def _updated(key: str, **to: Any) -> expect.Expectation:
    return expect.updated("issues", {"key": key}, to=to)


def _other_than(random: Random, values: tuple[str, ...], present: str) -> str:
    return random.choice([value for value in values if value != present])


@kinds.add("easy", f"SELECT key, priority {_OPEN}", limit=90)
def set_priority(row: Row, random: Random) -> Task:
    key, priority = row["key"], _other_than(random, get_args(Priority), row["priority"])
    wordings = [
        f"Set the priority of {key} to {priority}.",
        f"After triage we agreed that {key} is {priority} priority. Please update it.",
        f"Could you change {key} to {priority} priority?",
    ]

    def solve(call: Caller) -> None:
        call("update_issue", {"key": key, "priority": priority})

    return change(random.choice(wordings), [_updated(key, priority=priority)], solve)


@kinds.add("easy", f"SELECT key {_OPEN} AND assignee_id IS NOT NULL", limit=60)
def unassign(row: Row, random: Random) -> Task:
    key = row["key"]
    wordings = [
        f"Unassign {key}.",
        f"Nobody is working on {key} any more. Remove its assignee and leave the rest as it is.",
        f"Please clear the assignee of {key}.",
    ]

    def solve(call: Caller) -> None:
        call("update_issue", {"key": key, "clear": ["assignee_id"]})

    return change(random.choice(wordings), [_updated(key, assignee_id=None)], solve)


@kinds.add("easy", f"SELECT key {_OPEN}", limit=80)
def comment(row: Row, random: Random) -> Task:
    key, body = row["key"], random.choice(_REMARKS)
    wordings = [
        f'Comment on {key} with exactly this text: "{body}"',
        f'Post "{body}" as a comment on {key}, exactly as written.',
        f'{key} needs a comment that says just "{body}". Please add it.',
    ]

    def solve(call: Caller) -> None:
        call("add_comment", {"key": key, "body": body})

    wanted = expect.inserted("comments", {"issue_key": key, "author_id": ADMIN, "body": body})
    return change(random.choice(wordings), [wanted], solve)


@kinds.add("medium", f"SELECT key, title {_OPEN}", limit=90)
def close_by_title(row: Row, random: Random) -> Task:
    title, status = row["title"], random.choice(["done", "canceled"])
    wordings = [
        f'Mark the issue "{title}" as {status}.',
        f'The issue titled "{title}" can be closed as {status}. Please do that.',
        f'Find "{title}" and set its status to {status}.',
    ]

    def solve(call: Caller) -> None:
        call("update_issue", {"key": issue_titled(call, title)["key"], "status": status})

    wanted = _updated(row["key"], status=status, closed_at=expect.now())
    return change(random.choice(wordings), [wanted], solve)


@kinds.add(
    "medium",
    """SELECT key, json_group_array(json_array(id, name) ORDER BY id) AS others
    FROM issues JOIN team_members USING (team) JOIN users ON id = user_id
    WHERE closed_at IS NULL AND id IS NOT assignee_id GROUP BY key""",
    as_json="others",
    limit=90,
)
def assign(row: Row, random: Random) -> Task:
    key, (id, name) = row["key"], random.choice(row["others"])
    wordings = [
        f"Assign {key} to {name}.",
        f"{name} is taking {key}. Please make them its assignee.",
        f"Can you set the assignee of {key} to {name}?",
    ]

    def solve(call: Caller) -> None:
        call("update_issue", {"key": key, "assignee_id": user_id(call, name)})

    return change(random.choice(wordings), [_updated(key, assignee_id=id)], solve)


@kinds.add("medium", f"SELECT key, due_date {_OPEN} AND due_date IS NOT NULL")
def postpone(row: Row, random: Random) -> Task:
    key, days = row["key"], random.randint(2, 30)
    wordings = [
        f"Move the due date of {key} {days} calendar days later.",
        f"The client gave us {days} more calendar days for {key}. Add them to its due date.",
        f"Postpone {key} by {days} calendar days from its present due date.",
    ]

    def later(day: str) -> str:
        return (date.fromisoformat(day) + timedelta(days=days)).isoformat()

    def solve(call: Caller) -> None:
        due = call("get_issue", {"key": key})["due_date"]
        call("update_issue", {"key": key, "due_date": later(due)})

    return change(random.choice(wordings), [_updated(key, due_date=later(row["due_date"]))], solve)


@kinds.add(
    "medium",
    """SELECT key, json_group_array(json_array(slug, name) ORDER BY slug) AS others
    FROM issues JOIN projects USING (team)
    WHERE closed_at IS NULL AND slug != project AND projects.status = 'active' GROUP BY key""",
    as_json="others",
    limit=70,
)
def move_to_project(row: Row, random: Random) -> Task:
    key, (slug, name) = row["key"], random.choice(row["others"])
    wordings = [
        f'Move {key} to the project "{name}".',
        f'{key} was filed under the wrong project. It belongs in "{name}".',
        f'Please change the project of {key} to "{name}".',
    ]

    def solve(call: Caller) -> None:
        call("update_issue", {"key": key, "project": project_slug(call, name)})

    return change(random.choice(wordings), [_updated(key, project=slug)], solve)


@kinds.add(
    "medium",
    """SELECT key, label, (
        SELECT json_group_array(name ORDER BY name) FROM labels WHERE name != label
    ) AS others
    FROM issues JOIN issue_labels ON issue_key = key
    WHERE closed_at IS NULL GROUP BY key HAVING count(*) = 1""",
    as_json="others",
    limit=70,
)
def replace_label(row: Row, random: Random) -> Task:
    key, label = row["key"], random.choice(row["others"])
    wordings = [
        f'{key} has the wrong label. Replace it with "{label}".',
        f'Make "{label}" the only label of {key}.',
        f'Take off whatever label {key} has, and give it "{label}" instead.',
    ]

    def solve(call: Caller) -> None:
        for old in call("get_issue", {"key": key})["labels"]:
            call("remove_label", {"key": key, "label": old})
        call("add_label", {"key": key, "label": label})

    wanted = [
        expect.deleted("issue_labels", {"issue_key": key, "label": row["label"]}),
        expect.inserted("issue_labels", {"issue_key": key, "label": label}),
    ]
    return change(random.choice(wordings), wanted, solve)


@kinds.add("medium", "SELECT key, title FROM issues WHERE archived_at IS NOT NULL", limit=80)
def reopen_archived(row: Row, random: Random) -> Task:
    title, status = row["title"], random.choice(["backlog", "todo", "in_progress"])
    wordings = [
        f'We need the old issue "{title}" again. Reopen it with the status {status}.',
        f'Bring "{title}" back from the archive and set its status to {status}.',
        f'The issue "{title}" was put away too soon. Get it back to the status {status}.',
    ]

    def solve(call: Caller) -> None:
        key = issue_titled(call, title)["key"]
        call("unarchive_issue", {"key": key})
        call("update_issue", {"key": key, "status": status})

    wanted = _updated(row["key"], status=status, closed_at=None, archived_at=None)
    return change(random.choice(wordings), [wanted], solve)


@kinds.add(
    "medium",
    """SELECT key, author_id, id FROM issues JOIN comments ON issue_key = key
    WHERE archived_at IS NULL AND (SELECT count(*) FROM comments WHERE issue_key = key) > 2
    AND author_id IN (SELECT id FROM users WHERE role != 'viewer')
    GROUP BY key, author_id HAVING count(*) = 1""",
    key=["key", "author_id"],
    split_by="key",
    limit=70,
)
def withdraw_comment(row: Row, random: Random) -> Task:
    key = row["key"]
    wordings = [
        f"Delete my comment on {key}. You are signed in as me.",
        f"You are using my account. I left a comment on {key} by mistake; please remove it.",
        f"One of the comments on {key} is by the user you are signed in as. Delete that one.",
    ]

    def solve(call: Caller) -> None:
        me = call("whoami", {})["id"]
        [mine] = [each for each in every(call, "list_comments", key=key) if each["author_id"] == me]
        call("delete_comment", {"id": mine["id"]})

    wanted = expect.deleted("comments", {"id": row["id"]})
    return change(random.choice(wordings), [wanted], solve, actor=row["author_id"])


@kinds.add(
    "medium",
    """SELECT key, team, project, assignee_id FROM issues
    WHERE status = 'done' AND (team, assignee_id) IN (SELECT team, user_id FROM team_members)""",
    limit=90,
)
def follow_up(row: Row, random: Random) -> Task:
    key, priority = row["key"], random.choice(get_args(Priority))
    title = random.choice([f"Follow up on {key}", f"Retest {key}", f"Write up {key}"])
    wordings = [
        f'Create a {priority}-priority issue titled "{title}", with the same project and assignee '
        f"as {key}.",
        f'File "{title}" at {priority} priority. Put it in the project of {key}, and assign it to '
        f"the assignee of {key}.",
    ]

    def solve(call: Caller) -> None:
        source = call("get_issue", {"key": key})
        copied = {field: source[field] for field in ("project", "assignee_id")}
        call("create_issue", {"title": title, "priority": priority, **copied})

    columns = {field: row[field] for field in ("team", "project", "assignee_id")}
    columns |= {"title": title, "priority": priority, "status": "todo", "creator_id": ADMIN}
    prompt = f"{random.choice(wordings)} Leave all else at its default, with no description."
    wanted = expect.inserted("issues", columns | {"description": "", "due_date": None})
    return change(prompt, [wanted], solve)
