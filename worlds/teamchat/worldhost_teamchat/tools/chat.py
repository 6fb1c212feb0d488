"""Writing messages, now or later."""

import json
from typing import Annotated

from pydantic import Field

from worldhost import Ctx, ToolError
from worldhost_http import paginate
from worldhost_teamchat.access import find_channel, find_message, find_user, me, require_active
from worldhost_teamchat.app import api, world
from worldhost_teamchat.posting import Layout, check_posting, content, destination, post
from worldhost_teamchat.records import BOT_ID, TEAM_ID, Row, as_ts, insert, new_id, now, page_size
from worldhost_teamchat.shapes import next_cursor, show_message

_MAX_DAYS_AHEAD = 120


# The published description lacks the error `restricted_action`. See the README.
@api.route("GET POST /chat.postMessage")  # worldhost: ignore[WH710]
@world.tool
def chat_post_message(
    ctx: Ctx,
    channel: str,
    text: str = "",
    thread_ts: str | None = None,
    reply_broadcast: bool = False,
    blocks: Layout = None,
    attachments: Layout = None,
) -> Row:
    """Post a message in a conversation that you are in.

    Args:
        channel: Its id or its name, or a user's id for a direct message.
        thread_ts: The message to reply to, in its thread.
        reply_broadcast: Show the reply in the channel too.
    """
    said = content(text, blocks, attachments)
    message = post(ctx, destination(ctx, channel), me(ctx), said, thread_ts, reply_broadcast)
    shown = show_message(ctx, message)
    return {"channel": message["channel"], "ts": message["ts"], "message": shown}


@api.route("GET POST /chat.update")
@world.tool
def chat_update(
    ctx: Ctx,
    channel: str,
    ts: str,
    text: str | None = None,
    blocks: Layout = None,
    attachments: Layout = None,
) -> Row:
    """Change a message of your own. New text with no blocks removes the old blocks."""
    found = find_channel(ctx, channel)
    old = find_message(ctx, found, ts)
    require_active(found)
    if old["user"] != me(ctx)["id"] or old["subtype"] == "tombstone":
        raise ToolError("cant_update_message", "you can change only your own messages")
    if text is None and blocks is None:
        blocks = json.loads(old["blocks"] or "[]")
    if attachments is None:
        attachments = json.loads(old["attachments"] or "[]")
    said = content(old["text"] if text is None else text, blocks, attachments)
    sql = "UPDATE messages SET text = ?, blocks = ?, attachments = ?, edited_at = ? WHERE ts = ?"
    ctx.db.execute(sql, said["text"], said["blocks"], said["attachments"], now(ctx), ts)
    shown = show_message(ctx, find_message(ctx, found, ts))
    return {"channel": channel, "ts": ts, "text": said["text"], "message": shown}


@api.route("GET POST /chat.delete")
@world.tool
def chat_delete(ctx: Ctx, channel: str, ts: str) -> Row:
    """Delete a message of your own, or anyone's if you are an admin. Its replies stay."""
    found, user = find_channel(ctx, channel), me(ctx)
    message = find_message(ctx, found, ts)
    require_active(found)
    if message["user"] != user["id"] and user["role"] != "admin":
        raise ToolError("cant_delete_message", "only an admin may delete another's message")
    if ctx.db.one("SELECT 1 FROM messages WHERE thread_ts = ?", ts):
        _leave_tombstone(ctx, ts)
    else:
        ctx.db.execute("DELETE FROM messages WHERE ts = ?", ts)
    return {"channel": channel, "ts": ts}


def _leave_tombstone(ctx: Ctx, ts: str) -> None:
    for table in ("reactions", "pins", "shares", "replies_due"):
        ctx.db.execute(f"DELETE FROM {table} WHERE ts = ?", ts)
    emptied = "subtype = 'tombstone', text = '(deleted)', blocks = NULL, attachments = NULL"
    ctx.db.execute(f"UPDATE messages SET {emptied} WHERE ts = ?", ts)


