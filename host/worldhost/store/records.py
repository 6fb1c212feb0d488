"""Log records: what one call did to one row, and the net of many."""

from __future__ import annotations

import base64
import math
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, Literal, TypeAlias

from worldhost.store.schema import Table

Row: TypeAlias = tuple[Any, ...]


class RawText(bytes):
    """Text that is not UTF-8."""


_AS_IS = frozenset({str, int, type(None)})


def json_value(value: Any) -> Any:
    """A SQLite value as strict JSON: a blob is base64 and an infinity is text."""
    if type(value) in _AS_IS:
        return value
    if isinstance(value, bytes):
        encoded = base64.b64encode(value).decode()
        return {"text_base64": encoded} if isinstance(value, RawText) else encoded
    if type(value) is float and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value


def _as_dict(columns: Iterable[str], row: Row) -> dict[str, Any]:
    if not _AS_IS.issuperset(map(type, row)):
        row = tuple(map(json_value, row))
    return dict(zip(columns, row))  # noqa: B905  # `strict` is slow, and they always match


def same_row(one: Row | None, other: Row | None) -> bool:
    """Equal in value and in storage class: to SQLite, 1 is not 1.0 in an ANY column."""
    return one == other and list(map(type, one or ())) == list(map(type, other or ()))


class LogRecord:
    """One changed row, as `Instance.change_log()` and `Instance.diff()` list it.

    `i` is the number of the call that changed it, or None outside a call. `world` is the path of
    its store. Values are JSON data, and each read of an attribute gives a new dict.
    """

    __slots__ = ("_identity", "_new", "_old", "_table", "actor", "i", "world")

    def __init__(
        self,
        i: int | None,
        world: str,
        table: Table,
        identity: Row,
        old: Row | None,
        new: Row | None,
        actor: str | None = None,
    ) -> None:
        self.i = i
        # Who made the call, if anyone was named.
        self.actor = actor
        self.world = world
        self._table = table
        self._identity = identity
        self._old = old
        self._new = new

    @property
    def table(self) -> str:
        """The name of the row's table."""
        return self._table.name

    @property
    def op(self) -> Literal["insert", "update", "delete"]:
        """What happened to the row. A change of its key is a delete and an insert."""
        return "insert" if self._old is None else "delete" if self._new is None else "update"

    @property
    def key(self) -> dict[str, Any]:
        """The row's primary key, by column."""
        key = self._table.key
        if len(key) == 1:
            return {key[0]: json_value(self._identity[0])}
        return _as_dict(key, self._identity[: len(key)])

    @property
    def before(self) -> dict[str, Any] | None:
        """A deleted row, or the old values of an update's changed columns. None for an insert."""
        return self._sides()[0]

    @property
    def after(self) -> dict[str, Any] | None:
        """An inserted row, or the new values of an update's changed columns. None for a delete."""
        return self._sides()[1]

    @property
    def old_row(self) -> dict[str, Any] | None:
        """The whole row before the change, even for an update."""
        return None if self._old is None else _as_dict(self._table.columns, self._old)

    @property
    def new_row(self) -> dict[str, Any] | None:
        """The whole row after the change, even for an update."""
        return None if self._new is None else _as_dict(self._table.columns, self._new)

    def _sides(self) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
        columns, old_row, new_row = self._table.columns, self._old, self._new
        if old_row is None or new_row is None:
            return self.old_row, self.new_row
        before, after = {}, {}
        for name, old, new in zip(columns, old_row, new_row):  # noqa: B905  # `strict` is slow
            if old != new or type(old) is not type(new):
                before[name] = old if type(old) in _AS_IS else json_value(old)
                after[name] = new if type(new) in _AS_IS else json_value(new)
        return before, after

    def to_dict(self) -> dict[str, Any]:
        """`{i, world, table, op, key, before, after}`, as in the state document."""
        before, after = self._sides()
        described = {
            "i": self.i,
            "world": self.world,
            "table": self._table.name,
            "op": self.op,
            "key": self.key,
            "before": before,
            "after": after,
        }
        if self.actor is not None:
            described["actor"] = self.actor
        return described

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LogRecord) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.i, self.world, self.table, self._identity))

    def __repr__(self) -> str:
        return f"LogRecord({', '.join(f'{k}={v!r}' for k, v in self.to_dict().items())})"


_PLACE = attrgetter("world", "_table.name", "_identity")
_SQL_ORDER = {type(None): 0, int: 1, float: 1, str: 2, RawText: 3, bytes: 4}


def sort_records(records: list[LogRecord]) -> list[LogRecord]:
    """Sort by world, table and key, in place."""
    if len(records) > 1:
        try:
            records.sort(key=_PLACE)
        except TypeError:
            # Python cannot compare keys of different types, so order the types as SQLite does.
            records.sort(
                key=lambda record: (
                    record.world,
                    record._table.name,
                    [(_SQL_ORDER[type(value)], value) for value in record._identity],
                )
            )
    return records


def net_change(log: Iterable[LogRecord]) -> list[LogRecord]:
    """One record per row that ended up different. Its `i` is the last call that changed the row."""
    first: dict[tuple[str, str, Row], LogRecord] = {}
    last: dict[tuple[str, str, Row], LogRecord] = {}
    for record in log:
        row = record.world, record._table.name, record._identity
        first.setdefault(row, record)
        last[row] = record
    return sort_records(
        [
            LogRecord(
                end.i, end.world, end._table, end._identity, first[row]._old, end._new, end.actor
            )
            for row, end in last.items()
            if not same_row(first[row]._old, end._new)
        ]
    )
