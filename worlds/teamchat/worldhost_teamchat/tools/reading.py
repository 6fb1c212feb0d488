"""Reading a conversation or a thread."""

from typing import Annotated, TypeAlias

from pydantic import Field

from worldhost import Ctx
from worldhost_http import Page, paginate
from worldhost_teamchat.access import find_channel, find_message
from worldhost_teamchat.app import api, world
from worldhost_teamchat.records import Row, as_ts, page_size
from worldhost_teamchat.shapes import next_cursor, show_message

Bound: TypeAlias = Annotated[str | float | None, Field(description="A Unix time, or a `ts`.")]


# The published description has no place for the next page's cursor. See the README.
@api.route("GET POST /conversations.history")  # worldhost: ignore[WH710]
@world.tool(read_only=True)
def conversations_history(
    ctx: Ctx,
    channel: str,
    oldest: Bound = None,
    latest: Bound = None,
    inclusive: bool = False,
    limit: int = 100,
    cursor: str | None = None,
) -> Row:
    """Read a conversation, the newest message first. Replies in threads are left out.

    Args:
        inclusive: Also give a message at exactly `oldest` or `latest`.
        cursor: The `next_cursor` of the page before.
    """
    find_channel(ctx, channel)
    period, ends = _period(oldest, latest, inclusive)
    sql = f"""
        SELECT * FROM messages
        WHERE channel = ? AND (thread_ts IS NULL OR subtype = 'thread_broadcast') AND {period}
    """
    page = paginate(ctx.db, sql, channel, *ends, order="-ts", limit=page_size(limit), cursor=cursor)
    pins = ctx.db.rows(
        "SELECT ts FROM pins CROSS JOIN messages USING (ts) WHERE channel = ?", channel
    )
    actions = {"channel_actions_count": 0, "channel_actions_ts": None}
    return _show(ctx, page) | {"pin_count": len(pins), **actions}


# The published description allows no reactions or files in a thread. See the README.
@api.route("GET POST /conversations.replies")  # worldhost: ignore[WH710]
@world.tool(read_only=True)
def conversations_replies(
    ctx: Ctx,
    channel: str,
    ts: str,
    oldest: Bound = None,
    latest: Bound = None,
    inclusive: bool = False,
    limit: int = 100,
    cursor: str | None = None,
) -> Row:
    """Read a thread: the message that began it, and then the replies in order.

    Args:
        ts: Any message of the thread.
        inclusive: Also give a reply at exactly `oldest` or `latest`.
        cursor: The `next_cursor` of the page before.
    """
    message = find_message(ctx, find_channel(ctx, channel), ts, "thread_not_found")
    root = message["thread_ts"] or ts
    period, ends = _period(oldest, latest, inclusive)
    sql = f"SELECT * FROM messages WHERE ts = ? OR (thread_ts = ? AND {period})"
    size = page_size(limit)
    page = paginate(ctx.db, sql, root, root, *ends, order="ts", limit=size, cursor=cursor)
    return _show(ctx, page)


def _period(oldest: Bound, latest: Bound, inclusive: bool) -> tuple[str, list[str]]:
    """A condition on `ts`, and its parameters."""
    start = as_ts(oldest or 0, "invalid_ts_oldest")
    end = as_ts(latest or 0, "invalid_ts_latest")
    condition = "ts >= ? AND ts <= ?" if inclusive else "ts > ? AND ts < ?"
    # Clients send 0 for no end.
    return condition, [start, end if float(end) else "9999999999.999999"]


def _show(ctx: Ctx, page: Page) -> Row:
    messages = [show_message(ctx, message) for message in page.items]
    if page.next_cursor is None:
        return {"messages": messages, "has_more": False}
    return {"messages": messages, "has_more": True, **next_cursor(page)}
