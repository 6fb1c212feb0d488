"""One node's database in one instance: its connection and its files, from open to destroy."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any

import apsw

from worldhost.errors import ToolError
from worldhost.ids import Ids
from worldhost.store.activity import Activity
from worldhost.store.capture import note_touch, write_records
from worldhost.store.connection import GuardedConnection, Registrations
from worldhost.store.failures import db_error
from worldhost.store.levels import BEGIN, OURS, ROLLBACK, SAVEPOINT, TransactionLevels
from worldhost.store.schema import Schema
from worldhost.store.spare import Loan, borrow
from worldhost.store.trouble import lacking
from worldhost.store.vfs import LOG_BYTES, Base, Files, Log, sql_time

_PAGE_BYTES = 4096

# Through this class, the host reaches the methods that `GuardedConnection` hides from world code.
_Raw = apsw.Connection


class Store(TransactionLevels):
    """One SQLite database of an instance. `path` is that of its node."""

    def __init__(
        self, path: str, schema: Schema, base: Base, log: Log, ids: Ids, activity: Activity
    ) -> None:
        super().__init__(activity)
        self.path = path
        self.schema = schema
        self.files = Files(base, log)
        activity.files.append(weakref.ref(self.files))
        self.ids = ids
        # Counts row writes, including those that were rolled back.
        self.touch_count = 0
        self._tracked, self._unlogged = schema.tracked, schema.unlogged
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
            self.run_as_host(SAVEPOINT if self._levels_begun else BEGIN)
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

    def prepare_for_loading(self, foreign_keys: bool) -> None:
        """Turn off change capture and defer foreign keys, before a fixture's builder writes."""
        connection = self.connection or self.open()
        self.bar_reuse()
        _Raw.preupdate_hook(connection, None)
        _Raw.config(connection, apsw.SQLITE_DBCONFIG_ENABLE_FKEY, int(foreign_keys))
        self.for_writing()
        self.run_as_host("PRAGMA defer_foreign_keys=ON" + OURS)

    def interrupt(self) -> None:
        """Stop the statement that is running, from any thread."""
        self.bar_reuse()
        if (connection := self.connection) is not None:
            with contextlib.suppress(apsw.ConnectionClosedError):
                connection.interrupt()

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
                self._undo(ROLLBACK)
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
