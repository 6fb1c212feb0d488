"""The same change to every issue that fits a description. Each row earns its share of the score."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from projecttracker.generated.finding import every, open_issues, project_slug, team_key, user_id
from projecttracker.generated.kinds import Kinds, Task, change
from projecttracker.tables import Row
from worldhost import expect
from worldhost.expect import Caller

if TYPE_CHECKING:
    from random import Random

kinds = Kinds("batch")

_KEYS = "json_group_array(issues.key ORDER BY serial) AS keys"


def _all_updated(keys: list[str], **to: Any) -> expect.Expectation:
    where = {"key": expect.one_of(*keys)}
    return expect.updated("issues", where, to=to, count=len(keys), credit="per_row")


@kinds.add(
    "hard",
    f"""SELECT id, label, name, {_KEYS}, (
        SELECT json_group_array(json_array(mate.id, mate.name) ORDER BY mate.id)
        FROM users AS mate JOIN team_members ON user_id = mate.id
        WHERE team_members.team = issues.team AND mate.id != assignee_id
    ) AS mates
    FROM issues JOIN users ON id = assignee_id JOIN issue_labels ON issue_key = key
    WHERE closed_at IS NULL GROUP BY id, label HAVING count(*) >= 2 AND count(DISTINCT team) = 1""",
    key=["id", "label"],
    as_json=["keys", "mates"],
)
def hand_over(row: Row, random: Random) -> Task:
    giver, label, (taker_id, taker) = row["name"], row["label"], random.choice(row["mates"])
    wordings = [
        f'Reassign to {taker} every open issue labelled "{label}" that is assigned to {giver}.',
        f'{giver} is overloaded. Of their open issues, give those labelled "{label}" to {taker}.',
        f'{taker} is taking over the open "{label}" issues of {giver}. Change the assignee of each '
        "one with that label.",
    ]

    def solve(call: Caller) -> None:
        from_id, to_id = user_id(call, giver), user_id(call, taker)
        for issue in open_issues(call, assignee_id=from_id, label=label):
            call("update_issue", {"key": issue["key"], "assignee_id": to_id})

    return change(random.choice(wordings), [_all_updated(row["keys"], assignee_id=taker_id)], solve)


@kinds.add(
    "hard",
    f"""SELECT slug, priority, name, {_KEYS} FROM issues JOIN projects ON slug = project
    WHERE closed_at IS NULL
    AND key NOT IN (SELECT issue_key FROM issue_labels WHERE label = 'billable')
    GROUP BY slug, priority HAVING count(*) >= 2""",
    key=["slug", "priority"],
    as_json="keys",
)
def mark_billable(row: Row, random: Random) -> Task:
    project, priority, keys = row["name"], row["priority"], row["keys"]
    wordings = [
        f'Make sure that every open {priority}-priority issue in the project "{project}" has the '
        'label "billable".',
        f'In the project "{project}", open issues of {priority} priority are outside the retainer. '
        'Label them all "billable".',
    ]

    def solve(call: Caller) -> None:
        for issue in open_issues(call, project=project_slug(call, project), priority=priority):
            if "billable" not in issue["labels"]:
                call("add_label", {"key": issue["key"], "label": "billable"})

    where = {"issue_key": expect.one_of(*keys), "label": "billable"}
    wanted = expect.inserted("issue_labels", where, count=len(keys), credit="per_row")
    return change(random.choice(wordings), [wanted], solve)


@kinds.add(
    "hard",
    f"""SELECT id, priority, name, {_KEYS} FROM issues JOIN users ON id = assignee_id
    WHERE status = 'done' AND archived_at IS NULL GROUP BY id, priority HAVING count(*) >= 2""",
    key=["id", "priority"],
    as_json="keys",
)
def archive_done(row: Row, random: Random) -> Task:
    name, priority = row["name"], row["priority"]
    wordings = [
        f"Archive every {priority}-priority issue assigned to {name} that has the status done.",
        f"Tidy up the issues assigned to {name}: archive those of {priority} priority whose status "
        "is done.",
    ]

    def solve(call: Caller) -> None:
        filters = {"assignee_id": user_id(call, name), "priority": priority, "status": "done"}
        for issue in every(call, "list_issues", **filters):
            call("archive_issue", {"key": issue["key"]})

    wanted = _all_updated(row["keys"], archived_at=expect.now())
    return change(random.choice(wordings), [wanted], solve)


@kinds.add(
    "hard",
    f"""SELECT team, label, name, {_KEYS}
    FROM issues JOIN teams ON teams.key = team JOIN issue_labels ON issue_key = issues.key
    WHERE closed_at IS NULL AND due_date < '2026-06-01' AND priority != 'urgent'
    GROUP BY team, label HAVING count(*) >= 2""",
    key=["team", "label"],
    as_json="keys",
)
def escalate_overdue(row: Row, random: Random) -> Task:
    team, label = row["name"], row["label"]
    wordings = [
        f'Today is 1 June 2026. Every open {team} issue labelled "{label}" that was due before '
        "today should have urgent priority. See to it.",
        f'Set the priority to urgent on the {team} team\'s open issues that carry "{label}" and '
        "have a due date before 1 June 2026.",
    ]

    def solve(call: Caller) -> None:
        filters = {"team": team_key(call, team), "label": label, "due_before": "2026-06-01"}
        for issue in open_issues(call, **filters):
            if issue["priority"] != "urgent":
                call("update_issue", {"key": issue["key"], "priority": "urgent"})

    return change(random.choice(wordings), [_all_updated(row["keys"], priority="urgent")], solve)
