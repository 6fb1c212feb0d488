"""`Db`: how world code and graders run SQL."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

import apsw

from worldhost.errors import WorldBug
from worldhost.store.store import SQL_FAILURES, Store
from worldhost.store.vfs import sql_time

_REMEMBERED_QUERIES = 2000
_REMEMBERED_QUERY_LENGTH = 10_000


class Exec(NamedTuple):
    rowcount: int
    last_rowid: int


class Db(ABC):
    """Parameters are positional `?`. Every failure of SQLite is a `DbError`."""

    __slots__ = ()

    @abstractmethod
    def one(self, sql: str, *params: Any) -> dict[str, Any] | None:
        """The first row, or None."""

    @abstractmethod
    def rows(self, sql: str, *params: Any) -> list[dict[str, Any]]:
        """Every row, each a dict by column name."""

    @abstractmethod
    def execute(self, sql: str, *params: Any) -> Exec:
        """Run a statement for its effect."""

    @abstractmethod
    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> int:
        """Run a statement once for each row of parameters; returns how many rows changed."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing. Inside another transaction it is a savepoint."""

    @property
    @abstractmethod
    def conn(self) -> apsw.Connection:
        """The raw connection, for what the methods do not cover. Do not keep it."""

    @property
    @abstractmethod
    def in_transaction(self) -> bool: ...


def column_names(cursor: apsw.Cursor) -> tuple[str, ...]:
    return tuple([column[0] for column in cursor.get_description()])


class StoreDb(Db):
    """The `Db` of a `ctx`."""

    __slots__ = ("store",)

    def __init__(self, store: Store) -> None:
        self.store = store

    def _for_query(self, known_to_only_read: bool) -> apsw.Connection:
        store = self.store
        if not known_to_only_read:
            return store.for_writing()
        # Nothing else writes to this store, so a read needs no transaction to be consistent.
        activity = store.activity
        activity.check()
        sql_time.clock = activity.clock
        return store.connection or store.open()

    def _learn(self, sql: str, cursor: apsw.Cursor) -> tuple[str, ...]:
        names = column_names(cursor)
        queries = self.store.schema.queries
        if cursor.is_readonly and len(sql) < _REMEMBERED_QUERY_LENGTH and ";" not in sql:
            if len(queries) >= _REMEMBERED_QUERIES:
                queries.clear()
            queries[sql] = names
        return names

    def one(self, sql: str, *params: Any) -> dict[str, Any] | None:
        names = self.store.schema.queries.get(sql)
        try:
            cursor = self._for_query(names is not None).execute(sql, params)
            row = next(cursor, None)
            if row is None:
                return None
            if names is None:
                names = self._learn(sql, cursor)
                if not cursor.is_readonly or ";" in sql:
                    cursor.fetchall()
            cursor.close(True)
            return dict(zip(names, row))  # noqa: B905  # `strict` is slow, and they always match
        except SQL_FAILURES as error:
            raise self.store.explain(error) from error

    def rows(self, sql: str, *params: Any) -> list[dict[str, Any]]:
        names = self.store.schema.queries.get(sql)
        try:
            cursor = self._for_query(names is not None).execute(sql, params)
            first = next(cursor, None)
            if first is None:
                return []
            names = names or self._learn(sql, cursor)
            return [dict(zip(names, row)) for row in (first, *cursor)]  # noqa: B905
        except SQL_FAILURES as error:
            raise self.store.explain(error) from error

    def execute(self, sql: str, *params: Any) -> Exec:
        try:
            connection = self.store.for_writing()
            before = connection.total_changes()
            connection.execute(sql, params).fetchall()
            # changes() still reports an earlier statement after one that wrote nothing.
            changed = connection.changes() if connection.total_changes() != before else 0
            return Exec(changed, connection.last_insert_rowid())
        except SQL_FAILURES as error:
            raise self.store.explain(error) from error

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> int:
        with self.transaction():
            return sum(self.execute(sql, *row).rowcount for row in rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        store = self.store
        activity = store.activity
        activity.check()
        serial, depth = activity.serial, len(store.levels)
        store.begin()
        try:
            store.for_writing()
            yield
        except BaseException:
            # A block that was never left is closed by the garbage collector, in some later call.
            if activity.serial == serial:
                store.rollback_to(depth)
            raise
        if activity.serial != serial or len(store.levels) != depth + 1:
            raise WorldBug("ctx.db.transaction() outlived its call; end it with its `with` block")
        store.commit()

    @property
    def conn(self) -> apsw.Connection:
        return self.store.expose()

    @property
    def in_transaction(self) -> bool:
        return bool(self.store.levels)
