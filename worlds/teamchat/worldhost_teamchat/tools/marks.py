"""Reactions and pins."""

import re

from worldhost import Ctx, ToolError
from worldhost_teamchat.access import find_channel, find_message, me, require_member
from worldhost_teamchat.app import api, world
from worldhost_teamchat.records import Row, now
from worldhost_teamchat.shapes import show_message


def _marker(ctx: Ctx, channel: str, ts: str) -> str:
    """The caller's id, if they may mark that message."""
    found, user = find_channel(ctx, channel), me(ctx)
    find_message(ctx, found, ts)
    require_member(ctx, found, user)
    return str(user["id"])


@api.route("GET POST /reactions.add")
@world.tool
def reactions_add(ctx: Ctx, channel: str, timestamp: str, name: str) -> Row:
    """React to a message in a conversation that you are in.

    Args:
        timestamp: The message's `ts`.
        name: An emoji's name with no colons, such as `eyes`.
    """
    user = _marker(ctx, channel, timestamp)
    if not re.fullmatch(r"[a-z0-9_+'-]{1,100}(::skin-tone-[2-6])?", name):
        raise ToolError("invalid_name", "give an emoji's name with no colons, such as eyes")
    sql = "INSERT OR IGNORE INTO reactions VALUES (?, ?, ?)"
    if not ctx.db.execute(sql, timestamp, name, user).rowcount:
        raise ToolError("already_reacted", f"your :{name}: is on that message already")
    return {}


@api.route("GET POST /reactions.remove")
@world.tool
def reactions_remove(ctx: Ctx, channel: str, timestamp: str, name: str) -> Row:
    """Take back your reaction to the message whose `ts` is `timestamp`."""
    sql = "DELETE FROM reactions WHERE ts = ? AND name = ? AND user = ?"
    if not ctx.db.execute(sql, timestamp, name, _marker(ctx, channel, timestamp)).rowcount:
        raise ToolError("no_reaction", f"you have no :{name}: on that message")
    return {}


@api.route("GET POST /reactions.get")
@world.tool(read_only=True)
def reactions_get(ctx: Ctx, channel: str, timestamp: str) -> Row:
    """Show the message whose `ts` is `timestamp`, with its reactions and who gave them."""
    message = find_message(ctx, find_channel(ctx, channel), timestamp)
    return {"type": "message", "channel": channel, "message": show_message(ctx, message)}


@api.route("GET POST /pins.add")
@world.tool
def pins_add(ctx: Ctx, channel: str, timestamp: str) -> Row:
    """Pin the message whose `ts` is `timestamp`, in a conversation that you are in."""
    sql = "INSERT OR IGNORE INTO pins VALUES (?, ?, ?)"
    if not ctx.db.execute(sql, timestamp, _marker(ctx, channel, timestamp), now(ctx)).rowcount:
        raise ToolError("already_pinned", "that message is pinned already")
    return {}


@api.route("GET POST /pins.remove")
@world.tool
def pins_remove(ctx: Ctx, channel: str, timestamp: str) -> Row:
    """Unpin the message whose `ts` is `timestamp`, whoever pinned it."""
    _marker(ctx, channel, timestamp)
    if not ctx.db.execute("DELETE FROM pins WHERE ts = ?", timestamp).rowcount:
        raise ToolError("no_pin", "that message is not pinned")
    return {}


@api.route("GET POST /pins.list")
@world.tool(read_only=True)
def pins_list(ctx: Ctx, channel: str) -> Row:
    """List a conversation's pinned messages, the newest first."""
    find_channel(ctx, channel)
    sql = """
        SELECT messages.*, pins.user AS pinned_by, pins.created
        FROM pins CROSS JOIN messages USING (ts) WHERE channel = ? ORDER BY ts DESC
    """
    items = [
        {
            "type": "message",
            "channel": channel,
            "created": row["created"],
            "created_by": row["pinned_by"],
            "message": show_message(ctx, row),
        }
        for row in ctx.db.rows(sql, channel)
    ]
    return {"items": items}
