"""Who is calling, and what they may see and do."""

from worldhost import Ctx, ToolError
from worldhost_teamchat.records import Row

DEFAULT_ACTOR = "assistant"


def me(ctx: Ctx) -> Row:
    return user_named(ctx, ctx.actor or DEFAULT_ACTOR)


def user_named(ctx: Ctx, name: str) -> Row:
    user = ctx.db.one("SELECT * FROM users WHERE name = ?", name)
    if user is None:
        raise ToolError("invalid_auth", f"nobody here has the username '{name}'")
    if user["deleted"]:
        raise ToolError("account_inactive", f"the account of {name} is deactivated")
    return user


def find_user(ctx: Ctx, user: str) -> Row:
    found = ctx.db.one("SELECT * FROM users WHERE id = ?", user)
    if found is None:
        raise ToolError("user_not_found", f"no user has the id '{user}'")
    return found


def find_channel(ctx: Ctx, channel: str) -> Row:
    """A channel that the caller can see. A hidden one gets the same error as a missing one."""
    sql = "SELECT channels.* FROM channels JOIN visible ON channel = id WHERE id = ? AND user = ?"
    found = ctx.db.one(sql, channel, me(ctx)["id"])
    if found is None:
        raise ToolError("channel_not_found", f"you can see no channel with the id '{channel}'")
    return found


def find_message(ctx: Ctx, channel: Row, ts: str, error: str = "message_not_found") -> Row:
    found = ctx.db.one("SELECT * FROM messages WHERE channel = ? AND ts = ?", channel["id"], ts)
    if found is None:
        raise ToolError(error, f"that channel has no message with the ts '{ts}'")
    return found


def members_of(ctx: Ctx, channel: Row) -> list[str]:
    rows = ctx.db.rows("SELECT user FROM members WHERE channel = ? ORDER BY user", channel["id"])
    return [row["user"] for row in rows]


def is_direct(channel: Row) -> bool:
    return channel["kind"] in ("im", "mpim")


def require_active(channel: Row) -> None:
    if channel["is_archived"]:
        raise ToolError("is_archived", f"#{channel['name']} is archived")


def require_member(ctx: Ctx, channel: Row, user: Row) -> None:
    """The channel must be in use, and `user` in it."""
    require_active(channel)
    if user["id"] not in members_of(ctx, channel):
        raise ToolError("not_in_channel", f"{user['name']} is not in #{channel['name']}")


def require_named(channel: Row) -> None:
    if is_direct(channel):
        raise ToolError("method_not_supported_for_channel_type", "that is a direct conversation")


def require_manager(ctx: Ctx, channel: Row, error: str = "restricted_action") -> None:
    require_named(channel)
    user = me(ctx)
    if user["role"] != "admin" and user["id"] != channel["creator"]:
        raise ToolError(error, f"only an admin or the creator of #{channel['name']} may do that")


def refuse_guest(ctx: Ctx) -> None:
    if me(ctx)["role"] == "guest":
        raise ToolError("user_is_restricted", "a guest may not do that")
