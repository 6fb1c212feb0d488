"""The `setup_sql` reset option: row changes made before the startup hooks."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from worldhost.errors import OptionError, printable
from worldhost.store.failures import SQL_FAILURES
from worldhost.store.sandbox.errors import QueryError
from worldhost.store.sandbox.query import check_text
from worldhost.store.sandbox.session import Session, as_query_error
from worldhost.store.sandbox.tokens import statements
from worldhost.store.store import Store
from worldhost.store.view import connect_all


def run_setup_sql(stores: Sequence[Store], sql: str) -> None:
    """Run `sql` over every store, before any of them has opened its own connection.

    It may come over the wire, so it runs in the sandbox, with one budget for all its statements.
    """
    connection = connect_all(stores, "setup_sql")
    place = ""
    try:
        check_text(sql, stores[0].activity.limits)
        session = Session(connection, stores, tables=None, read_only=False)
        connection.execute("BEGIN")
        with session.bounded_growth():
            for number, statement in enumerate(statements(sql), 1):
                place = f" at statement {number} ({printable(statement.text, 60)})"
                session.run(session.check(statement), lambda rows: deque(rows, maxlen=0))
                place = ""
        connection.execute("COMMIT")
    except (QueryError, *SQL_FAILURES) as error:
        reason = error if isinstance(error, QueryError) else as_query_error(error)
        raise OptionError(f"setup_sql failed{place}: {reason.message}") from error
    finally:
        connection.close(True)
