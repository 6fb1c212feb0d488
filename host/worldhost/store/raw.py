"""A connection without the guards that world code has, for plugins that bring their own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import apsw

from worldhost.errors import CallTimeout, HostError, QueryError, WorldBug
from worldhost.limits import Limits
from worldhost.names import schema_name
from worldhost.store.db import Db, StoreDb
from worldhost.store.failures import SQL_FAILURES, db_error
from worldhost.store.store import Store
from worldhost.store.trouble import lacking
from worldhost.store.vfs import scratch
from worldhost.store.view import ReadOnlyDb, connect_all

# For a replayed statement that finished when it was recorded.
_AMPLE_SECONDS = 24 * 3600.0


class RawAccess:
    """An instance's SQLite connection, and what a plugin needs to police the SQL run on it.

    `raw_access` makes one. The connection of a `ctx.db` hides members such as `set_authorizer`
    from world code. Reach them through the class, as in
    `apsw.Connection.set_authorizer(raw.connection, check)`, and put back what you replace.
    """

    def __init__(
        self, connection: apsw.Connection, stores: Sequence[Store], *, read_only: bool = False
    ) -> None:
        self._main = stores[0]
        self.connection = connection
        """The connection. Do not keep it after the block that gave it to you."""
        self.read_only = read_only
        """Whether this is the connection of `inspect()`, on which nothing can be written."""
        self.limits: Limits = self._main.activity.limits
        """The instance's limits."""
        self.schemas: dict[str, object] = {"main": self._main.schema}
        """For each database on the connection, by its name in SQL, a key for its schema.

        Instances of one world share the key, so a `WeakKeyDictionary` can cache facts under it.
        """
        for store in stores[1:]:
            self.schemas[schema_name(store.path)] = store.schema

    def rows_written(self) -> int:
        """How many row writes the instance's calls have made in `main`. It only ever rises."""
        return self._main.touch_count

    def timeout(self) -> CallTimeout | None:
        """The error to raise if the running call has passed its deadline, and otherwise None."""
        activity = self._main.activity
        return CallTimeout(activity.committed) if activity.cancelled else None

    def host_failure(self, error: BaseException, temporary_bytes: int = 0) -> HostError | None:
        """The error to raise if `error` is the machine's trouble and not the statement's doing.

        `temporary_bytes` is the most that the statement had in temporary files.
        """
        if self.read_only and lacking(error) and self._main.activity.changes is None:
            failure = None if lacking(error) == "memory" else db_error(error)
            return failure if isinstance(failure, HostError) else None
        return self._main.activity.host_failure(error, temporary_bytes)

    @contextmanager
    def limited_statement(self) -> Iterator[float]:
        """Run a statement whose limits depend on the machine. The block gets its seconds.

        A `QueryError` of the kind `limit` is recorded with the turn. A replay then raises it again
        without running the block, and gives a statement that had finished all the time it needs.
        """
        activity = self._main.activity
        progress = activity.progress
        if progress is None:
            yield self.limits.sql_seconds
            return
        number, stopped = str(progress.queries), progress.stopped_queries or {}
        progress.queries += 1
        if progress.is_replayed and number in stopped:
            self._reseed_random(number)
            error = QueryError("limit", stopped[number])
            # Stopping a write can take the call's whole transaction with it.
            saved_nothing = progress.recorded_error and not progress.recorded_changes
            raise activity.fail_with(error) if saved_nothing else error
        has_finished_before = progress.is_replayed and (stopped or not progress.recorded_error)
        try:
            yield _AMPLE_SECONDS if has_finished_before else self.limits.sql_seconds
        except QueryError as error:
            if error.kind == "limit" and not progress.is_replayed:
                progress.stopped_queries = stopped | {number: error.message}
                self._reseed_random(number)
            raise

    def _reseed_random(self, statement: str) -> None:
        """A replay cannot know how often a stopped statement called `random()`."""
        ids, changes = self._main.ids, self._main.activity.changes
        ids.stream("sql").seed(f"{ids._key}\0stopped {changes and changes.i} {statement}")

    def breaks_foreign_key(self) -> bool:
        """Whether a deferred foreign key would fail the commit that ends the running tool.

        It is false inside an outer transaction, whose code may still repair the key.
        """
        return len(self._main.levels) == 1 and self._main.breaks_foreign_key()

    def set_temporary_file_opener(self, opener: Callable[[list[int]], apsw.VFSFile] | None) -> None:
        """Have `opener(flags)` open SQLite's temporary files on this thread, until set to None."""
        scratch.open = opener


@contextmanager
def raw_access(db: Db) -> Iterator[RawAccess]:
    """Use the connection behind `ctx.db` or `inst.inspect()` for the length of a block.

    Writes are logged and rolled back like any others. An apsw error that leaves the block becomes
    a `DbError`. Raises `WorldBug` for any other kind of `db`, or a `ctx` whose call has returned.
    """
    if isinstance(db, StoreDb):
        db.store.bar_reuse()
        try:
            yield RawAccess(db.store.for_writing(), [db.store])
        except SQL_FAILURES as error:
            raise db.store.explain(error) from error
    elif isinstance(db, ReadOnlyDb):
        with db.exclusive():
            try:
                yield RawAccess(db.conn, db.stores, read_only=True)
            except SQL_FAILURES as error:
                raise db_error(error) from error
    else:
        raise WorldBug(f"SQL runs on ctx.db or on inst.inspect(), not on a {type(db).__name__}")


@contextmanager
def setup_access(stores: Sequence[Store]) -> Iterator[RawAccess]:
    """One writable connection over all of `stores`, none of which may have opened its own yet."""
    connection = connect_all(stores, "setup_sql")
    try:
        yield RawAccess(connection, stores)
    finally:
        connection.close(True)
