"""Public: what a plugin needs to read SQL text, and to work with SQLite directly."""

from worldhost.names import quote, schema_name
from worldhost.sqltext import (
    Token,
    affinity,
    comments,
    fold,
    strict_type,
    tokens,
    unquote,
    without_internal_tables,
)
from worldhost.store.failures import SQL_FAILURES, db_error
from worldhost.store.raw import RawAccess, raw_access
from worldhost.store.records import json_value
from worldhost.store.zone import in_utc

__all__ = [
    "SQL_FAILURES",
    "RawAccess",
    "Token",
    "affinity",
    "comments",
    "db_error",
    "fold",
    "in_utc",
    "json_value",
    "quote",
    "raw_access",
    "schema_name",
    "strict_type",
    "tokens",
    "unquote",
    "without_internal_tables",
]
