"""`run_query`: one statement through the sandbox, on a call's `Db` or on `inspect()`."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from worldhost import Db, DbError, HostError, Limits, QueryError, WorldBug
from worldhost.sqlite import json_value, raw_access
from worldhost_sql.sandbox import Sandbox
from worldhost_sql.statement import Statement, statements

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=json_value).encode


@dataclass(slots=True)
class QueryResult:
    """What `run_query` returns.

    `columns` names the result's columns, and `rows` holds SQLite's values as they are. `truncated`
    says that rows were left out to keep within a limit. `changed` counts the rows that the
    statement itself inserted, updated or deleted.
    """

    columns: list[str]
    rows: list[list[Any]] = field(default_factory=list)
    truncated: bool = False
    changed: int = 0

    @property
    def row_count(self) -> int:
        """How many rows were returned, after any truncation."""
        return len(self.rows)

    def to_dict(self) -> dict[str, Any]:
        """`{columns, rows, row_count, truncated}` as strict JSON data, with blobs in base64."""
        return {
            "columns": self.columns,
            "rows": [list(map(json_value, row)) for row in self.rows],
            "row_count": len(self.rows),
            "truncated": self.truncated,
        }


def _fill(result: QueryResult, rows: Iterator[Any], max_rows: int, max_bytes: int) -> None:
    """Add rows to `result` until either cap is reached. Bytes are those of a row's JSON."""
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
    """Refuse SQL that is too long, is not valid text, or has a NUL, at which SQLite would stop."""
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

    `params` fill the statement's `?`s. `tables` lists the tables and views that it may use, and
    None allows every table that `db` sees. `functions` adds to `ALLOWED_FUNCTIONS`. `max_rows` and
    `max_bytes` can lower the instance's limits on the result.

    With `read_only=False` the statement may also insert, update or delete, all or nothing. That
    needs `ctx.db`; on `inspect()` it raises `WorldBug`.
    """
    if isinstance(tables, str) or isinstance(functions, str):
        raise WorldBug("tables and functions are lists of names; write ['name'], not 'name'")
    with raw_access(db) as raw, raw.limited_statement() as seconds:
        if raw.read_only and not read_only:
            raise WorldBug("the sandbox runs on ctx.db or, if read_only, on inst.inspect()")
        limits = raw.limits
        statement = _only_statement(sql, limits)
        caps = _at_most(max_rows, limits.sql_rows), _at_most(max_bytes, limits.sql_bytes)
        sandbox = Sandbox(
            raw, tables=tables, read_only=read_only, functions=functions, seconds=seconds
        )
        checked = sandbox.check(statement, tuple(params))
        result = QueryResult(list(checked.columns))
        if checked.only_reads:
            sandbox.run(checked, lambda rows: _fill(result, rows, *caps))
            return result
        with _all_or_nothing(db), sandbox.bounded_growth():
            sandbox.run(checked, lambda rows: _fill(result, rows, *caps))
            result.changed = raw.connection.changes()
        return result


@contextlib.contextmanager
def _all_or_nothing(db: Db) -> Iterator[None]:
    """A transaction that, if it cannot commit, shows SQLite's reason to whoever wrote the SQL."""
    try:
        with db.transaction():
            yield
    except (QueryError, HostError):
        raise
    except DbError as error:
        raise QueryError("sql", error.sqlite_message, error.sqlite_code) from error
