"""Questions about one issue."""

from __future__ import annotations

from datetime import date
from typing import TYPE_CHECKING, Any

from typing_extensions import TypedDict

from projecttracker.fields import Priority, Status
from projecttracker.generated.finding import every, issue_titled
from projecttracker.generated.kinds import Kinds, Task, question
from projecttracker.tables import Row
from worldhost.expect import Caller

if TYPE_CHECKING:
    from random import Random

kinds = Kinds("lookup")


class Standing(TypedDict):
    status: Status
    priority: Priority
    assignee_id: str


class WhoAndWhen(TypedDict):
    full_name: str
    day: date


def _who_and_when(call: Caller, user_id: str, time: str) -> Row:
    [name] = [user["name"] for user in call("list_users", {}) if user["id"] == user_id]
    return {"full_name": name, "day": time[:10]}


@kinds.add("easy", "SELECT key, due_date FROM issues WHERE due_date IS NOT NULL", limit=120)
def due_date(row: Row, random: Random) -> Task:
    key = row["key"]
    wordings = [
        f"What is the due date of {key}?",
        f"Look up {key} and tell me which day is set as its deadline.",
        f"The client is asking what due date we put on {key}. Can you check?",
    ]

    def solve(call: Caller) -> Any:
        return call("get_issue", {"key": key})["due_date"]

    return question(random.choice(wordings), date, row["due_date"], solve)


@kinds.add("easy", "SELECT key, title FROM issues", limit=110)
def read_title(row: Row, random: Random) -> Task:
    key = row["key"]
    wordings = [
        f"What is the exact title of {key}?",
        f"I need the title of {key} for the release notes, character for character.",
        f"Copy out the title of {key} just as it is written.",
    ]

    def solve(call: Caller) -> Any:
        return call("get_issue", {"key": key})["title"]

    return question(random.choice(wordings), str, row["title"], solve)


@kinds.add(
    "easy",
    """SELECT key, status, priority, assignee_id FROM issues
    WHERE closed_at IS NULL AND assignee_id IS NOT NULL""",
    limit=90,
)
def standing(row: Row, random: Random) -> Task:
    key, fields = row["key"], list(Standing.__annotations__)
    wordings = [
        f"Where does {key} stand? Give its status, its priority and its assignee's id.",
        f"For stand-up I need the status, priority and assignee id of {key}.",
        f"Who has {key} (by user id), and what are its status and priority?",
    ]

    def solve(call: Caller) -> Any:
        issue = call("get_issue", {"key": key})
        return {field: issue[field] for field in fields}

    answer = {field: row[field] for field in fields}
    return question(random.choice(wordings), Standing, answer, solve)


# The serial names these tasks, because the key would put the answer in the id.
@kinds.add("medium", "SELECT serial, key, title FROM issues", split_by="key", limit=150)
def find_key(row: Row, random: Random) -> Task:
    title = row["title"]
    wordings = [
        f'What is the key of the issue titled "{title}"? It may be archived.',
        f'Somewhere, perhaps in the archive, we have an issue called "{title}". Find its key.',
        f'I only remember the title, "{title}". Which key is that? Check archived issues too.',
    ]

    def solve(call: Caller) -> Any:
        return issue_titled(call, title)["key"]

    return question(random.choice(wordings), str, row["key"], solve)


@kinds.add(
    "medium",
    "SELECT key, name, date(created_at) AS day FROM issues JOIN users ON id = creator_id",
    limit=90,
)
def who_filed(row: Row, random: Random) -> Task:
    key = row["key"]
    wordings = [
        f"Who created {key}, and on which day (UTC)? Give their full name.",
        f"I need the full name of whoever filed {key}, and the UTC date they did it.",
        f"On what day (UTC) was {key} opened, and what is its creator's full name?",
    ]

    def solve(call: Caller) -> Any:
        issue = call("get_issue", {"key": key})
        return _who_and_when(call, issue["creator_id"], issue["created_at"])

    answer = {"full_name": row["name"], "day": row["day"]}
    return question(random.choice(wordings), WhoAndWhen, answer, solve)


@kinds.add(
    "medium",
    """SELECT issue_key AS key, max(serial), name, date(created_at) AS day
    FROM comments JOIN users ON users.id = author_id GROUP BY issue_key HAVING count(*) > 1""",
    limit=90,
)
def last_comment(row: Row, random: Random) -> Task:
    key = row["key"]
    wordings = [
        f"Who wrote the latest comment on {key}, and on which day (UTC)? Give their full name.",
        f"Find the newest comment on {key}. I want its author's full name and its UTC date.",
        f"On what day (UTC) did the comments on {key} stop, and who wrote the last, by full name?",
    ]

    def solve(call: Caller) -> Any:
        last = every(call, "list_comments", key=key)[-1]
        return _who_and_when(call, last["author_id"], last["created_at"])

    answer = {"full_name": row["name"], "day": row["day"]}
    return question(random.choice(wordings), WhoAndWhen, answer, solve)


@kinds.add(
    "medium",
    """SELECT issue_key AS key, json_group_array(DISTINCT author_id ORDER BY author_id) AS authors
    FROM comments GROUP BY issue_key HAVING count(DISTINCT author_id) >= 2""",
    as_json="authors",
    limit=70,
)
def commenters(row: Row, random: Random) -> Task:
    key = row["key"]
    wordings = [
        f"Who has commented on {key}? List each user id once.",
        f"List the user ids of everyone who wrote a comment on {key}, without repeats.",
        f"I want to invite the people who commented on {key}. Give me their ids, each once.",
    ]

    def solve(call: Caller) -> Any:
        return sorted({each["author_id"] for each in every(call, "list_comments", key=key)})

    return question(random.choice(wordings), list[str], row["authors"], solve)


@kinds.add(
    "medium",
    """SELECT issue_key AS key, date(min(created_at)) AS day FROM issue_events
    WHERE kind = 'status' AND new_value = 'in_review' GROUP BY issue_key""",
    limit=90,
)
def review_day(row: Row, random: Random) -> Task:
    key = row["key"]
    wordings = [
        f"On which day (UTC) did {key} first move to in_review?",
        f"Check the history of {key}: what is the UTC date on which it first went into review?",
        f"When was the status of {key} first set to in_review? Give the day, in UTC.",
    ]

    def solve(call: Caller) -> Any:
        events = every(call, "list_issue_events", key=key)
        moves = [e for e in events if (e["kind"], e["new_value"]) == ("status", "in_review")]
        return moves[0]["created_at"][:10]

    return question(random.choice(wordings), date, row["day"], solve)


@kinds.add(
    "medium",
    """SELECT key, CAST(julianday(date(closed_at)) - julianday(date(created_at)) AS INTEGER) AS days
    FROM issues WHERE days >= 5""",
    limit=80,
)
def days_to_close(row: Row, random: Random) -> Task:
    key = row["key"]
    wordings = [
        f"How many days after its creation was {key} closed?",
        f"How many days did {key} take, from being created to being closed?",
        f"For the cycle-time report: the number of days between creating and closing {key}.",
    ]

    def solve(call: Caller) -> Any:
        issue = call("get_issue", {"key": key})
        created, closed = (date.fromisoformat(issue[at][:10]) for at in ("created_at", "closed_at"))
        return (closed - created).days

    prompt = f"{random.choice(wordings)} Subtract the two UTC dates, ignoring the time of day."
    return question(prompt, int, row["days"], solve)
