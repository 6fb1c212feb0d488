"""The `setup_sql` reset option: row changes made before the startup hooks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import apsw

from worldhost.errors import OptionError
from worldhost.store.guard import refusal
from worldhost.store.store import SQL_FAILURES, Store
from worldhost.store.view import connect_all


def run_setup_sql(stores: Sequence[Store], sql: str) -> None:
    """Run `sql` over every store, before any of them has opened its own connection."""

    def authorize(action: int, first: Any, second: Any, *_: Any) -> int:
        return apsw.SQLITE_DENY if refusal(action, first, second) else apsw.SQLITE_OK

    connection = connect_all(stores, "setup_sql")
    try:
        connection.execute("BEGIN")
        connection.set_authorizer(authorize)
        connection.execute(sql, can_cache=False).fetchall()
        connection.set_authorizer(None)
        connection.execute("COMMIT")
    except SQL_FAILURES as error:
        raise OptionError(f"setup_sql failed: {error}. It may only change rows") from error
    finally:
        connection.close(True)
