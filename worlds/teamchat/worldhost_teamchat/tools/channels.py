"""Finding, making and managing conversations."""

import json
import re

from worldhost import Ctx, ToolError
from worldhost_http import paginate
from worldhost_teamchat.access import (
    find_channel,
    me,
    refuse_guest,
    require_active,
    require_manager,
    require_member,
)
from worldhost_teamchat.app import api, world
from worldhost_teamchat.posting import open_direct
from worldhost_teamchat.records import Row, insert, new_id, now, page_size
from worldhost_teamchat.shapes import next_cursor, show_channel

KINDS = ("public_channel", "private_channel", "im", "mpim")


@api.route("GET POST /conversations.list", split={"types": ","})
@world.tool(read_only=True)
def conversations_list(
    ctx: Ctx,
    types: list[str] | None = None,
    exclude_archived: bool = False,
    limit: int = 100,
    cursor: str | None = None,
) -> Row:
    """List the conversations that you can see, by name.

    Args:
        types: Any of public_channel (the default), private_channel, im (with one person) and
            mpim (with several).
        cursor: The `next_cursor` of the page before.
    """
    kinds = [kind.strip() for kind in types or ["public_channel"]]
    if not set(kinds) <= set(KINDS):
        raise ToolError("invalid_types", f"the types are {', '.join(KINDS)}")
    sql = """
        SELECT channels.* FROM channels JOIN visible ON channel = id
        WHERE user = ? AND kind IN (SELECT value FROM json_each(?)) AND NOT (? AND is_archived)
    """
    values = me(ctx)["id"], json.dumps(kinds), exclude_archived
    page = paginate(ctx.db, sql, *values, order="name", limit=page_size(limit), cursor=cursor)
    return {"channels": [show_channel(ctx, row) for row in page.items], **next_cursor(page)}


@api.route("GET POST /conversations.info")
@world.tool(read_only=True)
def conversations_info(ctx: Ctx, channel: str) -> Row:
    """Show the conversation that has this id."""
    return {"channel": show_channel(ctx, find_channel(ctx, channel))}


@api.route("GET POST /conversations.open", split={"users": ","})
@world.tool
def conversations_open(ctx: Ctx, users: list[str] | None = None, channel: str | None = None) -> Row:
    """Find or begin your direct conversation with up to 8 users, given by id."""
    if channel:
        return conversations_info(ctx, channel)
    if not users:
        raise ToolError("users_list_not_supplied", "say whom the conversation is with")
    if len(users) > 8:
        raise ToolError("too_many_users", "make a channel for more than 8 others")
    return {"channel": show_channel(ctx, open_direct(ctx, me(ctx), users))}


@api.route("GET POST /conversations.create")
@world.tool
def conversations_create(ctx: Ctx, name: str, is_private: bool = False) -> Row:
    """Make a channel, with you as its only member. Guests may not.

    Args:
        name: Up to 80 lower-case letters, digits, hyphens and underscores.
    """
    refuse_guest(ctx)
    _check_name(ctx, name)
    id, creator = new_id(ctx, "C"), me(ctx)["id"]
    kind = "private_channel" if is_private else "public_channel"
    insert(ctx, "channels", id=id, name=name, kind=kind, creator=creator, created=now(ctx))
    insert(ctx, "members", channel=id, user=creator)
    return conversations_info(ctx, id)


@api.route("GET POST /conversations.rename")
@world.tool
def conversations_rename(ctx: Ctx, channel: str, name: str) -> Row:
    """Rename a channel. Only an admin or its creator may."""
    found = find_channel(ctx, channel)
    require_manager(ctx, found, "not_authorized")
    require_active(found)
    if name != found["name"]:
        _check_name(ctx, name)
        ctx.db.execute("UPDATE channels SET name = ? WHERE id = ?", name, channel)
    return conversations_info(ctx, channel)


def _check_name(ctx: Ctx, name: str) -> None:
    if not name:
        raise ToolError("invalid_name_required", "a channel needs a name")
    if len(name) > 80:
        raise ToolError("invalid_name_maxlength", "a name holds up to 80 characters")
    if not re.fullmatch(r"[\w-]+", name) or name != name.lower():
        raise ToolError("invalid_name_specials", "use only lower-case letters, digits, - and _")
    if ctx.db.one("SELECT 1 FROM channels WHERE name = ?", name):
        raise ToolError("name_taken", f"there is a channel named {name} already")


@api.route("GET POST /conversations.setTopic")
@world.tool
def conversations_set_topic(ctx: Ctx, channel: str, topic: str) -> Row:
    """Set the line at the top of a channel that you are in."""
    return _describe(ctx, channel, "topic", topic)


@api.route("GET POST /conversations.setPurpose")
@world.tool
def conversations_set_purpose(ctx: Ctx, channel: str, purpose: str) -> Row:
    """Set the description of a channel that you are in."""
    return _describe(ctx, channel, "purpose", purpose)


def _describe(ctx: Ctx, channel: str, field: str, text: str) -> Row:
    found, user = find_channel(ctx, channel), me(ctx)
    refuse_guest(ctx)
    require_member(ctx, found, user)
    if found["is_read_only"]:
        require_manager(ctx, found)
    if len(text) > 250:
        raise ToolError("too_long", f"a {field} holds up to 250 characters")
    sql = f"UPDATE channels SET {field} = ?, {field}_by = ?, {field}_at = ? WHERE id = ?"
    ctx.db.execute(sql, text, user["id"], now(ctx), channel)
    return conversations_info(ctx, channel)


@api.route("GET POST /conversations.archive")
@world.tool
def conversations_archive(ctx: Ctx, channel: str) -> Row:
    """Close a channel to changes. It can still be read. Only an admin or its creator may."""
    found = find_channel(ctx, channel)
    require_manager(ctx, found)
    if found["is_general"]:
        raise ToolError("cant_archive_general", "the workspace's main channel stays open")
    if found["is_archived"]:
        raise ToolError("already_archived", f"#{found['name']} is archived already")
    ctx.db.execute("UPDATE channels SET is_archived = 1 WHERE id = ?", channel)
    return {}


@api.route("GET POST /conversations.unarchive")
@world.tool
def conversations_unarchive(ctx: Ctx, channel: str) -> Row:
    """Reopen an archived channel. Only an admin or its creator may."""
    found = find_channel(ctx, channel)
    require_manager(ctx, found)
    if not found["is_archived"]:
        raise ToolError("not_archived", f"#{found['name']} is not archived")
    ctx.db.execute("UPDATE channels SET is_archived = 0 WHERE id = ?", channel)
    return {}
