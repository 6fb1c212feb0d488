"""Reads frozen fixtures straight from their files, so that a stale one can be looked at too."""

from __future__ import annotations

import base64
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import apsw

from worldhost import Fixture, WorldBug
from worldhost.sqlite import quote

_TABLES = (
    "SELECT name FROM pragma_table_list WHERE schema = ? AND type = 'table'"
    " AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name"
)


@contextmanager
def _attached(store: str, **fixtures: Fixture) -> Iterator[apsw.Connection]:
    """One store of each fixture, under its keyword. A fixture without that store is empty."""
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    with closing(apsw.Connection(":memory:", flags=flags)) as connection:
        try:
            for alias, fixture in fixtures.items():
                files = [fixture.directory / n.file for n in fixture.nodes if n.path == store]
                uri = f"{files[0].absolute().as_uri()}?immutable=1" if files else ":memory:"
                connection.execute(f"ATTACH ? AS {alias}", (uri,))
            yield connection
        except (apsw.Error, UnicodeError) as error:
            folders = " or ".join(str(fixture.directory) for fixture in fixtures.values())
            raise WorldBug(
                f"cannot read the rows of {folders}: {error}; restore it or freeze it again"
            ) from error


def _firsts(connection: apsw.Connection, sql: str, *params: str) -> list[Any]:
    return [row[0] for row in connection.execute(sql, params)]


def qualified(store: str, table: str) -> str:
    return table if store == "main" else f"{store.replace('/', '.')}.{table}"


def row_counts(fixture: Fixture) -> dict[str, int]:
    counts = {}
    for node in fixture.nodes:
        with _attached(node.path, frozen=fixture) as connection:
            for table in _firsts(connection, _TABLES, "frozen"):
                sql = f"SELECT count(*) FROM frozen.{quote(table)}"
                counts[qualified(node.path, table)] = _firsts(connection, sql)[0]
    return counts


@dataclass(frozen=True, slots=True)
class _Shape:
    columns: list[str]
    key: list[str]


def _shapes(connection: apsw.Connection, alias: str) -> dict[str, _Shape]:
    shapes = {}
    info = "SELECT name FROM pragma_table_info(?, ?)"
    for table in _firsts(connection, _TABLES, alias):
        key = _firsts(connection, f"{info} WHERE pk ORDER BY pk", table, alias)
        shapes[table] = _Shape(_firsts(connection, info, table, alias), key or ["rowid"])
    return shapes


def _as_json(names: list[str], values: Any) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, float) and math.isinf(value):
            return "Infinity" if value > 0 else "-Infinity"
        return base64.b64encode(value).decode() if isinstance(value, bytes) else value

    return {name: plain(value) for name, value in zip(names, values, strict=True)}


def _listed(alias: str, names: list[str]) -> str:
    return ", ".join(f"{alias}.{quote(name)}" for name in names)


def _table_changes(
    connection: apsw.Connection, table: str, old: _Shape | None, new: _Shape | None
) -> Iterator[dict[str, Any]]:
    name = quote(table)
    key = old.key if old and new and old.key == new.key else []
    same_key = " AND ".join(f"a.{quote(part)} IS b.{quote(part)}" for part in key)
    for op, side, shape, here, there in (
        ("delete", "before", old, "a", "b"),
        ("insert", "after", new, "b", "a"),
    ):
        if shape is None:
            continue
        alone = f"WHERE NOT EXISTS (SELECT 1 FROM {there}.{name} AS {there} WHERE {same_key})"
        for row in connection.execute(
            f"SELECT {_listed(here, shape.key + shape.columns)} FROM {here}.{name} AS {here} "
            f"{alone if key else ''} ORDER BY {_listed(here, shape.key)}"
        ):
            found, values = row[: len(shape.key)], row[len(shape.key) :]
            record = {"op": op, "key": _as_json(shape.key, found), "before": None, "after": None}
            yield record | {side: _as_json(shape.columns, values)}
    if not (old and new and key):
        return
    shared = [column for column in old.columns if column in new.columns]
    if not shared:
        return
    differs = [f"a.{quote(column)} IS NOT b.{quote(column)} COLLATE BINARY" for column in shared]
    for row in connection.execute(
        f"SELECT {_listed('a', key + shared)}, {_listed('b', shared)}"
        f" FROM a.{name} AS a JOIN b.{name} AS b ON {same_key}"
        f" WHERE {' OR '.join(differs)} ORDER BY {_listed('a', key)}"
    ):
        before = _as_json(shared, row[len(key) : -len(shared)])
        after = _as_json(shared, row[-len(shared) :])
        changed = [column for column in shared if before[column] != after[column]]
        yield {
            "op": "update",
            "key": _as_json(key, row[: len(key)]),
            "before": {column: before[column] for column in changed},
            "after": {column: after[column] for column in changed},
        }


def _each_table(
    old: Fixture, new: Fixture
) -> Iterator[tuple[apsw.Connection, str, str, _Shape | None, _Shape | None]]:
    for store in dict.fromkeys(node.path for node in (*old.nodes, *new.nodes)):
        with _attached(store, a=old, b=new) as connection:
            before, after = _shapes(connection, "a"), _shapes(connection, "b")
            for table in sorted(before.keys() | after.keys()):
                yield connection, store, table, before.get(table), after.get(table)


def schema_changes(old: Fixture, new: Fixture) -> list[str]:
    lines = []
    for _, store, table, before, after in _each_table(old, new):
        name = qualified(store, table)
        if before is None or after is None:
            lines.append(f"table {name} is only in {old.id if before else new.id}")
            continue
        for here, there, fixture in ((before, after, old), (after, before, new)):
            only = [column for column in here.columns if column not in there.columns]
            lines += [f"column {name}.{column} is only in {fixture.id}" for column in only]
        if before.key != after.key:
            lines.append(f"table {name} has another primary key, so no row is matched")
    return lines


def row_changes(old: Fixture, new: Fixture) -> Iterator[dict[str, Any]]:
    """What turns `old` into `new`, in the shape of log records."""
    for connection, store, table, before, after in _each_table(old, new):
        try:
            for change in _table_changes(connection, table, before, after):
                yield {"i": None, "world": store, "table": table, **change}
        except (apsw.Error, UnicodeError) as error:
            raise WorldBug(
                f"cannot compare {qualified(store, table)}: {error}; run `worldhost check`"
            ) from error
