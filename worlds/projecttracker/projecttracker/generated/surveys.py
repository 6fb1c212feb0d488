"""Questions about many issues. The hard ones take several pages, or a filter that lists lack."""

from __future__ import annotations

from collections import Counter
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from projecttracker.generated.finding import (
    all_issues,
    open_issues,
    project_slug,
    team_key,
    user_id,
)
from projecttracker.generated.kinds import Kinds, Task, question
from projecttracker.tables import Row
from worldhost.expect import Caller

if TYPE_CHECKING:
    from random import Random

kinds = Kinds("survey")

_KEYS = "json_group_array(issues.key ORDER BY serial) AS keys"
_LABELLED = "issues JOIN issue_labels ON issue_key = issues.key"
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


@kinds.add(
    "medium",
    f"""SELECT slug, label, name, {_KEYS} FROM {_LABELLED} JOIN projects ON slug = project
    WHERE closed_at IS NULL GROUP BY slug, label HAVING count(*) >= 2""",
    key=["slug", "label"],
    as_json="keys",
)
def open_with_label(row: Row, random: Random) -> Task:
    project, label = row["name"], row["label"]
    wordings = [
        f'List the keys of the open issues labelled "{label}" in the project "{project}".',
        f'Which issues of the project "{project}" are open and carry "{label}"? Give their keys.',
        f'I am planning the "{label}" work in "{project}". List the keys of the open issues there '
        "that have that label.",
    ]

    def solve(call: Caller) -> Any:
        found = open_issues(call, project=project_slug(call, project), label=label)
        return [issue["key"] for issue in found]

    return question(random.choice(wordings), list[str], row["keys"], solve)


@kinds.add(
    "medium",
    f"""SELECT id, status, name, {_KEYS} FROM issues JOIN users ON id = assignee_id
    WHERE closed_at IS NULL GROUP BY id, status HAVING count(*) >= 2""",
    key=["id", "status"],
    as_json="keys",
)
def on_their_plate(row: Row, random: Random) -> Task:
    name, status = row["name"], row["status"]
    wordings = [
        f"Which issues assigned to {name} have the status {status}? List their keys.",
        f"Before my one-to-one with {name}, list the keys of the {status} issues assigned to them.",
        f"Give me the key of every issue in {status} whose assignee is {name}.",
    ]

    def solve(call: Caller) -> Any:
        found = open_issues(call, assignee_id=user_id(call, name), status=status)
        return [issue["key"] for issue in found]

    return question(random.choice(wordings), list[str], row["keys"], solve)


@kinds.add(
    "medium",
    f"""SELECT id, label, name, count(*) AS count FROM {_LABELLED} JOIN users ON id = assignee_id
    GROUP BY id, label HAVING count(*) >= 6""",
    key=["id", "label"],
)
def count_assigned(row: Row, random: Random) -> Task:
    name, label = row["name"], row["label"]
    wordings = [
        f'How many issues labelled "{label}" are assigned to {name}?',
        f'Count the issues that have the label "{label}" and the assignee {name}.',
        f'For the yearly review: the number of issues with the "{label}" label assigned to {name}.',
    ]

    def solve(call: Caller) -> Any:
        return len(all_issues(call, assignee_id=user_id(call, name), label=label))

    prompt = f"{random.choice(wordings)} Include closed and archived ones."
    return question(prompt, int, row["count"], solve)


@kinds.add(
    "hard",
    f"""SELECT team, label, priority, name, max(serial), issues.key AS newest
    FROM {_LABELLED} JOIN teams ON teams.key = team
    WHERE status = 'done' GROUP BY team, label, priority HAVING count(*) >= 3""",
    key=["team", "label", "priority"],
)
def newest_done(row: Row, random: Random) -> Task:
    team, label, priority = row["name"], row["label"], row["priority"]
    wordings = [
        f'Of the {team} team\'s done issues with {priority} priority and the label "{label}", '
        "which was created last?",
        f"Find the most recently created {team} issue that has the status done, the priority "
        f'{priority} and the label "{label}".',
    ]

    def solve(call: Caller) -> Any:
        filters = {"team": team_key(call, team), "label": label, "priority": priority}
        return all_issues(call, status="done", **filters)[-1]["key"]

    prompt = f"{random.choice(wordings)} Archived issues count. Give its key."
    return question(prompt, str, row["newest"], solve)


