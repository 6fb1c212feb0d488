"""The error that the sandbox raises, which is written for whoever wrote the SQL."""

from __future__ import annotations

from typing import Literal

from worldhost.errors import DbError, printable

_MESSAGE_CHARACTERS = 2000


class QueryError(DbError):
    """`kind` is `sql` for SQLite's own complaint, `refused` or `limit` for the sandbox's."""

    def __init__(
        self, kind: Literal["sql", "refused", "limit"], message: str, sqlite_code: int | None = None
    ) -> None:
        message = printable(message, _MESSAGE_CHARACTERS)
        super().__init__(message, sqlite_code, message=message)
        self.kind = kind
        self.details = {"kind": kind}


def too_complex() -> QueryError:
    return QueryError("limit", "the statement is too complex; split it into simpler ones")


def too_slow(seconds: float) -> QueryError:
    return QueryError("limit", f"the query ran for more than {seconds:g} seconds; narrow it")
