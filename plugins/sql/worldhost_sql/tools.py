"""Ready-made tools that give an agent SQL over some of a world's tables."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from worldhost import Db, QueryError, Tool, WorldBug
from worldhost.sqlite import raw_access
from worldhost_sql.describe import describe_tables
from worldhost_sql.query import run_query


def _names(helper: str, parameter: str, given: Iterable[str]) -> tuple[str, ...]:
    if not isinstance(given, str) and isinstance(given, Iterable):
        names = tuple(given)
        if all(isinstance(name, str) for name in names):
            return tuple(dict.fromkeys(names))
    raise WorldBug(f"{helper}: {parameter} is {given!r:.80}; pass a list of names")


def _tables(helper: str, given: Iterable[str]) -> tuple[str, ...]:
    tables = _names(helper, "tables", given)
    if not tables:
        raise WorldBug(f"{helper}: tables is empty; list the tables that the agent may use")
    return tables


def run_sql(
    *,
    tables: Iterable[str],
    name: str = "run_sql",
    read_only: bool = True,
    max_rows: int | None = None,
    max_bytes: int | None = None,
    functions: Iterable[str] = (),
    description: str | None = None,
) -> Tool:
    """Make a tool that runs one SQL statement in the sandbox. Register it with `world.tool(...)`.

    The tool takes `query` and returns `{columns, rows, row_count, truncated}`. It can use only
    `tables`, and may change their rows only if `read_only` is false. `max_rows` and `max_bytes` can
    lower the host's limits on a result. `functions` allows SQL functions beyond
    `ALLOWED_FUNCTIONS`. `name` and `description` are what the agent sees.

    Raises `WorldBug` if `tables` is empty or not a list of names, or a cap is not above 0.
    """
    listed, extra = _tables("run_sql", tables), _names("run_sql", "functions", functions)
    for parameter, cap in ("max_rows", max_rows), ("max_bytes", max_bytes):
        if cap is not None and (type(cap) is not int or cap < 1):
            raise WorldBug(f"run_sql: {parameter} is {cap!r:.80}; pass an integer above 0, or None")

    def run_sql(ctx: Any, query: str) -> dict[str, Any]:
        result = run_query(
            ctx.db,
            query,
            tables=listed,
            read_only=read_only,
            functions=extra,
            max_rows=max_rows,
            max_bytes=max_bytes,
        )
        # A deferred key would otherwise fail at the commit, as a bare "database error".
        if result.changed and _breaks_foreign_key(ctx.db):
            raise QueryError("sql", "FOREIGN KEY constraint failed")
        return result.to_dict()

    if description is None:
        kinds = "read-only SELECT" if read_only else "SELECT, INSERT, UPDATE or DELETE"
        description = (
            f"Run one {kinds} statement, in SQLite's dialect, on the tables {', '.join(listed)}. "
            "Returns columns, rows, row_count and whether the rows were truncated."
        )
    return Tool.from_function(run_sql, name=name, description=description, read_only=read_only)


def _breaks_foreign_key(db: Db) -> bool:
    with raw_access(db) as raw:
        return raw.breaks_foreign_key()


def describe_schema(
    *, tables: Iterable[str], name: str = "describe_schema", description: str | None = None
) -> Tool:
    """Make a tool that lists the columns, primary keys and foreign keys of `tables`.

    Register it with `world.tool(...)`, usually beside `run_sql` on the same tables. `name` and
    `description` are what the agent sees. Raises `WorldBug` if `tables` is empty or not a list.
    """
    listed = _tables("describe_schema", tables)

    def describe_schema(ctx: Any) -> dict[str, Any]:
        """List the tables that SQL can query, with their columns, primary keys and foreign keys."""
        return {"tables": describe_tables(ctx.db, listed)}

    return Tool.from_function(describe_schema, name=name, description=description, read_only=True)
