"""`Reenactment`: an episode's rows at some moment, in which a call or a firing can run again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import apsw

from worldhost.instance.calllog import CallRecord
from worldhost.instance.delivery import Delivery
from worldhost.instance.firing import Firing, own_ids, run_advance_hooks, run_firing
from worldhost.instance.supervised import SupervisedCall
from worldhost.names import quote
from worldhost.store.ledger import RowId, row_id
from worldhost.store.records import LogRecord, Row
from worldhost.world.timer import Timer

if TYPE_CHECKING:
    from worldhost.instance.instance import Instance

_SWITCHES = (apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, apsw.SQLITE_DBCONFIG_ENABLE_FKEY)


class Reenactment:
    """A new instance into which the rows of a log are copied, so no earlier call has to run.

    Nothing fires by itself in it. Its untracked tables and `ctx.state` stay as they started.
    """

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self._engine = instance._engine
        self._stores = {store.path: store for store in self._engine.stores}
        # Each row that the log has written so far, as it is now.
        self.rows: dict[RowId, Row | None] = {}
        self._unwritten: dict[RowId, Row | None] = {}

    def apply(self, records: Iterable[LogRecord]) -> None:
        """Go on to the moment after these writes."""
        for record in records:
            self.rows[row_id(record)] = self._unwritten[row_id(record)] = record._new

    @contextmanager
    def with_rows(self, rows: Mapping[RowId, Row | None]) -> Iterator[None]:
        """Have these rows, each one that the log has written, in place of the real ones."""
        self._unwritten.update(rows)
        try:
            yield
        finally:
            self._unwritten.update((row, self.rows[row]) for row in rows)

    def due_rows(self, index: int, timer: Timer) -> list[dict[str, Any]]:
        """What a timer's query gives."""
        self._write()
        with self._engine.block(commit=False):
            return self._engine.contexts[index].db.rows(timer.sql)

    def run(self, again: CallRecord | Firing, row: dict[str, Any] | None = None) -> list[LogRecord]:
        """What a call or a firing would write now, perhaps given another `row`. It is undone."""
        self._write()
        engine, logged = self._engine, len(self._engine.change_sets)
        engine.schedule = None
        try:
            if isinstance(again, CallRecord):
                call = SupervisedCall()
                call.reading, call.skips_wait = again.reading, True
                delivery = Delivery(again.actor, None, 0)
                # The usual streams start over here, so they would repeat the ids of copied rows.
                with own_ids(engine, "reenacted call"):
                    engine.call(again.tool, again.arguments, True, call, delivery)
            else:
                self._fire(again, again.given if row is None else row)
        except (Exception, SystemExit):
            # With other rows it may fail, and then it simply writes nothing.
            pass
        records = [record for changes in engine.change_sets[logged:] for record in changes.records]
        self._unwritten.update((row_id(record), record._old) for record in reversed(records))
        return records

    def _fire(self, firing: Firing, row: dict[str, Any]) -> None:
        engine = self._engine
        if firing.kind == "timer":
            index, timer = firing._source
            work = partial(timer.fn, engine.contexts[index], dict(row))
        else:
            work = partial(run_advance_hooks, engine, row["since"], firing.reading)
        with own_ids(engine, firing._ids_key):
            run_firing(engine, Firing(firing.kind, firing.name, firing.reading, row), work)

    def _write(self) -> None:
        """Store the waiting rows as they are. The log has what triggers and cascades did."""
        rows, self._unwritten = self._unwritten, {}
        stores = [self._stores[path] for path in {path for path, _, _ in rows}]
        switches = [
            (connection, switch, apsw.Connection.config(connection, switch, -1))
            for connection in [store.connection or store.open() for store in stores]
            for switch in _SWITCHES
        ]
        try:
            for connection, switch, _ in switches:
                apsw.Connection.config(connection, switch, 0)
            with self._engine.block(logging=False):
                for row, values in rows.items():
                    self._put(row, values)
        finally:
            # A checkpoint may have replaced the connection, and a new one has the usual settings.
            current = [store.connection for store in stores]
            for connection, switch, setting in switches:
                if connection in current:
                    apsw.Connection.config(connection, switch, setting)

    def _put(self, row: RowId, values: Row | None) -> None:
        path, name, identity = row
        store = self._stores[path]
        table, connection = store.schema.tracked[name], store.for_writing()
        key, columns = identity[: len(table.key)], ", ".join(map(quote, table.columns))
        where = " AND ".join(f"{quote(column)} IS ?" for column in table.key)
        if values is None:
            connection.execute(f"DELETE FROM {quote(name)} WHERE {where}", key)
            return
        marks = ", ".join("?" * len(values))
        update = f"UPDATE OR REPLACE {quote(name)} SET ({columns}) = ({marks}) WHERE {where}"
        connection.execute(update, (*values, *key))
        if not connection.changes():
            insert = f"INSERT OR REPLACE INTO {quote(name)} ({columns}) VALUES ({marks})"
            connection.execute(insert, values)
