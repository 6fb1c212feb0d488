"""One node's database in one instance: its connection, transactions and hooks."""

from __future__ import annotations

import contextlib
import os
import weakref
from typing import Any

import apsw

from worldhost.errors import DbError, ToolError, WorldBug, WorldhostError
from worldhost.ids import Ids
from worldhost.store.activity import Activity
from worldhost.store.capture import ChangeSet, Rows, note_touch, write_records
from worldhost.store.connection import GuardedConnection, Registrations
from worldhost.store.failures import SQL_FAILURES, db_error
from worldhost.store.guard import refusal
from worldhost.store.schema import Schema, Table
from worldhost.store.spare import Loan, borrow
from worldhost.store.trouble import lacking
from worldhost.store.vfs import LOG_BYTES, Base, Files, Log, sql_time

_PAGE_BYTES = 4096
# SQLite does not authorize a cached statement again. This random comment keeps a tool's own
# "COMMIT" from matching the host's in the cache.
_OURS = f" /* {os.urandom(8).hex()} */"
_BEGIN, _COMMIT, _ROLLBACK = "BEGIN" + _OURS, "COMMIT" + _OURS, "ROLLBACK" + _OURS
_SAVEPOINT, _RELEASE = "SAVEPOINT s" + _OURS, "RELEASE s" + _OURS
_ROLLBACK_TO = f"ROLLBACK TO s; {_RELEASE}"

# Through this class, the host reaches the methods that `GuardedConnection` hides from world code.
_Raw = apsw.Connection


