"""`run_query`: one statement through the sandbox, on a call's `Db` or on `inspect()`."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from worldhost.errors import DbError, WorldBug
from worldhost.limits import Limits
from worldhost.store.db import Db, StoreDb
from worldhost.store.failures import SQL_FAILURES, db_error
from worldhost.store.records import json_value
from worldhost.store.sandbox.errors import QueryError
from worldhost.store.sandbox.session import Session
from worldhost.store.sandbox.tokens import Statement, statements
from worldhost.store.view import ReadOnlyDb

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=json_value).encode


@dataclass(slots=True)
class QueryResult:
    """`rows` hold SQLite's values as they are; `to_dict()` gives them as strict JSON."""

    columns: list[str]
    rows: list[list[Any]] = field(default_factory=list)
    truncated: bool = False
    # How many rows the statement itself inserted, updated or deleted.
    changed: int = 0

    @property
    def row_count(self) -> int:
        return len(self.rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            "columns": self.columns,
            "rows": [list(map(json_value, row)) for row in self.rows],
            "row_count": len(self.rows),
            "truncated": self.truncated,
        }


def _fill(result: QueryResult, rows: Iterator[Any], max_rows: int, max_bytes: int) -> None:
    for row in rows:
        if len(result.rows) < max_rows:
            text = _encode(row)
            max_bytes -= len(text) if text.isascii() else len(text.encode())
            if max_bytes >= 0:
                result.rows.append(list(row))
                continue
        result.truncated = True
        return


def check_text(sql: str, limits: Limits) -> None:
    """Refuse text that SQLite would cut short or cannot be given."""
    try:
        size = len(sql.encode())
    except UnicodeEncodeError:
        raise QueryError("sql", "the SQL holds a lone surrogate, which is not text") from None
    if "\0" in sql:
        raise QueryError("sql", "the SQL holds a NUL character; write char(0) instead")
    if size > limits.argument_bytes:
        raise QueryError("limit", f"the SQL may have at most {limits.argument_bytes:,} bytes")


def _only_statement(sql: str, limits: Limits) -> Statement:
    check_text(sql, limits)
    found = list(islice(statements(sql), 2))
    if not found:
        raise QueryError("sql", "the query is empty; send one SQL statement")
    if len(found) > 1:
        raise QueryError("refused", "only one statement is allowed; send each on its own")
    return found[0]


def _at_most(asked: int | None, limit: int) -> int:
    return limit if asked is None else min(asked, limit)


def run_query(
    db: Db,
    sql: str,
    params: Sequence[Any] = (),
    *,
    tables: Iterable[str] | None = None,
    read_only: bool = True,
    functions: Iterable[str] = (),
    max_rows: int | None = None,
    max_bytes: int | None = None,
) -> QueryResult:
    """Run one untrusted statement on `ctx.db` or `inst.inspect()`, or raise `QueryError`.

    `tables=None` allows every table that `db` sees. `functions` adds to `ALLOWED_FUNCTIONS`.
    `max_rows` and `max_bytes` can lower the instance's limits. A write is all or nothing.
    """
    if isinstance(tables, str) or isinstance(functions, str):
        raise WorldBug("tables and functions are lists of names; write ['name'], not 'name'")
    hold: contextlib.AbstractContextManager[object]
    if isinstance(db, StoreDb):
        stores, hold = [db.store], contextlib.nullcontext()
    elif isinstance(db, ReadOnlyDb) and read_only:
        stores, hold = list(db.stores), db.exclusive()
    else:
        raise WorldBug("the sandbox runs on ctx.db or, if read_only, on inst.inspect()")
    limits = stores[0].activity.limits
    statement = _only_statement(sql, limits)
    caps = _at_most(max_rows, limits.sql_rows), _at_most(max_bytes, limits.sql_bytes)
    with hold:
        try:
            connection = db.store.for_writing() if isinstance(db, StoreDb) else db.conn
            session = Session(
                connection, stores, tables=tables, read_only=read_only, functions=functions
            )
            checked = session.check(statement, tuple(params))
            result = QueryResult(list(checked.columns))
            if checked.only_reads:
                session.run(checked, lambda rows: _fill(result, rows, *caps))
                return result
            with _all_or_nothing(db), session.bounded_growth():
                session.run(checked, lambda rows: _fill(result, rows, *caps))
                result.changed = connection.changes()
            return result
        except SQL_FAILURES as error:
            raise (
                db.store.explain(error) if isinstance(db, StoreDb) else db_error(error)
            ) from error


@contextlib.contextmanager
def _all_or_nothing(db: Db) -> Iterator[None]:
    """A transaction whose failure to commit is put in words for the statement's author."""
    try:
        with db.transaction():
            yield
    except QueryError:
        raise
    except DbError as error:
        raise QueryError("sql", error.sqlite_message, error.sqlite_code) from error
