"""Who is acting, and what their role allows."""

from projecttracker import errors, tables
from projecttracker.tables import Row
from projecttracker.world import world
from worldhost import Ctx, OptionError

DEFAULT_ACTOR = "admin"


def _require_user(ctx: Ctx, id: str, option: str) -> None:
    known = [user["id"] for user in ctx.db.rows("SELECT id FROM users ORDER BY id")]
    if id not in known:
        raise OptionError(f"{option} is {id!r:.80}; use one of {', '.join(known)}")


@world.check_actor
def is_a_user(ctx: Ctx, actor: str) -> None:
    _require_user(ctx, actor, "actor")


@world.instance_startup
def sign_in(ctx: Ctx, *, actor_id: str = DEFAULT_ACTOR) -> None:
    """`startup={"actor_id": "priya"}` chooses the agent's user, as `actor="priya"` does."""
    if actor_id == DEFAULT_ACTOR:
        return
    _require_user(ctx, actor_id, "startup actor_id")
    if ctx.actor not in (None, actor_id):
        raise OptionError(
            f"actor is {ctx.actor!r:.80}, but startup actor_id is {actor_id!r}; give only one"
        )
    ctx.state["actor_id"] = actor_id


def signed_in(ctx: Ctx) -> Row:
    if ctx.actor is None or ctx.actor == "world":
        return tables.get(ctx, "user", ctx.state.get("actor_id", DEFAULT_ACTOR))
    return tables.get(ctx, "user", ctx.actor)


def require_admin(ctx: Ctx, action: str) -> None:
    user = signed_in(ctx)
    if user["role"] != "admin":
        raise errors.forbidden(f"only an admin may {action}, and {user['id']} is a {user['role']}")


def require_writer(ctx: Ctx, actor_id: str | None = None) -> Row:
    """The user that a write is credited to."""
    actor = signed_in(ctx)
    if actor_id is not None and actor_id != actor["id"]:
        require_admin(ctx, "act on behalf of another user")
        actor = tables.get(ctx, "user", actor_id)
    if actor["role"] == "viewer":
        raise errors.forbidden(f"{actor['id']} is a viewer, and viewers cannot change anything")
    return actor
