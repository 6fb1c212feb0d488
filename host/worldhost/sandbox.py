"""The sandbox for agents' SQL, for plugins and tools that offer a SQL dialect of their own."""

from worldhost.store.sandbox.errors import QueryError
from worldhost.store.sandbox.functions import ALLOWED_FUNCTIONS
from worldhost.store.sandbox.program import MAX_VALUE_BYTES
from worldhost.store.sandbox.query import QueryResult, run_query

__all__ = ["ALLOWED_FUNCTIONS", "MAX_VALUE_BYTES", "QueryError", "QueryResult", "run_query"]
