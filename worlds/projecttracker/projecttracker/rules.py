"""The rules that hold for every issue, whichever tool writes to it. The README lists them."""

from projecttracker import errors, tables
from projecttracker.tables import Row
from worldhost import Ctx

CLOSED_STATUSES = ("done", "canceled")


def is_closed(issue: Row) -> bool:
    return issue["status"] in CLOSED_STATUSES


def editable_issue(ctx: Ctx, key: str) -> Row:
    issue = tables.get(ctx, "issue", key)
    if issue["archived_at"] is not None:
        raise errors.conflict(f"{key} is archived and cannot change; unarchive_issue restores it")
    return issue


def check_project(ctx: Ctx, issue: Row) -> None:
    if issue["project"] is None:
        return
    project = tables.get(ctx, "project", issue["project"])
    if project["team"] != issue["team"]:
        raise errors.conflict(
            f"the project {project['slug']} belongs to {project['team']}; "
            f"pick a project of {issue['team']}"
        )
    if project["status"] == "completed" and not is_closed(issue):
        raise errors.conflict(
            f"the project {project['slug']} is completed and cannot hold an open issue; "
            "pick another project, or make it active again"
        )


def check_assignee(ctx: Ctx, issue: Row) -> None:
    if issue["assignee_id"] is None:
        return
    team, user_id = issue["team"], tables.get(ctx, "user", issue["assignee_id"])["id"]
    if not ctx.db.one("SELECT 1 FROM team_members WHERE team = ? AND user_id = ?", team, user_id):
        raise errors.conflict(
            f"{user_id} is not a member of {team}; assign the issue to a member, or to nobody"
        )


def require_no_open_issues(ctx: Ctx, advice: str, **columns: str) -> None:
    matches = " AND ".join(f"{column} = ?" for column in columns)
    count = tables.scalar(
        ctx, f"SELECT count(*) FROM issues WHERE closed_at IS NULL AND {matches}", *columns.values()
    )
    if count:
        raise errors.conflict(f"{advice} ({count} left)")
