"""The people in the workspace."""

from worldhost import Ctx, ToolError
from worldhost_http import BASE_URL, paginate
from worldhost_teamchat.access import find_user, me
from worldhost_teamchat.app import api, world
from worldhost_teamchat.records import TEAM_ID, TEAM_NAME, Row, now, page_size
from worldhost_teamchat.shapes import next_cursor, show_user


@api.route("GET POST /auth.test")
@world.tool(read_only=True)
def auth_test(ctx: Ctx) -> Row:
    """Say who you are: your username and your id."""
    user, team = me(ctx), {"url": f"{BASE_URL}/", "team": TEAM_NAME, "team_id": TEAM_ID}
    return team | {"user": user["name"], "user_id": user["id"]}


@api.route("GET POST /users.list")
@world.tool(read_only=True)
def users_list(ctx: Ctx, limit: int = 100, cursor: str | None = None) -> Row:
    """List every account by username, with bots, guests and those that are deactivated."""
    sql = "SELECT * FROM users"
    page = paginate(ctx.db, sql, order="name", limit=page_size(limit), cursor=cursor)
    members = [show_user(user) for user in page.items]
    return {"members": members, "cache_ts": now(ctx), **next_cursor(page)}


@api.route("GET POST /users.info")
@world.tool(read_only=True)
def users_info(ctx: Ctx, user: str) -> Row:
    """Show the account that has this id."""
    return {"user": show_user(find_user(ctx, user))}


@api.route("GET POST /users.lookupByEmail")
@world.tool(read_only=True)
def users_lookup_by_email(ctx: Ctx, email: str) -> Row:
    """Show the active account that has this email address."""
    user = ctx.db.one("SELECT * FROM users WHERE email = ? AND NOT deleted", email)
    if user is None:
        raise ToolError("users_not_found", f"no active account has the address '{email}'")
    return {"user": show_user(user)}