class Store:
    """One SQLite database of an instance. `path` is that of its node.

    Transactions nest as levels. `begin` only notes a level: its `BEGIN` or `SAVEPOINT` runs at the
    first statement that may write, so a call that only reads runs neither.
    """

    def __init__(
        self, path: str, schema: Schema, base: Base, log: Log, ids: Ids, activity: Activity
    ) -> None:
        self.path = path
        self.schema = schema
        self.files = Files(base, log)
        activity.files.append(weakref.ref(self.files))
        self.ids = ids
        self.activity = activity
        self.connection: GuardedConnection | None = None
        # One entry per open transaction level: the length of `_touches` when it began.
        self.levels: list[int] = []
        # Counts row writes, including those that were rolled back.
        self.touch_count = 0
        # Rises at each commit and checkpoint, so that a reader knows when to reconnect.
        self.version = 0
        self._tracked, self._unlogged = schema.tracked, schema.unlogged
        # For each change set, the rows that it touched, as they were beforehand.
        self._touches: list[tuple[ChangeSet, dict[Table, Rows]]] = []
        # How many of `levels` SQLite has been told about.
        self._levels_begun = 0
        # True while the host runs a statement of its own, which the authorizer lets through.
        self._by_host = False
        self._in_use = False
        self._log_pages = 0
        self._retry_at_pages = 0
        self._last_rowid = 0
        self._registrations: Registrations = {}
        self._keep_file_current = False
        self._loan: Loan | None = None
        self._may_pass_on = True

    def open(self) -> GuardedConnection:
        """Open the connection and install the host's hooks on it."""
        self._loan = borrow(self, self.files, self.schema)
        connection = self._loan.connection
        connection.restore_registrations(self._registrations)
        _Raw.preupdate_hook(connection, self._before_change)
        _Raw.set_commit_hook(connection, self._refuses_commit)
        # This hook also takes the place of SQLite's automatic checkpoints.
        _Raw.set_wal_hook(connection, self._after_commit)
        if self._last_rowid:
            connection.set_last_insert_rowid(self._last_rowid)
        self.connection = connection
        return connection

    def bar_reuse(self) -> None:
        """Keep the connection from serving another instance, since it may remember this one."""
        self._may_pass_on = False

    def for_writing(self) -> GuardedConnection:
        """The connection, once every open level has really begun in SQLite."""
        activity = self.activity
        activity.check()
        connection = self.connection or self.open()
        sql_time.clock = activity.clock
        if not self._in_use:
            activity.note_use(self)
            self._in_use = True
        if self._levels_begun and not connection.in_transaction:
            raise self._lost_transaction()
        while self._levels_begun < len(self.levels):
            self.run_as_host(_SAVEPOINT if self._levels_begun else _BEGIN)
            self._levels_begun += 1
        return connection

    def expose(self) -> apsw.Connection:
        """The connection for raw use: from now on its cursors and blobs close when a call ends."""
        self.bar_reuse()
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
        elif self.activity.changes is not None:
            handles = self.for_writing().handles
            assert handles is not None
            handles.add(cursor)
        return cursor

    def run_as_host(self, sql: str) -> None:
        """Run a statement that world code may not run, such as `COMMIT`."""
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
        """Turn off change capture and defer foreign keys, before a fixture's builder writes."""
        connection = self.connection or self.open()
        self.bar_reuse()
        _Raw.preupdate_hook(connection, None)
        _Raw.config(connection, apsw.SQLITE_DBCONFIG_ENABLE_FKEY, int(foreign_keys))
        self.for_writing()
        self.run_as_host("PRAGMA defer_foreign_keys=ON" + _OURS)

    def interrupt(self) -> None:
        """Stop the statement that is running, from any thread."""
        self.bar_reuse()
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
                # A Ctrl-C arrived after SQLite had committed. Keep the touched rows for the log.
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
        activity = self.activity
        activity.check()
        if activity.veto is None and lacking(error):
            return activity.fail_for_lack(error)
        return activity.veto or db_error(error)

    def _lost_transaction(self) -> WorldhostError:
        lost = DbError("SQLite rolled the transaction back after an error")
        return self.activity.veto or self.activity.fail_with(lost)

    def authorize(self, action: int, first: Any, second: Any) -> int:
        """SQLite's authorizer. A refusal fails the whole call, even if the tool catches it."""
        if self._by_host:
            return apsw.SQLITE_OK
        reason = refusal(action, first, second)
        if reason is None:
            return apsw.SQLITE_OK
        if self.activity.changes is not None:
            self.activity.fail_with(WorldBug(reason))
        return apsw.SQLITE_DENY

    def _before_change(self, update: Any) -> None:
        """SQLite's pre-update hook."""
        name = update.table_name
        table = self._tracked.get(name)
        # Skip the shadow tables of a virtual table: FTS5 writes to them late, even during a read.
        if table is None and name not in self._unlogged:
            if name.endswith("_config"):
                self.bar_reuse()  # FTS5 keeps its settings in the connection.
            return
        activity = self.activity
        changes = activity.changes
        if changes is None or not activity.logging:
            return
        self.touch_count += 1
        # After a veto nothing commits, so further rows would only take up memory.
        if table is None or activity.veto is not None:
            return
        if not self._in_use:
            activity.note_use(self)
            self._in_use = True
        touches = self._touches
        if not touches or touches[-1][0] is not changes:
            touches.append((changes, {}))
        try:
            note_touch(update, table, touches[-1][1], activity.space)
        except ToolError as error:
            activity.fail_with(error)
        except Exception as error:
            # The hook cannot stop the write, so it stops the commit.
            if lacking(error):
                activity.fail_for_lack(error)
            else:
                activity.fail_with(db_error(error))

    def _refuses_commit(self) -> bool:
        """SQLite's commit hook. True turns the commit into a rollback."""
        activity = self.activity
        if activity.changes is None or activity.veto or not activity.folder.ours:
            return True
        if self.levels and not self._by_host:
            return True
        if not activity.admit_commit():
            return True
        self.version += 1
        return False

    def _after_commit(self, _connection: Any, _name: str, pages: int) -> int:
        self._log_pages = pages
        if (progress := self.activity.progress) is not None:
            progress.finish_commit()
            self.activity.stop_where_recorded()
        return apsw.SQLITE_OK

    def finish(self) -> None:
        """After a call: log its rows, and checkpoint if the write-ahead log is too long.

        If this is interrupted, it can run again.
        """
        if self.levels:
            self.rollback_to(0)
        if (connection := self.connection) is not None:
            if connection.handles is not None:
                connection.end_raw_use()
            # A Ctrl-C just after a BEGIN or COMMIT can leave this count wrong.
            self._levels_begun = 0
            if connection.in_transaction:
                self._undo(_ROLLBACK)
            if self._touches:
                write_records(connection, self.path, self._touches, self.activity.space)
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
        if not self.files.base.writable or self.files.base.is_deleted:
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
        """An independent copy. It shares the base file and copies the write-ahead log."""
        base = self.files.base
        if self._keep_file_current or (base.writable and base.is_deleted):
            base = base.private_copy()
        elif base.writable:
            # Both go on from the file as it is, each with a log of its own.
            self.close()
            base.share()
        twin = Store(self.path, self.schema, base, self.files.log.copy(), ids, activity)
        twin.files.size_at_start = self.files.size_at_start
        twin._log_pages, twin._registrations = self._log_pages, self._registrations.copy()
        connection = self.connection
        twin._last_rowid = connection.last_insert_rowid() if connection else self._last_rowid
        return twin

    def close(self) -> None:
        """Close the connection. The next use opens another."""
        connection, self.connection, self._loan = self.connection, None, None
        if connection is not None:
            self._last_rowid = connection.last_insert_rowid()
            _Raw.close(connection, True)

    def destroy(self) -> None:
        """Give up the connection, and delete the files that no other store uses."""
        loan = self._loan
        if loan and self._may_pass_on and not (self._registrations or self.activity.host_error):
            self.connection = self._loan = None
            loan.end(self.files, self.schema, has_committed=self._log_pages > 0)
        else:
            self.close()
            self.files.log.discard()
        del self.files