@api.route("GET POST /chat.scheduleMessage")
@world.tool
def chat_schedule_message(
    ctx: Ctx,
    channel: str,
    # Not strict, because clients also send it as text in JSON.
    post_at: Annotated[int, Field(strict=False)],
    text: str = "",
    thread_ts: str | None = None,
    reply_broadcast: bool = False,
    blocks: Layout = None,
    attachments: Layout = None,
) -> Row:
    """Have a message posted later. The other arguments are those of chat_post_message.

    Args:
        post_at: A Unix time in the next 120 days.
    """
    said, user = content(text, blocks, attachments), me(ctx)
    place = check_posting(ctx, destination(ctx, channel), user, thread_ts, reply_broadcast)
    if post_at <= now(ctx):
        raise ToolError("time_in_past", f"the time is now {now(ctx)}")
    if post_at > now(ctx) + _MAX_DAYS_AHEAD * 86400:
        raise ToolError("time_too_far", f"choose a time in the next {_MAX_DAYS_AHEAD} days")
    id = new_id(ctx, "Q")
    when = {"post_at": post_at, "created": now(ctx)}
    insert(
        ctx, "scheduled_messages", id=id, reply_broadcast=reply_broadcast, **place, **said, **when
    )
    sender = {"user": user["id"], "team": TEAM_ID, "bot_id": BOT_ID}
    return {
        "channel": place["channel"],
        "scheduled_message_id": id,
        "post_at": post_at,
        "message": {"type": "delayed_message", "text": text, **sender},
    }


@world.timer("SELECT *, post_at AS due FROM scheduled_messages")
def send_scheduled(ctx: Ctx, row: Row) -> None:
    """Post as the author, under the permissions that they have by now."""
    ctx.db.execute("DELETE FROM scheduled_messages WHERE id = ?", row["id"])
    [channel] = ctx.db.rows("SELECT * FROM channels WHERE id = ?", row["channel"])
    said = {column: row[column] for column in ("text", "blocks", "attachments")}
    post(ctx, channel, find_user(ctx, row["user"]), said, row["thread_ts"], row["reply_broadcast"])


@api.route("GET POST /chat.scheduledMessages.list")
@world.tool(read_only=True)
def chat_scheduled_messages_list(
    ctx: Ctx,
    channel: str | None = None,
    oldest: str | float | None = None,
    latest: str | float | None = None,
    limit: int = 100,
    cursor: str | None = None,
) -> Row:
    """List your own messages that are still to be posted, the soonest first."""
    if channel:
        find_channel(ctx, channel)
    start = max(float(as_ts(oldest or 0, "invalid_ts_oldest")), now(ctx))
    end = float(as_ts(latest or 0, "invalid_ts_latest")) or None
    sql = """
        SELECT id, channel AS channel_id, post_at, created AS date_created, text
        FROM scheduled_messages
        WHERE user = ? AND channel = ifnull(?, channel) AND post_at BETWEEN ? AND ifnull(?, post_at)
    """
    values, size = (me(ctx)["id"], channel or None, start, end), page_size(limit)
    page = paginate(ctx.db, sql, *values, order=["post_at", "id"], limit=size, cursor=cursor)
    return {"scheduled_messages": page.items, **next_cursor(page)}


@api.route("GET POST /chat.deleteScheduledMessage")
@world.tool
def chat_delete_scheduled_message(ctx: Ctx, channel: str, scheduled_message_id: str) -> Row:
    """Cancel a message of your own that is still to be posted."""
    sql = "DELETE FROM scheduled_messages WHERE id = ? AND channel = ? AND user = ?"
    if not ctx.db.execute(sql, scheduled_message_id, channel, me(ctx)["id"]).rowcount:
        raise ToolError("invalid_scheduled_message_id", "you have no such message waiting there")
    return {}
