"""Errors that several checks raise. Each is worded for whoever wrote the SQL."""

from __future__ import annotations

from worldhost import QueryError
from worldhost.sqlite import db_error


def too_complex() -> QueryError:
    return QueryError("limit", "the statement is too complex; split it into simpler ones")


def too_slow(seconds: float) -> QueryError:
    return QueryError("limit", f"the query ran for more than {seconds:g} seconds; narrow it")


def as_query_error(error: BaseException) -> QueryError:
    """An error that apsw raised, with SQLite's own message left visible."""
    failure = db_error(error)
    return QueryError("sql", failure.sqlite_message, failure.sqlite_code)
