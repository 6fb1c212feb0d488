"""Public: the sandbox for agents' SQL. The names come from the SQL plugin, which this imports."""

from worldhost.errors import QueryError
from worldhost_sql import ALLOWED_FUNCTIONS, MAX_VALUE_BYTES, QueryResult, run_query

__all__ = ["ALLOWED_FUNCTIONS", "MAX_VALUE_BYTES", "QueryError", "QueryResult", "run_query"]
