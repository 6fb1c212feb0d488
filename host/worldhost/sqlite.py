"""Public: what a plugin needs to read SQL text, and to work with SQLite directly."""

from worldhost.names import quote, schema_name
from worldhost.sqltext import Token, comments, fold, tokens, unquote
from worldhost.store.failures import SQL_FAILURES, db_error
from worldhost.store.raw import RawAccess, raw_access
from worldhost.store.records import json_value

__all__ = [
    "SQL_FAILURES",
    "RawAccess",
    "Token",
    "comments",
    "db_error",
    "fold",
    "json_value",
    "quote",
    "raw_access",
    "schema_name",
    "tokens",
    "unquote",
]
