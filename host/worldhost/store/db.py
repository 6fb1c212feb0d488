"""`Db`: how world code and graders run SQL."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from typing import Any, NamedTuple, NoReturn

import apsw

from worldhost.errors import WorldBug
from worldhost.store.failures import SQL_FAILURES
from worldhost.store.store import Store
from worldhost.store.vfs import sql_time

_REMEMBERED_QUERIES = 2000
_REMEMBERED_QUERY_LENGTH = 10_000

_total_changes = apsw.Connection.total_changes


class Exec(NamedTuple):
    """What `Db.execute` returns: how many rows it changed, and the last inserted rowid."""

    rowcount: int
    last_rowid: int


class Db(ABC):
    """A world's SQLite database, as `ctx.db` and `Instance.inspect()` give it.

    Parameters are positional: `db.one("SELECT * FROM t WHERE id = ?", 7)`. Every failure of SQLite
    is raised as a `DbError`.
    """

    __slots__ = ()

    @abstractmethod
    def one(self, sql: str, *params: Any) -> dict[str, Any] | None:
        """The first row as a dict by column name, or None if there is none."""

    @abstractmethod
    def rows(self, sql: str, *params: Any) -> list[dict[str, Any]]:
        """Every row, each a dict by column name."""

    @abstractmethod
    def execute(self, sql: str, *params: Any) -> Exec:
        """Run a statement for its effect, and say how many rows it changed."""

    @abstractmethod
    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> int:
        """Run a statement once for each row of parameters; returns how many rows changed."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """A `with` block whose writes are undone if it raises. Blocks can nest."""

    @property
    @abstractmethod
    def conn(self) -> apsw.Connection:
        """The raw connection, for what the methods do not cover. Do not keep it."""

    @property
    @abstractmethod
    def in_transaction(self) -> bool:
        """Whether a transaction is open: that of the call, or of a `transaction()` block."""


def column_names(cursor: apsw.Cursor) -> tuple[str, ...]:
    return tuple([column[0] for column in cursor.get_description()])


def named_rows(first: Any, cursor: apsw.Cursor) -> list[dict[str, Any]]:
    """`first` and the rest of `cursor` as dicts. Each of several statements has its own columns."""
    found, description, names = [], None, column_names(cursor)
    for row in chain((first,), cursor):
        current = cursor.get_description()
        if current is not description:
            description, names = current, column_names(cursor)
        found.append(dict(zip(names, row, strict=True)))
    return found


def _parameters(row: Sequence[Any]) -> Sequence[Any]:
    # These would unpack without an error: a dict into its keys, and a text into its letters.
    if type(row) is not tuple and isinstance(row, Mapping | str | bytes):
        raise WorldBug(
            f"executemany was given a {type(row).__name__} as a row; "
            "give each row as a tuple of values, in the order of the `?`s"
        )
    return row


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
        """The column names of `sql`. A query that only reads is remembered, to run faster."""
        names = column_names(cursor)
        queries = self.store.schema.queries
        if cursor.is_readonly and len(sql) < _REMEMBERED_QUERY_LENGTH and ";" not in sql:
            if len(queries) >= _REMEMBERED_QUERIES:
                queries.clear()
            queries[sql] = names
        return names

    def _fail(self, error: BaseException, cursor: apsw.Cursor | None) -> NoReturn:
        if cursor is not None:
            # The traceback keeps the cursor alive, and an open one blocks commits and checkpoints.
            cursor.close(True)
        if isinstance(error, SQL_FAILURES):
            raise self.store.explain(error) from error
        raise error

    def one(self, sql: str, *params: Any) -> dict[str, Any] | None:
        names, cursor = self.store.schema.queries.get(sql), None
        try:
            cursor = self._for_query(names is not None).execute(sql, params)
            row = next(cursor, None)
            if row is None:
                return None
            if names is None:
                names = self._learn(sql, cursor)
                if not cursor.is_readonly or ";" in sql:
                    cursor.fetchall()  # Let every write and every later statement finish.
            cursor.close(True)
            return dict(zip(names, row))  # noqa: B905  # `strict` is slow, and they always match
        except BaseException as error:
            self._fail(error, cursor)

    def rows(self, sql: str, *params: Any) -> list[dict[str, Any]]:
        names, cursor = self.store.schema.queries.get(sql), None
        try:
            cursor = self._for_query(names is not None).execute(sql, params)
            first = next(cursor, None)
            if first is None:
                return []
            if names is None:
                if ";" in sql:
                    return named_rows(first, cursor)
                names = self._learn(sql, cursor)
            return [dict(zip(names, row)) for row in (first, *cursor)]  # noqa: B905
        except BaseException as error:
            self._fail(error, cursor)

    def execute(self, sql: str, *params: Any) -> Exec:
        try:
            connection = self.store.for_writing()
            before = _total_changes(connection)
            connection.execute(sql, params).fetchall()
            # changes() still reports an earlier statement after one that wrote nothing.
            changed = connection.changes() if _total_changes(connection) != before else 0
            return Exec(changed, connection.last_insert_rowid())
        except SQL_FAILURES as error:
            raise self.store.explain(error) from error

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> int:
        with self.transaction():
            return sum(self.execute(sql, *_parameters(row)).rowcount for row in rows)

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
            # The garbage collector may close an abandoned block during a later call, whose
            # transaction must be left alone.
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
