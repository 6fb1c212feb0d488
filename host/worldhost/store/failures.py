"""apsw's exceptions, as the `DbError` that world code sees."""

from __future__ import annotations

import apsw

from worldhost.errors import DbError
from worldhost.store.trouble import lacking, report

SQL_FAILURES = (apsw.Error, OverflowError, UnicodeError, TypeError, ValueError, OSError)
"""What apsw raises when SQLite fails, or for a value that SQLite cannot take or give."""


def db_error(error: BaseException) -> DbError:
    """The `DbError` to raise in place of one of `SQL_FAILURES`.

    A lack of disk, memory or open files is logged, and gives a `HostError`.
    """
    if isinstance(error, UnicodeError):
        return DbError(f"text that is not valid UTF-8: {error}")
    if isinstance(error, OverflowError):
        return DbError("an integer does not fit in SQLite's 64 bits")
    if lacking(error):
        return report(error)
    return DbError(str(error), getattr(error, "extendedresult", None))
