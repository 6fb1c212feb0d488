"""The `setup_sql` reset option: row changes made before the startup hooks."""

from __future__ import annotations

from collections import deque

from worldhost import OptionError, QueryError, hookimpl, printable
from worldhost.sqlite import SQL_FAILURES, RawAccess
from worldhost_sql.errors import as_query_error
from worldhost_sql.query import check_text
from worldhost_sql.sandbox import Sandbox
from worldhost_sql.statement import statements


@hookimpl
def worldhost_setup_sql(raw: RawAccess, sql: str) -> bool:
    """Run the statements of `sql` in one transaction, or raise `OptionError`.

    The text may come over the wire, so it runs in the sandbox, with one budget for all of it.
    """
    connection = raw.connection
    place = ""
    try:
        check_text(sql, raw.limits)
        sandbox = Sandbox(raw, tables=None, read_only=False)
        connection.execute("BEGIN")
        with sandbox.bounded_growth():
            for number, statement in enumerate(statements(sql), 1):
                place = f" at statement {number} ({printable(statement.text, 60)})"
                sandbox.run(sandbox.check(statement), lambda rows: deque(rows, maxlen=0))
                place = ""
        connection.execute("COMMIT")
    except (QueryError, *SQL_FAILURES) as error:
        reason = error if isinstance(error, QueryError) else as_query_error(error)
        raise OptionError(f"setup_sql failed{place}: {reason.message}") from error
    return True
