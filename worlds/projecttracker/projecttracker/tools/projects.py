"""Projects: groups of one team's issues."""

from projecttracker import actors, rules, tables
from projecttracker.fields import Description, ProjectSlug, ProjectStatus, Slug, TeamKey, Title
from projecttracker.tables import Row
from projecttracker.world import world
from worldhost import Ctx


@world.tool(read_only=True)
def list_projects(ctx: Ctx) -> list[Row]:
    """List the projects of every team."""
    return ctx.db.rows("SELECT * FROM projects ORDER BY team, slug")


@world.tool
def create_project(
    ctx: Ctx,
    slug: Slug,
    team: TeamKey,
    name: Title,
    description: Description = "",
    status: ProjectStatus = "active",
) -> Row:
    """Create a project for a team.

    Args:
        slug: The name that other tools know it by, such as "mobile-app".
    """
    actors.require_writer(ctx)
    tables.get(ctx, "team", team)
    row = {"slug": slug, "team": team, "name": name, "description": description, "status": status}
    return tables.insert(ctx, "project", row)


@world.tool
def update_project(
    ctx: Ctx,
    slug: ProjectSlug,
    name: Title | None = None,
    description: Description | None = None,
    status: ProjectStatus | None = None,
) -> Row:
    """Change the fields that you pass. A project with open issues cannot be completed."""
    actors.require_writer(ctx)
    project = tables.get(ctx, "project", slug)
    if status == "completed":
        advice = f"first close or move the open issues of {slug}"
        rules.require_no_open_issues(ctx, advice, project=slug)
    changes = tables.given(name=name, description=description, status=status)
    return tables.update(ctx, "project", project, changes)