@kinds.add(
    "hard",
    f"""SELECT team, one.label AS first, other.label AS second, name, {_KEYS}
    FROM issues JOIN teams ON teams.key = team
    JOIN issue_labels AS one ON one.issue_key = issues.key
    JOIN issue_labels AS other ON other.issue_key = issues.key AND one.label < other.label
    GROUP BY team, first, second HAVING count(*) >= 2""",
    key=["team", "first", "second"],
    as_json="keys",
)
def both_labels(row: Row, random: Random) -> Task:
    team, (first, second) = row["name"], random.sample([row["first"], row["second"]], 2)
    wordings = [
        f'Which issues of the {team} team have both the label "{first}" and the label "{second}"?',
        f'Find every {team} issue that is labelled "{first}" and also "{second}".',
    ]

    def solve(call: Caller) -> Any:
        found = all_issues(call, team=team_key(call, team), label=first)
        return [issue["key"] for issue in found if second in issue["labels"]]

    prompt = f"{random.choice(wordings)} List their keys, closed and archived ones included."
    return question(prompt, list[str], row["keys"], solve)


@kinds.add(
    "hard",
    f"""SELECT team, substr(due_date, 1, 7) AS month, name, {_KEYS}
    FROM issues JOIN teams ON teams.key = team
    WHERE due_date IS NOT NULL GROUP BY team, month HAVING count(*) >= 2""",
    key=["team", "month"],
    as_json="keys",
)
def due_in_month(row: Row, random: Random) -> Task:
    team, first = row["name"], date.fromisoformat(f"{row['month']}-01")
    month = f"{_MONTHS[first.month - 1]} {first.year}"
    wordings = [
        f"Which issues of the {team} team have a due date in {month}?",
        f"I am going over the {team} team's deadlines. Find its issues that are due in {month}.",
    ]

    def solve(call: Caller) -> Any:
        next_month = (first + timedelta(days=31)).replace(day=1).isoformat()
        found = all_issues(call, team=team_key(call, team), due_before=next_month)
        return [issue["key"] for issue in found if issue["due_date"] >= first.isoformat()]

    prompt = f"{random.choice(wordings)} List their keys, closed and archived ones included."
    return question(prompt, list[str], row["keys"], solve)


@kinds.add(
    "hard",
    f"""SELECT label, status, json_group_object(assignee_id, count ORDER BY assignee_id) AS counts
    FROM (
        SELECT label, status, assignee_id, count(*) AS count FROM {_LABELLED}
        WHERE assignee_id IS NOT NULL GROUP BY label, status, assignee_id
    ) GROUP BY label, status HAVING count(*) >= 3""",
    key=["label", "status"],
    as_json="counts",
)
def share_of_work(row: Row, random: Random) -> Task:
    label, status = row["label"], row["status"]
    wordings = [
        f'How many issues with the status {status} and the label "{label}" does each person have?',
        f'Break down the {status} issues labelled "{label}" by assignee.',
    ]

    def solve(call: Caller) -> Any:
        found = all_issues(call, label=label, status=status, is_assigned=True)
        return dict(Counter(issue["assignee_id"] for issue in found))

    prompt = (
        f"{random.choice(wordings)} Map each assignee's id to a count. Include archived issues, "
        "and leave out unassigned issues and people who have none."
    )
    return question(prompt, dict[str, int], row["counts"], solve)


@kinds.add(
    "hard",
    """SELECT team, priority, label.name AS label, teams.name AS name, count(*) AS count
    FROM issues JOIN teams ON teams.key = team, labels AS label
    WHERE NOT EXISTS (
        SELECT 1 FROM issue_labels WHERE issue_key = issues.key AND label = label.name
    )
    AND EXISTS (
        SELECT 1 FROM issue_labels WHERE label = label.name AND issue_key GLOB team || '-*'
    )
    GROUP BY team, priority, label.name HAVING count(*) > 25""",
    key=["team", "priority", "label"],
)
def count_without_label(row: Row, random: Random) -> Task:
    team, priority, label = row["name"], row["priority"], row["label"]
    wordings = [
        f'How many {priority}-priority issues of the {team} team lack the label "{label}"?',
        f'Count the {team} team\'s issues of {priority} priority that are not labelled "{label}".',
    ]

    def solve(call: Caller) -> Any:
        found = all_issues(call, team=team_key(call, team), priority=priority)
        return sum(label not in issue["labels"] for issue in found)

    prompt = f"{random.choice(wordings)} Include closed and archived ones."
    return question(prompt, int, row["count"], solve)
