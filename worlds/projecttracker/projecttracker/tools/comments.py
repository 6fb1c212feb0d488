"""The discussion on an issue."""

from projecttracker import actors, audit, errors, rules, tables
from projecttracker.fields import ActorId, Body, CommentId, Cursor, IssueKey, Limit
from projecttracker.paging import PAGE_SIZE, Page, page
from projecttracker.tables import Row
from projecttracker.world import world
from worldhost import Ctx


@world.tool(read_only=True)
def list_comments(ctx: Ctx, key: IssueKey, limit: Limit = PAGE_SIZE, cursor: Cursor = None) -> Page:
    """List an issue's comments, oldest first, a page at a time."""
    tables.get(ctx, "issue", key)
    return page(ctx, "SELECT * FROM comments", {"issue_key = ?": key}, limit, cursor)


@world.tool
def add_comment(ctx: Ctx, key: IssueKey, body: Body, actor_id: ActorId = None) -> Row:
    """Comment on an issue."""
    actor = actors.require_writer(ctx, actor_id)
    rules.editable_issue(ctx, key)
    next_serial = "SELECT coalesce(max(serial), 0) + 1 FROM comments WHERE issue_key = ?"
    comment = {
        "id": ctx.ids.uuid(),
        "issue_key": key,
        "serial": tables.scalar(ctx, next_serial, key),
        "author_id": actor["id"],
        "body": body,
        "created_at": ctx.clock.iso(),
        "edited_at": None,
    }
    audit.record(ctx, key, actor, "comment_added", new=comment["id"])
    return tables.insert(ctx, "comment", comment)


@world.tool
def edit_comment(ctx: Ctx, id: CommentId, body: Body, actor_id: ActorId = None) -> Row:
    """Replace the text of a comment. Only its author may."""
    actor = actors.require_writer(ctx, actor_id)
    comment = _own_comment(ctx, id, actor)
    if body == comment["body"]:
        return comment
    audit.record(ctx, comment["issue_key"], actor, "comment_edited", old=id, new=id)
    return tables.update(ctx, "comment", comment, {"body": body, "edited_at": ctx.clock.iso()})


@world.tool
def delete_comment(ctx: Ctx, id: CommentId, actor_id: ActorId = None) -> Row:
    """Delete a comment for good, and return it. Only its author may."""
    actor = actors.require_writer(ctx, actor_id)
    comment = _own_comment(ctx, id, actor)
    ctx.db.execute("DELETE FROM comments WHERE id = ?", id)
    audit.record(ctx, comment["issue_key"], actor, "comment_deleted", old=id)
    return comment


def _own_comment(ctx: Ctx, id: str, actor: Row) -> Row:
    comment = tables.get(ctx, "comment", id)
    rules.editable_issue(ctx, comment["issue_key"])
    if comment["author_id"] != actor["id"]:
        raise errors.forbidden(f"only its author, {comment['author_id']}, may change this comment")
    return comment
