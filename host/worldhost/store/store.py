"""One node's database in one instance: its connection, transactions and hooks."""

from __future__ import annotations

import contextlib
import os
import weakref
from typing import Any

import apsw

from worldhost.errors import DbError, WorldBug, WorldhostError
from worldhost.ids import Ids
from worldhost.store.capture import Rows, Step, note_touch, write_records
from worldhost.store.connection import GuardedConnection, Registrations
from worldhost.store.failures import SQL_FAILURES, db_error
from worldhost.store.guard import Activity, refusal
from worldhost.store.randomness import seed_sql
from worldhost.store.schema import Schema, Table
from worldhost.store.vfs import LOG_BYTES, VFS_NAME, Base, Files, Log, configure, sql_time

_PAGE_BYTES = 4096
# A cached statement skips the authorizer, so the host's must have a text that no tool sends.
_OURS = f" /* {os.urandom(8).hex()} */"
_BEGIN, _COMMIT, _ROLLBACK = "BEGIN" + _OURS, "COMMIT" + _OURS, "ROLLBACK" + _OURS
_SAVEPOINT, _RELEASE = "SAVEPOINT s" + _OURS, "RELEASE s" + _OURS
_ROLLBACK_TO = f"ROLLBACK TO s; {_RELEASE}"

_Raw = apsw.Connection


