"""Connections over every store of an instance at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import apsw

from worldhost.errors import DbError
from worldhost.names import quote, schema_name
from worldhost.store.db import Db, Exec, column_names, named_rows
from worldhost.store.failures import SQL_FAILURES, db_error
from worldhost.store.guard import refusal
from worldhost.store.randomness import seed_sql
from worldhost.store.store import Store
from worldhost.store.vfs import VFS_NAME, configure, sql_time


def connect_all(stores: Sequence[Store], stream: str) -> apsw.Connection:
    """A new connection on the root's store, with the others attached under their paths.

    It sees what was committed when it opened. `stream` names the source of its `random()`.
    """
    root, *added = stores
    connection = apsw.Connection(root.files.name, vfs=VFS_NAME)
    configure(connection)
    connection.wal_autocheckpoint(0)
    for store in added:
        name = quote(schema_name(store.path))
        connection.execute(
            f"ATTACH ? AS {name}; PRAGMA {name}.synchronous=OFF", (store.files.name,)
        )
    seed_sql(connection, root.ids._copy(), stream)
    root.schema.add_functions(connection)
    sql_time.clock = root.activity.clock
    return connection


def _only_reads(action: int, first: Any, second: Any, _db: Any, _trigger: Any) -> int:
    return apsw.SQLITE_DENY if refusal(action, first, second) else apsw.SQLITE_OK


class ReadOnlyDb(Db):
    """The `Db` of `Instance.inspect()`. It reopens its connection after each commit."""

    def __init__(
        self, stores: Sequence[Store], exclusive: Callable[[], AbstractContextManager[object]]
    ) -> None:
        self.stores = stores
        # Held around each statement, so that none reads a file while a call rewrites it.
        self.exclusive = exclusive
        self._connection: apsw.Connection | None = None
        self._version = -1

    def _current(self) -> apsw.Connection:
        version = sum(store.version for store in self.stores)
        if self._connection is None or version != self._version:
            self.close()
            connection = connect_all(self.stores, "inspect")
            connection.execute("PRAGMA query_only=ON")
            connection.set_authorizer(_only_reads)
            self._connection, self._version = connection, version
        sql_time.clock = self.stores[0].activity.clock
        return self._connection

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close(True)
            self._connection = None

    def _query(self, sql: str, params: Sequence[Any], *, first_only: bool) -> list[dict[str, Any]]:
        with self.exclusive():
            try:
                cursor = self._current().execute(sql, params)
                first = next(cursor, None)
                if first is None:
                    return []
                if not first_only:
                    return named_rows(first, cursor)
                found = dict(zip(column_names(cursor), first, strict=True))
                cursor.close(True)
                return [found]
            except (apsw.AuthError, apsw.ReadOnlyError) as error:
                raise DbError(f"inspect() is read-only ({error}); write through bulk()") from error
            except SQL_FAILURES as error:
                raise db_error(error) from error

    def one(self, sql: str, *params: Any) -> dict[str, Any] | None:
        return next(iter(self._query(sql, params, first_only=True)), None)

    def rows(self, sql: str, *params: Any) -> list[dict[str, Any]]:
        return self._query(sql, params, first_only=False)

    def execute(self, sql: str, *params: Any) -> Exec:
        self.rows(sql, *params)
        return Exec(0, 0)

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> int:
        return sum(self.execute(sql, *row).rowcount for row in rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """No call runs until the block ends, so its reads agree with each other."""
        with self.exclusive():
            yield

    @property
    def conn(self) -> apsw.Connection:
        with self.exclusive():
            return self._current()

    @property
    def in_transaction(self) -> bool:
        return False
