"""Who is in a channel."""

from worldhost import Ctx, ToolError
from worldhost_http import paginate
from worldhost_teamchat.access import (
    find_channel,
    find_user,
    me,
    members_of,
    refuse_guest,
    require_active,
    require_manager,
    require_member,
    require_named,
)
from worldhost_teamchat.app import api, world
from worldhost_teamchat.records import Row, insert, page_size
from worldhost_teamchat.shapes import next_cursor, show_channel

_REMOVE = "DELETE FROM members WHERE channel = ? AND user = ?"


@api.route("GET POST /conversations.members")
@world.tool(read_only=True)
def conversations_members(
    ctx: Ctx, channel: str, limit: int = 100, cursor: str | None = None
) -> Row:
    """List the ids of a conversation's members."""
    find_channel(ctx, channel)
    sql = "SELECT user FROM members WHERE channel = ?"
    page = paginate(ctx.db, sql, channel, order="user", limit=page_size(limit), cursor=cursor)
    return {"members": [row["user"] for row in page.items], **next_cursor(page)}


@api.route("GET POST /conversations.join")
@world.tool
def conversations_join(ctx: Ctx, channel: str) -> Row:
    """Join a public channel. You can read one without joining, but not write in it."""
    found = find_channel(ctx, channel)
    require_named(found)
    require_active(found)
    added = ctx.db.execute("INSERT OR IGNORE INTO members VALUES (?, ?)", channel, me(ctx)["id"])
    warning = {} if added.rowcount else {"warning": "already_in_channel"}
    return {"channel": show_channel(ctx, found), **warning}


@api.route("GET POST /conversations.leave")
@world.tool
def conversations_leave(ctx: Ctx, channel: str) -> Row:
    """Leave a channel."""
    found, user = find_channel(ctx, channel), me(ctx)["id"]
    require_named(found)
    require_active(found)
    if found["is_general"]:
        raise ToolError("cant_leave_general", "everyone stays in the workspace's main channel")
    if found["kind"] == "private_channel" and members_of(ctx, found) == [user]:
        raise ToolError("last_member", "nobody could see it afterwards; archive it instead")
    return {} if ctx.db.execute(_REMOVE, channel, user).rowcount else {"not_in_channel": True}


@api.route("GET POST /conversations.invite", split={"users": ","})
@world.tool
def conversations_invite(ctx: Ctx, channel: str, users: list[str]) -> Row:
    """Add users, by id, to a channel that you are in. If one cannot be added, none is."""
    found, inviter = find_channel(ctx, channel), me(ctx)
    refuse_guest(ctx)
    require_named(found)
    require_member(ctx, found, inviter)
    if not users:
        raise ToolError("no_user", "say whom to add")
    for id in dict.fromkeys(users):
        user = find_user(ctx, id)
        if id == inviter["id"]:
            raise ToolError("cant_invite_self", "you are in the channel already")
        if user["deleted"]:
            raise ToolError("cant_invite", f"the account of {user['name']} is deactivated")
        if id in members_of(ctx, found):
            raise ToolError("already_in_channel", f"{user['name']} is in the channel already")
        insert(ctx, "members", channel=channel, user=id)
    return {"channel": show_channel(ctx, found)}


@api.route("GET POST /conversations.kick")
@world.tool
def conversations_kick(ctx: Ctx, channel: str, user: str) -> Row:
    """Remove someone from a channel. Only an admin or its creator may."""
    found = find_channel(ctx, channel)
    require_manager(ctx, found)
    if user == me(ctx)["id"]:
        raise ToolError("cant_kick_self", "leave the channel instead")
    if found["is_general"]:
        raise ToolError("cant_kick_from_general", "everyone stays in the workspace's main channel")
    require_member(ctx, found, find_user(ctx, user))
    ctx.db.execute(_REMOVE, channel, user)
    return {}
