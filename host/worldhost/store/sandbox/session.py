"""A connection under the sandbox's rules, and the checks that each statement passes in turn."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import apsw

from worldhost.errors import CallTimeout
from worldhost.names import quote, schema_name
from worldhost.store.failures import SQL_FAILURES, db_error
from worldhost.store.sandbox.access import Access
from worldhost.store.sandbox.budget import Budget, watchdog
from worldhost.store.sandbox.catalog import read_catalog, scope_of
from worldhost.store.sandbox.compile import explain, plain_cursor, prepare
from worldhost.store.sandbox.errors import QueryError, too_complex
from worldhost.store.sandbox.functions import (
    ALLOWED_FUNCTIONS,
    add_bounded_function,
    with_bounded_functions,
)
from worldhost.store.sandbox.program import MAX_VALUE_BYTES, check_searches, value_limit
from worldhost.store.sandbox.rehearsal import may_explode, rehearse
from worldhost.store.sandbox.tokens import Statement, fold
from worldhost.store.store import Store
from worldhost.store.vfs import scratch

MAX_GROWTH_BYTES = 64 * 1024 * 1024

_SQLITE_LIMITS = {
    apsw.SQLITE_LIMIT_LENGTH: MAX_VALUE_BYTES,
    apsw.SQLITE_LIMIT_COLUMN: 200,
    apsw.SQLITE_LIMIT_LIKE_PATTERN_LENGTH: 256,
    apsw.SQLITE_LIMIT_FUNCTION_ARG: 64,
    apsw.SQLITE_LIMIT_VDBE_OP: 250_000,
}
# A store's connection hides these members from world code.
_Raw = apsw.Connection


class Checked(NamedTuple):
    """A statement that may run."""

    sql: str
    params: Sequence[Any]
    columns: tuple[str, ...]
    only_reads: bool
    value_limit: int
    access: Access


class Session:
    """Statements that share one budget. The first of `stores` is the connection's `main`."""

    def __init__(
        self,
        connection: apsw.Connection,
        stores: Sequence[Store],
        *,
        tables: Iterable[str] | None,
        read_only: bool,
        functions: Iterable[str] = (),
    ) -> None:
        self._connection = connection
        self._activity = stores[0].activity
        self._read_only = read_only
        self._functions = ALLOWED_FUNCTIONS
        if functions:
            self._functions |= set(map(fold, functions))
        names = ["main", *(schema_name(store.path) for store in stores[1:])]
        self._catalogs = {
            name: read_catalog(connection, name, store.schema)
            for name, store in zip(names, stores, strict=True)
        }
        listed = None if tables is None else tuple(tables)
        self._scope = scope_of(tuple(self._catalogs.values()), listed)
        self._budget = Budget(connection, self._activity, lambda: stores[0].touch_count)
        self._usual_authorizer = _Raw.authorizer.__get__(connection)  # type: ignore[union-attr]

    @contextlib.contextmanager
    def _confined(self, access: Access, longest: int) -> Iterator[None]:
        connection, budget = self._connection, self._budget
        limits = _SQLITE_LIMITS | {apsw.SQLITE_LIMIT_LENGTH: longest}
        usual = {which: _Raw.limit(connection, which, value) for which, value in limits.items()}
        try:
            _Raw.set_authorizer(connection, access.authorize)
            _Raw.set_progress_handler(connection, budget.count_steps, budget.steps_per_count)
            scratch.open = budget.open_temporary_file
            watchdog.watch(budget)
            yield
            budget.check()
        except (*SQL_FAILURES, MemoryError) as error:
            raise self._failure(error, access, longest) from error
        finally:
            watchdog.release(budget)
            scratch.open = None
            _Raw.set_progress_handler(connection, None)
            _Raw.set_authorizer(connection, self._usual_authorizer)
            for which, value in usual.items():
                _Raw.limit(connection, which, value)

    def _failure(self, error: BaseException, access: Access, longest: int) -> Exception:
        if self._activity.cancelled:
            return CallTimeout(self._activity.committed)
        if reason := self._budget.exceeded or access.refusal:
            return reason
        if isinstance(error, (MemoryError, apsw.NoMemError)):
            return too_complex()
        if isinstance(error, apsw.TooBigError):
            return QueryError(
                "limit", f"string or blob too big: here a value may have {longest:,} bytes"
            )
        if isinstance(error, apsw.FullError):
            return QueryError(
                "limit", f"{error}: a statement may add at most {MAX_GROWTH_BYTES >> 20} MiB"
            )
        return as_query_error(error)

    def _rehearse(self, sql: str) -> None:
        connection = self._connection
        listed: list[Any] = connection.execute("PRAGMA function_list").fetchall()
        added = {(name, kind, count) for name, builtin, kind, _, count, _ in listed if not builtin}
        databases = tuple((name, each.definitions) for name, each in self._catalogs.items())
        request = databases, tuple(sorted(added)), _SQLITE_LIMITS, sql
        try:
            complaint = rehearse(request, self._budget.deadline - time.monotonic())
        except TimeoutError:
            self._budget.time_out()
            self._budget.check()
            raise
        if complaint is not None:
            # What fails there might get further here, so it is not tried.
            raise QueryError("sql", complaint, apsw.SQLITE_ERROR)

    def check(self, statement: Statement, params: Sequence[Any] = ()) -> Checked:
        """Refuse the statement, or say how to run it. Nothing runs yet."""
        connection = self._connection
        access = Access(statement, self._scope, self._functions, self._read_only)
        bounded = with_bounded_functions(statement)
        if bounded is not None:
            add_bounded_function(connection)
        sql = bounded or statement.text
        if may_explode(statement):
            self._rehearse(sql)
        with self._confined(access, MAX_VALUE_BYTES):
            access.check_tables(lambda text: prepare(connection, text, params))
            # Column names and SQLite's complaints come from the statement as it was written.
            columns, only_reads = prepare(connection, statement.text, params)
            access.check_effect(only_reads)
            instructions = explain(connection, sql, params)
        check_searches(instructions, params)
        return Checked(sql, params, columns, only_reads, value_limit(instructions), access)

    def run(self, checked: Checked, take_rows: Callable[[Iterator[Any]], object]) -> None:
        """Run a statement. One that writes runs to its end, however many rows are taken."""
        if self._activity.cancelled:
            raise CallTimeout(self._activity.committed)
        confined = self._confined(checked.access, checked.value_limit)
        with confined, plain_cursor(self._connection) as cursor:
            take_rows(cursor.execute(checked.sql, checked.params, can_cache=False))
            if not checked.only_reads:
                for _ in cursor:
                    pass

    def _pragma(self, text: str) -> Any:
        _Raw.set_authorizer(self._connection, None)
        try:
            with plain_cursor(self._connection) as cursor:
                return cursor.execute(f"PRAGMA {text}", can_cache=False).get
        finally:
            _Raw.set_authorizer(self._connection, self._usual_authorizer)

    def _set_page_cap(self, database: str, pages: int) -> None:
        while True:
            # An interrupt that was meant for the statement must not leave the cap in place.
            with contextlib.suppress(apsw.InterruptError):
                self._pragma(f"{database}.max_page_count={pages}")
                return

    @contextlib.contextmanager
    def bounded_growth(self) -> Iterator[None]:
        """Within the block, no database grows by more than `MAX_GROWTH_BYTES`."""
        with contextlib.ExitStack() as undo:
            for name in map(quote, self._catalogs):
                pages, size, usual = (
                    self._pragma(f"{name}.{each}")
                    for each in ("page_count", "page_size", "max_page_count")
                )
                undo.callback(self._set_page_cap, name, usual)
                self._set_page_cap(name, min(usual, pages + MAX_GROWTH_BYTES // size))
            yield


def as_query_error(error: BaseException) -> QueryError:
    """SQLite's own complaint, for whoever wrote the statement."""
    failure = db_error(error)
    return QueryError("sql", failure.sqlite_message, failure.sqlite_code)
