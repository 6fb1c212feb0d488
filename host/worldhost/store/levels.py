"""`TransactionLevels`: the part of `Store` that begins, commits and rolls back."""

from __future__ import annotations

import contextlib
import os
from typing import Any

import apsw

from worldhost.errors import DbError, WorldBug, WorldhostError
from worldhost.store.activity import Activity
from worldhost.store.capture import ChangeSet, Rows
from worldhost.store.connection import GuardedConnection
from worldhost.store.failures import SQL_FAILURES, db_error
from worldhost.store.guard import refusal
from worldhost.store.schema import Table
from worldhost.store.trouble import lacking

# SQLite does not authorize a cached statement again. This random comment keeps a tool's own
# "COMMIT" from matching the host's in the cache.
OURS = f" /* {os.urandom(8).hex()} */"
BEGIN, _COMMIT, ROLLBACK = "BEGIN" + OURS, "COMMIT" + OURS, "ROLLBACK" + OURS
SAVEPOINT, _RELEASE = "SAVEPOINT s" + OURS, "RELEASE s" + OURS
_ROLLBACK_TO = f"ROLLBACK TO s; {_RELEASE}"


class TransactionLevels:
    """Transactions nest as levels, and only the host may begin or end one.

    `begin` only notes a level: its `BEGIN` or `SAVEPOINT` runs at the first statement that may
    write, so a call that only reads runs neither.
    """

    def __init__(self, activity: Activity) -> None:
        self.activity = activity
        self.connection: GuardedConnection | None = None
        # One entry per open transaction level: the length of `_touches` when it began.
        self.levels: list[int] = []
        # Rises at each commit and checkpoint, so that a reader knows when to reconnect.
        self.version = 0
        # For each change set, the rows that it touched, as they were beforehand.
        self._touches: list[tuple[ChangeSet, dict[Table, Rows]]] = []
        # How many of `levels` SQLite has been told about.
        self._levels_begun = 0
        # True while the host runs a statement of its own, which the authorizer lets through.
        self._by_host = False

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
            self._undo(ROLLBACK if depth == 1 else _ROLLBACK_TO)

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
