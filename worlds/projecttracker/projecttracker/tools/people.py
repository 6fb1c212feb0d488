"""Users, teams, and who is in which team."""

from projecttracker import actors, errors, rules, tables
from projecttracker.fields import Email, NewTeamKey, Role, Slug, TeamKey, Title, UserId
from projecttracker.tables import Row
from projecttracker.world import world
from worldhost import Ctx


@world.tool(read_only=True)
def whoami(ctx: Ctx) -> Row:
    """Get the user that you are signed in as."""
    return actors.signed_in(ctx)


@world.tool(read_only=True)
def list_users(ctx: Ctx) -> list[Row]:
    """List everyone in the workspace, with their roles."""
    return ctx.db.rows("SELECT * FROM users ORDER BY id")


@world.tool
def create_user(ctx: Ctx, id: Slug, name: Title, email: Email, role: Role = "member") -> Row:
    """Add a user to the workspace. Only an admin may.

    Args:
        id: A short lower-case handle, such as "priya".
        role: A viewer only reads. A member works on issues, projects and labels. An admin also
            manages users and teams.
    """
    actors.require_admin(ctx, "add a user")
    if ctx.db.one("SELECT 1 FROM users WHERE email = ?", email):
        raise errors.conflict(f"a user has the address {email} already; list_users shows who")
    return tables.insert(ctx, "user", {"id": id, "name": name, "email": email, "role": role})


@world.tool(read_only=True)
def list_teams(ctx: Ctx) -> list[Row]:
    """List the teams, each with the ids of its members."""
    return [_with_members(ctx, team) for team in ctx.db.rows("SELECT * FROM teams ORDER BY key")]


@world.tool
def create_team(ctx: Ctx, key: NewTeamKey, name: Title) -> Row:
    """Create a team with no members. Only an admin may.

    Args:
        key: Two to six capital letters, which start the key of each of its issues.
    """
    actors.require_admin(ctx, "create a team")
    return _with_members(ctx, tables.insert(ctx, "team", {"key": key, "name": name}))


@world.tool
def add_team_member(ctx: Ctx, team: TeamKey, user_id: UserId) -> Row:
    """Add a user to a team, so that its issues can be assigned to them. Only an admin may."""
    actors.require_admin(ctx, "change a team's members")
    found = tables.get(ctx, "team", team)
    if tables.get(ctx, "user", user_id)["role"] == "viewer":
        raise errors.conflict(f"{user_id} is a viewer, and viewers cannot join a team")
    ctx.db.execute("INSERT OR IGNORE INTO team_members VALUES (?, ?)", team, user_id)
    return _with_members(ctx, found)


@world.tool
def remove_team_member(ctx: Ctx, team: TeamKey, user_id: UserId) -> Row:
    """Take a user out of a team, once none of its open issues is theirs. Only an admin may."""
    actors.require_admin(ctx, "change a team's members")
    found = tables.get(ctx, "team", team)
    tables.get(ctx, "user", user_id)
    advice = f"first reassign or close the open {team} issues of {user_id}"
    rules.require_no_open_issues(ctx, advice, team=team, assignee_id=user_id)
    ctx.db.execute("DELETE FROM team_members WHERE team = ? AND user_id = ?", team, user_id)
    return _with_members(ctx, found)


def _with_members(ctx: Ctx, team: Row) -> Row:
    rows = ctx.db.rows("SELECT user_id FROM team_members WHERE team = ? ORDER BY 1", team["key"])
    return team | {"members": [row["user_id"] for row in rows]}
