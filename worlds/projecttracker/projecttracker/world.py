"""The world itself. Other modules register their tools and hooks on it."""

from projecttracker import errors
from worldhost import World, sql_files

world = World(
    name="projecttracker",
    version="1.0.0",
    description="An issue tracker with teams, projects, labels, comments and an audit trail.",
    schema=sql_files(__package__, "schema"),
    # The tools count these up, so they depend on what else an agent has created.
    numbered_columns=["issues.key", "issues.serial", "comments.serial"],
    mcp_server_instructions=(
        "ProjectTracker holds a company's issues, each with a key such as ENG-12. "
        "Lists come in pages: pass next_cursor back as cursor until it is null."
    ),
)

world.use(
    "error_handler",
    codes={
        "invalid_arguments": errors.INVALID_INPUT,
        "query_error": errors.INVALID_INPUT,
        "db_error": errors.DATABASE_ERROR,
        "internal": errors.INTERNAL,
    },
)
