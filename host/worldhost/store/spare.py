"""Passing a connection on from a destroyed instance to the next one of the same fixture.

To open a connection, parse the schema and prepare the statements is a large part of a short
episode. A spare connection keeps that work, and nothing of the instance that it served.
"""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from typing import Protocol

import apsw

from worldhost.ids import Ids
from worldhost.names import quote
from worldhost.store.connection import GuardedConnection
from worldhost.store.randomness import seed_sql
from worldhost.store.schema import Schema
from worldhost.store.vfs import VFS_NAME, Files, Log, LogDiscarded, configure

_MOST_SPARES = 128
# FTS5 notices that its tables have changed under it. Other modules are not known to.
_OTHER_VIRTUAL_TABLES = (
    "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND rootpage = 0 "
    "AND sql NOT LIKE '%USING fts5%'"
)

_Raw = apsw.Connection


class _Borrower(Protocol):
    ids: Ids

    def authorize(self, action: int, first: str | None, second: str | None) -> int: ...


class _Callbacks:
    """A connection's authorizer and seed, which are those of the store that has it now.

    To register them again would make SQLite prepare every statement again.
    """

    store: _Borrower | None = None

    def authorize(self, action: int, first: str | None, second: str | None, *_: object) -> int:
        if action == apsw.SQLITE_READ or self.store is None:
            return apsw.SQLITE_OK
        return self.store.authorize(action, first, second)

    def stream(self, name: str) -> random.Random:
        assert self.store is not None
        return self.store.ids.stream(name)


class Loan:
    """A connection, and what is needed to pass it on. Get one from `borrow`."""

    def __init__(self, files: Files, schema: Schema) -> None:
        self.connection = connection = GuardedConnection(files.name, vfs=VFS_NAME)
        # A log that has rows already may have changed settings that a virtual table now remembers.
        self.is_reusable = files.log.is_unwritten and not files.base.writable
        self.callbacks = _Callbacks()
        self.functions = _functions_of(schema)
        # The connection knows its files by this name, and may have this empty log open.
        self.name, self.log = files.name, files.log
        configure(connection)
        seed_sql(connection, self.callbacks, "sql")
        connection.add_total_changes()
        schema.add_functions(connection)
        if files.base.allows_spares is None:
            files.base.allows_spares = not connection.execute(_OTHER_VIRTUAL_TABLES).fetchall()
        _Raw.set_authorizer(connection, self.callbacks.authorize)

    def end(self, files: Files, schema: Schema, has_committed: bool) -> None:
        """Keep the connection as a spare, or else close it. Discard the log of `files`."""
        spares, is_clean = files.base.spares, False
        try:
            if self.is_reusable and files.base.allows_spares and len(spares) < _MOST_SPARES:
                is_clean = self._forget_instance(files, schema, has_committed)
        except apsw.Error:
            pass
        finally:
            if is_clean:
                spares.append(self)
            else:
                _Raw.close(self.connection, True)
                files.log.discard()

    def _forget_instance(self, files: Files, schema: Schema, has_committed: bool) -> bool:
        """Make the connection see only the base again, and say whether that is certain."""
        connection, log = self.connection, files.log
        if connection.txn_state() != apsw.SQLITE_TXN_NONE or not schema.tracked:
            return False
        self.callbacks.store = None
        _Raw.preupdate_hook(connection, None)
        _Raw.set_commit_hook(connection, None)
        _Raw.set_wal_hook(connection, None)
        if connection.changes():
            # Only another write sets that count back to 0.
            connection.execute(f"DELETE FROM {quote(next(iter(schema.tracked)))} WHERE 0")
        connection.set_last_insert_rowid(0)
        connection.earlier_changes = _Raw.total_changes(connection)
        if not log.is_unwritten:
            if not (has_committed and self._let_go_of(log)):
                return False
            log = Log(files.base.folder)
        self.log = log
        connection.release_memory()
        return True

    def _let_go_of(self, log: Log) -> bool:
        """Make SQLite close `log`. Its next read then opens a log again, as a new connection does.

        SQLite closes a log only to leave WAL mode. The checkpoint that comes first fails at its
        first read, so the mode and the base stay as they are.
        """
        log.pass_on()
        try:
            self.connection.execute("PRAGMA journal_mode=DELETE", can_cache=False).fetchall()
        except LogDiscarded:
            return log.was_closed
        return False


def _functions_of(schema: Schema) -> tuple[dict[tuple[str, int], Callable[..., object]], object]:
    """All that decides which SQL functions `schema` gives a connection."""
    return schema.functions.copy(), (time.tzname, time.timezone)


def borrow(store: _Borrower, files: Files, schema: Schema) -> Loan:
    """A connection to `files` for `store`: a spare if nothing was written yet, else a new one."""
    loan = _take_spare(files, schema) if files.log.is_unwritten else None
    loan = loan or Loan(files, schema)
    loan.callbacks.store = store
    return loan


def _take_spare(files: Files, schema: Schema) -> Loan | None:
    try:
        loan: Loan = files.base.spares.pop()
    except IndexError:
        return None
    if loan.functions != _functions_of(schema):
        _Raw.close(loan.connection, True)
        return None
    files.take_over(loan.name, loan.log)
    return loan
