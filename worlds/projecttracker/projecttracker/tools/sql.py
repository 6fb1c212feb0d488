"""Read-only SQL, for questions that no other tool answers."""

from projecttracker.world import world
from worldhost.helpers import describe_schema, run_sql

TABLES = (
    "users",
    "teams",
    "team_members",
    "projects",
    "labels",
    "issues",
    "issue_labels",
    "comments",
    "issue_events",
)

world.tool(run_sql(tables=TABLES))
world.tool(describe_schema(tables=TABLES))