class Store:
    """The connection opens on first use, and `BEGIN` waits for the first write."""

    def __init__(
        self, path: str, schema: Schema, base: Base, log: Log, ids: Ids, activity: Activity
    ) -> None:
        self.path = path
        self.schema = schema
        self.files = Files(base, log)
        self.ids = ids
        self.activity = activity
        self.connection: GuardedConnection | None = None
        # One entry per open transaction level: how many steps had touched rows when it began.
        self.levels: list[int] = []
        self.touch_count = 0
        # Rises whenever another connection would see something else.
        self.version = 0
        self._tracked, self._unlogged = schema.tracked, schema.unlogged
        self._touches: list[tuple[Step, dict[Table, Rows]]] = []
        self._levels_begun = 0
        self._by_host = False
        self._in_use = False
        self._log_pages = 0
        self._retry_at_pages = 0
        self._last_rowid = 0
        self._registrations: Registrations = {}
        self._keep_file_current = False

    def open(self) -> GuardedConnection:
        connection = GuardedConnection(self.files.name, vfs=VFS_NAME)
        configure(connection)
        seed_sql(connection, self.ids, "sql")
        self.schema.add_functions(connection)
        connection.carry_on(self._registrations)
        _Raw.set_authorizer(connection, self.authorize)
        _Raw.preupdate_hook(connection, self._before_change)
        _Raw.set_commit_hook(connection, self._refuses_commit)
        # This hook also takes the place of SQLite's automatic checkpoints.
        _Raw.set_wal_hook(connection, self._after_commit)
        if self._last_rowid:
            connection.set_last_insert_rowid(self._last_rowid)
        self.connection = connection
        return connection

    def for_writing(self) -> GuardedConnection:
        """The connection, inside every transaction level that has been asked for."""
        activity = self.activity
        activity.check()
        connection = self.connection or self.open()
        sql_time.clock = activity.clock
        if not self._in_use:
            self._in_use = True
            activity.used.append(self)
        if self._levels_begun and not connection.in_transaction:
            raise self._lost_transaction()
        while self._levels_begun < len(self.levels):
            self.run_as_host(_SAVEPOINT if self._levels_begun else _BEGIN)
            self._levels_begun += 1
        return connection

    def expose(self) -> apsw.Connection:
        """The connection for raw use: from now on its cursors and blobs close when a call ends."""
        connection = self.for_writing()
        if connection.handles is None:
            connection.handles = weakref.WeakSet()
        connection.cursor_factory = self._new_cursor
        return connection

    def _new_cursor(self, connection: apsw.Connection) -> apsw.Cursor:
        cursor = apsw.Cursor(connection)
        if self._by_host:
            # The world's own tracer could abort a COMMIT or a ROLLBACK.
            cursor.exec_trace = lambda *_: True
        elif self.activity.step is not None:
            handles = self.for_writing().handles
            assert handles is not None
            handles.add(cursor)
        return cursor

    def run_as_host(self, sql: str) -> None:
        assert self.connection is not None
        self._by_host = True
        try:
            self.connection.execute(sql)
        finally:
            self._by_host = False

    def begin(self) -> None:
        """Open a transaction level: a savepoint if there is one already."""
        self.levels.append(len(self._touches))

    def check_transaction(self) -> None:
        """Raise if it is known already that a commit would fail."""
        if self.activity.veto is not None:
            raise self.activity.veto
        if self._levels_begun and not (self.connection and self.connection.in_transaction):
            raise self._lost_transaction()

    def prepare_for_loading(self, foreign_keys: bool) -> None:
        """Before the first write of an unlogged load, whose references are checked at its end."""
        connection = self.connection or self.open()
        _Raw.preupdate_hook(connection, None)
        _Raw.config(connection, apsw.SQLITE_DBCONFIG_ENABLE_FKEY, int(foreign_keys))
        self.for_writing()
        self.run_as_host("PRAGMA defer_foreign_keys=ON" + _OURS)

    def interrupt(self) -> None:
        """Stop the statement that is running, from any thread."""
        if (connection := self.connection) is not None:
            with contextlib.suppress(apsw.ConnectionClosedError):
                connection.interrupt()

    def commit(self) -> None:
        """End the innermost level. If that fails, the level is rolled back."""
        depth, version = len(self.levels), self.version
        try:
            if self._levels_begun or self.activity.veto is not None:
                self.check_transaction()
            if self._levels_begun == depth:
                if depth == 1 and self.connection and self.connection.handles:
                    self.connection.close_handles()
                self.run_as_host(_COMMIT if depth == 1 else _RELEASE)
                self._levels_begun -= 1
        except BaseException as error:
            if self.version != version and not isinstance(error, apsw.Error):
                # Python delivers a Ctrl-C once SQLite has committed, so the rows must be logged.
                self.levels[-1] = len(self._touches)
            self.rollback()
            if isinstance(error, SQL_FAILURES):
                raise self.explain(error) from error
            raise
        self.levels.pop()

    def rollback(self) -> None:
        """Undo the innermost level."""
        depth = len(self.levels)
        del self._touches[self.levels.pop() :]
        if self._levels_begun == depth:
            self._levels_begun -= 1
            if depth == 1 and self.connection and self.connection.handles:
                self.connection.close_handles()
            self._undo(_ROLLBACK if depth == 1 else _ROLLBACK_TO)

    def _undo(self, sql: str) -> None:
        while self.connection is not None and self.connection.in_transaction:
            # An interrupt that was meant for the tool can land on this statement.
            with contextlib.suppress(apsw.InterruptError):
                self.run_as_host(sql)
                return

    def rollback_to(self, depth: int) -> None:
        """Undo levels until `depth` of them are left."""
        while len(self.levels) > depth:
            self.rollback()

    def breaks_foreign_key(self) -> bool:
        """Whether a deferred foreign key would fail the commit."""
        connection = self.connection
        return bool(connection and connection.status(apsw.SQLITE_DBSTATUS_DEFERRED_FKS)[0])

    def explain(self, error: BaseException) -> WorldhostError:
        """The error to raise for one that apsw raised."""
        self.activity.check()
        return self.activity.veto or db_error(error)

    def _lost_transaction(self) -> WorldhostError:
        if self.activity.veto is None:
            self.activity.veto = DbError("SQLite rolled the transaction back after an error")
        return self.activity.veto

    def authorize(self, action: int, first: Any, second: Any, _db: Any, _trigger: Any) -> int:
        if action == apsw.SQLITE_READ or self._by_host:
            return apsw.SQLITE_OK
        reason = refusal(action, first, second)
        if reason is None:
            return apsw.SQLITE_OK
        if self.activity.step is not None:
            self.activity.veto = WorldBug(reason)
        return apsw.SQLITE_DENY

    def _before_change(self, update: Any) -> None:
        name = update.table_name
        table = self._tracked.get(name)
        # A virtual table's own tables do not count: FTS5 writes to them late, even during a read.
        if table is None and name not in self._unlogged:
            return
        activity = self.activity
        step = activity.step
        if step is None or not activity.logging:
            return
        self.touch_count += 1
        if table is None:
            return
        if not self._in_use:
            self._in_use = True
            activity.used.append(self)
        touches = self._touches
        if not touches or touches[-1][0] is not step:
            touches.append((step, {}))
        try:
            note_touch(update, table, touches[-1][1])
        except Exception as error:
            # The hook cannot stop the write, so it stops the commit.
            activity.veto = db_error(error)

    def _refuses_commit(self) -> bool:
        activity = self.activity
        if activity.step is None or activity.veto or not activity.folder.ours:
            return True
        if self.levels and not self._by_host:
            return True
        with activity.commit_lock:
            if activity.cancelled:
                return True
            activity.committed = True
        self.version += 1
        return False

    def _after_commit(self, _connection: Any, _name: str, pages: int) -> int:
        self._log_pages = pages
        return apsw.SQLITE_OK

    def finish(self) -> None:
        """End an activity: write its records, and keep the log bounded. Safe to run again."""
        if self.levels:
            self.rollback_to(0)
        if (connection := self.connection) is not None:
            if connection.handles is not None:
                connection.end_raw_use()
            # Ctrl-C can land between a statement and the count of it.
            self._levels_begun = 0
            if connection.in_transaction:
                self._undo(_ROLLBACK)
            if self._touches:
                write_records(connection, self.path, self._touches)
                self._touches = []
        self._in_use = False
        if self._log_pages > self._retry_at_pages:
            base = self.files.base
            bound = LOG_BYTES if base.writable else max(LOG_BYTES, base.size)
            if self._keep_file_current or self._log_pages * _PAGE_BYTES > bound:
                try:
                    self._checkpoint()
                except (apsw.Error, OSError):
                    # The log still holds everything, so a full disk only delays this.
                    self._retry_at_pages = self._log_pages + LOG_BYTES // _PAGE_BYTES

    def _checkpoint(self) -> None:
        if not self.files.base.writable:
            private = self.files.base.private_copy()
            self.close()
            self.files.base = private
        self.version += 1
        _Raw.wal_checkpoint(self.connection or self.open(), mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
        self._log_pages = self._retry_at_pages = 0

    def own_file(self) -> str:
        """The path of a private database file that holds every committed row from now on."""
        self._checkpoint()
        self._keep_file_current = True
        return self.files.base.path

    def fork(self, ids: Ids, activity: Activity) -> Store:
        base = self.files.base
        if self._keep_file_current:
            base = base.private_copy()
        elif base.writable:
            # Both go on from the file as it is, each with a log of its own.
            self.close()
            base.share()
        twin = Store(self.path, self.schema, base, self.files.log.copy(), ids, activity)
        twin._log_pages, twin._registrations = self._log_pages, self._registrations.copy()
        connection = self.connection
        twin._last_rowid = connection.last_insert_rowid() if connection else self._last_rowid
        return twin

    def close(self) -> None:
        """Close the connection. The next use opens another."""
        connection, self.connection = self.connection, None
        if connection is not None:
            self._last_rowid = connection.last_insert_rowid()
            _Raw.close(connection, True)

    def destroy(self) -> None:
        self.close()
        self.files.log.discard()
        del self.files
