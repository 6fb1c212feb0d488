"""Runs untrusted SQL, within bounds on what it can reach and what it can cost.

Programs import these names from `worldhost.sandbox` and `worldhost.helpers`. To follow one
statement, read `query.py` and then `sandbox.py`, which applies the checks of the other modules.
"""

from worldhost_sql.functions import ALLOWED_FUNCTIONS
from worldhost_sql.program import MAX_VALUE_BYTES
from worldhost_sql.query import QueryResult, run_query
from worldhost_sql.tools import describe_schema, run_sql

# An error inside this package is reported at the line of the author who called it.
__worldhost_library__ = True

__all__ = [
    "ALLOWED_FUNCTIONS",
    "MAX_VALUE_BYTES",
    "QueryResult",
    "describe_schema",
    "run_query",
    "run_sql",
]
