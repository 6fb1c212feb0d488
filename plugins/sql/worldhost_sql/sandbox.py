"""A connection under the sandbox's rules, and the checks that each statement passes in turn."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import apsw

from worldhost import QueryError
from worldhost.sqlite import SQL_FAILURES, RawAccess, fold, quote
from worldhost_sql.access import Access
from worldhost_sql.budget import Budget, watchdog
from worldhost_sql.catalog import read_catalog, scope_of
from worldhost_sql.compile import explain, plain_cursor, prepare
from worldhost_sql.errors import as_query_error, too_complex
from worldhost_sql.functions import (
    ALLOWED_FUNCTIONS,
    add_bounded_function,
    with_bounded_functions,
)
from worldhost_sql.preflight import may_explode, preflight
from worldhost_sql.program import MAX_VALUE_BYTES, check_searches, value_limit
from worldhost_sql.statement import Statement

MAX_GROWTH_BYTES = 64 * 1024 * 1024

_SQLITE_LIMITS = {
    apsw.SQLITE_LIMIT_LENGTH: MAX_VALUE_BYTES,
    apsw.SQLITE_LIMIT_COLUMN: 200,
    apsw.SQLITE_LIMIT_LIKE_PATTERN_LENGTH: 256,
    apsw.SQLITE_LIMIT_FUNCTION_ARG: 64,
    apsw.SQLITE_LIMIT_VDBE_OP: 250_000,
}
# A `ctx.db` connection hides members such as `limit` from world code. The class still has them.
_Unguarded = apsw.Connection


class Checked(NamedTuple):
    """A statement that has passed every check, with what is needed to run it."""

    sql: str
    params: Sequence[Any]
    columns: tuple[str, ...]
    only_reads: bool
    value_limit: int
    access: Access


class Sandbox:
    """Checks and runs statements on one connection. They all share one budget."""

    def __init__(
        self,
        raw: RawAccess,
        *,
        tables: Iterable[str] | None,
        read_only: bool,
        functions: Iterable[str] = (),
        seconds: float | None = None,
    ) -> None:
        self._raw = raw
        self._connection = connection = raw.connection
        self._read_only = read_only
        self._functions = ALLOWED_FUNCTIONS
        if functions:
            self._functions |= set(map(fold, functions))
        self._catalogs = {
            name: read_catalog(connection, name, schema) for name, schema in raw.schemas.items()
        }
        listed = None if tables is None else tuple(tables)
        self._scope = scope_of(tuple(self._catalogs.values()), listed)
        self._budget = Budget(raw, seconds)
        self._usual_authorizer = _Unguarded.authorizer.__get__(connection)  # type: ignore[union-attr]

    @contextlib.contextmanager
    def _confined(self, access: Access, longest: int) -> Iterator[None]:
        """Apply the authorizer, budget and limits in the block. `longest` caps a value's bytes."""
        connection, budget = self._connection, self._budget
        limits = _SQLITE_LIMITS | {apsw.SQLITE_LIMIT_LENGTH: longest}
        usual = {
            which: _Unguarded.limit(connection, which, value) for which, value in limits.items()
        }
        try:
            _Unguarded.set_authorizer(connection, access.authorize)
            _Unguarded.set_progress_handler(connection, budget.count_steps, budget.steps_per_count)
            self._raw.set_temporary_file_opener(budget.open_temporary_file)
            watchdog.watch(budget)
            yield
            budget.check()
        except (*SQL_FAILURES, MemoryError) as error:
            raise self._failure(error, access, longest) from error
        finally:
            watchdog.release(budget)
            self._raw.set_temporary_file_opener(None)
            _Unguarded.set_progress_handler(connection, None)
            _Unguarded.set_authorizer(connection, self._usual_authorizer)
            for which, value in usual.items():
                _Unguarded.limit(connection, which, value)

    def _failure(self, error: BaseException, access: Access, longest: int) -> Exception:
        """The real cause of `error`. SQLite reports a refusal or a spent budget only vaguely."""
        reason = self._raw.timeout() or self._budget.exceeded or access.refusal
        if reason is not None:
            return reason
        if failure := self._raw.host_failure(error, self._budget.most_temporary_bytes):
            return failure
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
        if isinstance(error, apsw.IOError | apsw.CantOpenError | OSError):
            return QueryError("limit", "the statement needs more disk than there is; write less")
        return as_query_error(error)

    def _preflight(self, sql: str) -> None:
        connection = self._connection
        listed: list[Any] = connection.execute("PRAGMA function_list").fetchall()
        added = {(name, kind, count) for name, builtin, kind, _, count, _ in listed if not builtin}
        databases = tuple((name, each.definitions) for name, each in self._catalogs.items())
        request = databases, tuple(sorted(added)), _SQLITE_LIMITS, sql
        try:
            complaint = preflight(request, self._budget.deadline - time.monotonic())
        except TimeoutError:
            self._budget.time_out()
            self._budget.check()
            raise
        except OSError as error:
            # The worker process could not be started.
            retry = QueryError("limit", "the statement cannot be checked now; try again")
            raise self._raw.host_failure(error) or retry from error
        if complaint is not None:
            # Do not retry it here: it might get past that error and then expand without a cap.
            raise QueryError("sql", complaint, apsw.SQLITE_ERROR)

    def check(self, statement: Statement, params: Sequence[Any] = ()) -> Checked:
        """Check the statement without running it. Raises `QueryError` if it may not run."""
        connection = self._connection
        access = Access(statement, self._scope, self._functions, self._read_only)
        bounded = with_bounded_functions(statement)
        if bounded is not None:
            add_bounded_function(connection)
        sql = bounded or statement.text
        if may_explode(statement):
            self._preflight(sql)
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
        timeout = self._raw.timeout()
        if timeout is not None:
            raise timeout
        confined = self._confined(checked.access, checked.value_limit)
        with confined, plain_cursor(self._connection) as cursor:
            take_rows(cursor.execute(checked.sql, checked.params, can_cache=False))
            if not checked.only_reads:
                for _ in cursor:
                    pass

    def _pragma(self, text: str) -> Any:
        _Unguarded.set_authorizer(self._connection, None)
        try:
            with plain_cursor(self._connection) as cursor:
                return cursor.execute(f"PRAGMA {text}", can_cache=False).get
        finally:
            _Unguarded.set_authorizer(self._connection, self._usual_authorizer)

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
