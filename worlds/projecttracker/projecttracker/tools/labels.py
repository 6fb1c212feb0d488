"""Labels, which every team shares."""

from projecttracker import actors, audit, rules, tables
from projecttracker.fields import ActorId, Description, IssueKey, LabelName, Slug
from projecttracker.tables import Row
from projecttracker.tools.browse import get_issue
from projecttracker.world import world
from worldhost import Ctx


@world.tool(read_only=True)
def list_labels(ctx: Ctx) -> list[Row]:
    """List the labels that issues can carry."""
    return ctx.db.rows("SELECT * FROM labels ORDER BY name")


@world.tool
def create_label(ctx: Ctx, name: Slug, description: Description = "") -> Row:
    """Create a label.

    Args:
        name: Lower-case words joined by hyphens, such as "needs-design".
    """
    actors.require_writer(ctx)
    return tables.insert(ctx, "label", {"name": name, "description": description})


@world.tool
def add_label(ctx: Ctx, key: IssueKey, label: LabelName, actor_id: ActorId = None) -> Row:
    """Put an existing label on an issue. If it is there already, nothing changes."""
    actor = _check(ctx, key, label, actor_id)
    if ctx.db.execute("INSERT OR IGNORE INTO issue_labels VALUES (?, ?)", key, label).rowcount:
        audit.record(ctx, key, actor, "label_added", new=label)
    return get_issue(ctx, key)


@world.tool
def remove_label(ctx: Ctx, key: IssueKey, label: LabelName, actor_id: ActorId = None) -> Row:
    """Take a label off an issue. If it is not there, nothing changes."""
    actor = _check(ctx, key, label, actor_id)
    delete = "DELETE FROM issue_labels WHERE issue_key = ? AND label = ?"
    if ctx.db.execute(delete, key, label).rowcount:
        audit.record(ctx, key, actor, "label_removed", old=label)
    return get_issue(ctx, key)


def _check(ctx: Ctx, key: str, label: str, actor_id: str | None) -> Row:
    actor = actors.require_writer(ctx, actor_id)
    rules.editable_issue(ctx, key)
    tables.get(ctx, "label", label)
    return actor
