"""Creating, changing and archiving issues."""

from datetime import date
from typing import Literal

from projecttracker import actors, audit, errors, rules, tables
from projecttracker.fields import (
    ActorId,
    Description,
    IssueKey,
    LabelName,
    Priority,
    ProjectSlug,
    Status,
    TeamKey,
    Title,
    UserId,
)
from projecttracker.tables import Row
from projecttracker.tools.browse import get_issue
from projecttracker.tools.labels import add_label
from projecttracker.world import world
from worldhost import Ctx

DEFAULT_TEAM = "ENG"


@world.tool
def create_issue(
    ctx: Ctx,
    title: Title,
    description: Description = "",
    team: TeamKey | None = None,
    project: ProjectSlug | None = None,
    status: Status = "todo",
    priority: Priority = "medium",
    assignee_id: UserId | None = None,
    due_date: date | None = None,
    labels: tuple[LabelName, ...] = (),
    actor_id: ActorId = None,
) -> Row:
    """Create an issue, which takes its team's next key.

    Args:
        team: The key of the team that owns it. By default the project's team, or else ENG.
        assignee_id: The id of a member of that team.
    """
    actor = actors.require_writer(ctx, actor_id)
    if team is None:
        team = DEFAULT_TEAM if project is None else tables.get(ctx, "project", project)["team"]
    tables.get(ctx, "team", team)
    now = ctx.clock.iso()
    issue: Row = {
        "key": _next_key(ctx, team),
        "serial": tables.scalar(ctx, "SELECT coalesce(max(serial), 0) + 1 FROM issues"),
        "team": team,
        "project": project,
        "title": title,
        "description": description,
        "status": status,
        "priority": priority,
        "assignee_id": assignee_id,
        "creator_id": actor["id"],
        "due_date": due_date and due_date.isoformat(),
        "created_at": now,
        "updated_at": now,
        "closed_at": now if status in rules.CLOSED_STATUSES else None,
    }
    rules.check_project(ctx, issue)
    rules.check_assignee(ctx, issue)
    tables.insert(ctx, "issue", issue)
    audit.record(ctx, issue["key"], actor, "created")
    for label in sorted(set(labels)):
        add_label(ctx, issue["key"], label, actor_id)
    return get_issue(ctx, issue["key"])


@world.tool
def update_issue(
    ctx: Ctx,
    key: IssueKey,
    title: Title | None = None,
    description: Description | None = None,
    status: Status | None = None,
    priority: Priority | None = None,
    assignee_id: UserId | None = None,
    project: ProjectSlug | None = None,
    due_date: date | None = None,
    clear: tuple[Literal["assignee_id", "project", "due_date"], ...] = (),
    actor_id: ActorId = None,
) -> Row:
    """Change the fields that you pass. A field left out, or null, stays as it is.

    Args:
        status: "done" and "canceled" close the issue; any other reopens it.
        assignee_id: The id of a member of the issue's team.
        clear: Fields to empty. ["assignee_id"] unassigns the issue.
    """
    actor = actors.require_writer(ctx, actor_id)
    issue = rules.editable_issue(ctx, key)
    wanted = tables.given(
        title=title,
        description=description,
        status=status,
        priority=priority,
        assignee_id=assignee_id,
        project=project,
        due_date=due_date and due_date.isoformat(),
    )
    if both := sorted(wanted.keys() & clear):
        raise errors.invalid(f"{both[0]} is both set and cleared; do one or the other")
    wanted |= dict.fromkeys(clear)
    changes = {field: value for field, value in wanted.items() if value != issue[field]}
    if changes:
        _apply(ctx, issue, changes, actor)
    return get_issue(ctx, key)


@world.tool
def archive_issue(ctx: Ctx, key: IssueKey, actor_id: ActorId = None) -> Row:
    """Archive a closed issue: lists and searches leave it out, and it can no longer change."""
    return _set_archived(ctx, key, actor_id, archived=True)


@world.tool
def unarchive_issue(ctx: Ctx, key: IssueKey, actor_id: ActorId = None) -> Row:
    """Restore an archived issue. It stays closed."""
    return _set_archived(ctx, key, actor_id, archived=False)


def _next_key(ctx: Ctx, team: str) -> str:
    last = ctx.db.one("SELECT key FROM issues WHERE team = ? ORDER BY serial DESC LIMIT 1", team)
    number = int(last["key"].rpartition("-")[2]) if last else 0
    return f"{team}-{number + 1}"


def _apply(ctx: Ctx, issue: Row, changes: Row, actor: Row) -> None:
    after = issue | changes
    rules.check_project(ctx, after)
    # A closed issue keeps an assignee who has left the team, as a record of who did the work.
    if "assignee_id" in changes or not rules.is_closed(after):
        rules.check_assignee(ctx, after)
    stamps: Row = {"updated_at": ctx.clock.iso()}
    if rules.is_closed(after) != rules.is_closed(issue):
        stamps["closed_at"] = ctx.clock.iso() if rules.is_closed(after) else None
    tables.update(ctx, "issue", issue, changes | stamps)
    for field, value in changes.items():
        audit.record(ctx, issue["key"], actor, field, issue[field], value)


def _set_archived(ctx: Ctx, key: str, actor_id: str | None, *, archived: bool) -> Row:
    actor = actors.require_writer(ctx, actor_id)
    issue = tables.get(ctx, "issue", key)
    if archived and not rules.is_closed(issue):
        raise errors.conflict(f"{key} is open; only a done or canceled issue can be archived")
    if archived != (issue["archived_at"] is not None):
        now = ctx.clock.iso()
        changes = {"archived_at": now if archived else None, "updated_at": now}
        tables.update(ctx, "issue", issue, changes)
        audit.record(ctx, key, actor, "archived" if archived else "unarchived")
    return get_issue(ctx, key)
