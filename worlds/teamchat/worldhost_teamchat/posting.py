"""Where a message goes and whether it may, for the methods and timers that post one."""

import json
from hashlib import sha256
from typing import Any, TypeAlias

from worldhost import Ctx, ToolError
from worldhost_teamchat.access import find_channel, find_message, find_user, me, require_member
from worldhost_teamchat.records import Row, insert, new_ts, now

Layout: TypeAlias = list[dict[str, Any]] | None

MAX_TEXT = 40_000


def content(text: str, blocks: Layout = None, attachments: Layout = None) -> Row:
    """The columns that hold what a message says."""
    if not (text.strip() or blocks or attachments):
        raise ToolError("no_text", "a message needs text, blocks or attachments")
    if len(text) > MAX_TEXT:
        raise ToolError("msg_too_long", f"a message holds up to {MAX_TEXT} characters")
    if not all(isinstance(block.get("type"), str) for block in blocks or ()):
        raise ToolError("invalid_blocks", "each block needs a type")
    numbered = [each | {"id": number} for number, each in enumerate(attachments or (), 1)]
    return {
        "text": text,
        "blocks": json.dumps(blocks) if blocks else None,
        "attachments": json.dumps(numbered) if numbered else None,
    }


def direct_id(users: list[str]) -> str:
    """The id of the conversation between exactly these users, whether or not it has begun."""
    digest = sha256(" ".join(sorted(set(users))).encode()).hexdigest().upper()
    return ("D0" if len(set(users)) <= 2 else "C0") + digest[:9]


def open_direct(ctx: Ctx, creator: Row, others: list[str]) -> Row:
    """The conversation of `creator` with `others`, which is made if there is none."""
    people = {user: find_user(ctx, user) for user in [creator["id"], *others]}
    id = direct_id(list(people))
    channel = ctx.db.one("SELECT * FROM channels WHERE id = ?", id)
    if channel is not None:
        return channel
    if any(user["deleted"] for user in people.values()):
        raise ToolError("user_disabled", "a deactivated account cannot be written to")
    kind = "im" if len(people) <= 2 else "mpim"
    # No channel's name can have an @, so these never clash with one.
    name = ", ".join(sorted(f"@{user['name']}" for user in people.values()))
    channel = insert(
        ctx, "channels", id=id, name=name, kind=kind, creator=creator["id"], created=now(ctx)
    )
    ctx.db.executemany("INSERT INTO members VALUES (?, ?)", [(id, user) for user in people])
    return channel


def destination(ctx: Ctx, channel: str) -> Row:
    """The conversation that is meant by its id, by its name, or by the id of a user."""
    if channel.startswith("U"):
        return open_direct(ctx, me(ctx), [channel])
    named = ctx.db.one("SELECT id FROM channels WHERE name = ?", channel.removeprefix("#"))
    try:
        return find_channel(ctx, named["id"] if named else channel)
    except ToolError as error:
        raise ToolError(error.code, f"you can see no channel '{channel}'") from None


def check_posting(
    ctx: Ctx, channel: Row, author: Row, thread_ts: str | None, broadcast: bool
) -> Row:
    """Refuse a message that `author` may not post. Returns the columns that say where it goes."""
    require_member(ctx, channel, author)
    root = None
    if thread_ts:
        parent = find_message(ctx, channel, thread_ts, "thread_not_found")
        root = parent["thread_ts"] or parent["ts"]
    if channel["is_read_only"] and author["role"] != "admin" and (broadcast or not root):
        raise ToolError("restricted_action", f"only admins may post in #{channel['name']}")
    return {"channel": channel["id"], "user": author["id"], "thread_ts": root}


def post(
    ctx: Ctx,
    channel: Row,
    author: Row,
    said: Row,
    thread_ts: str | None = None,
    broadcast: bool = False,
) -> Row:
    """Add a message, whose `content` is `said`, and have any colleague that it addresses reply."""
    place = check_posting(ctx, channel, author, thread_ts, broadcast)
    subtype = "thread_broadcast" if broadcast and thread_ts else None
    message = insert(ctx, "messages", ts=new_ts(ctx), subtype=subtype, **place, **said)
    ctx.db.execute(
        """
        INSERT INTO replies_due
        SELECT ?1, user, ?2 + seconds FROM responders JOIN members USING (user)
        WHERE channel = ?3 AND (?4 = 'im' OR instr(?5, '<@' || user || '>'))
            -- Two responders would answer each other for ever.
            AND ?6 NOT IN (SELECT user FROM responders)
        """,
        *(message["ts"], now(ctx), channel["id"], channel["kind"], said["text"], author["id"]),
    )
    return message
