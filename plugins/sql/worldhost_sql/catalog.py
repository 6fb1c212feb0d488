"""What a schema holds, read once for all the instances that share it."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import apsw

from worldhost import WorldBug, did_you_mean
from worldhost.sqlite import fold, quote
from worldhost_sql.statement import names_in

_JSON_TABLES = frozenset({"json_each", "json_tree", "jsonb_each", "jsonb_tree"})
_SCHEMA_TABLE = frozenset({"sqlite_master", "sqlite_schema"})


@dataclass(frozen=True, eq=False)
class Catalog:
    """The tables, views and virtual-table modules of one database, by their folded names."""

    tables: frozenset[str]
    # Each view, with the names in its definition.
    views: dict[str, set[str]]
    virtual_tables: frozenset[str]
    modules: frozenset[str]
    # The statements that rebuild the database without its rows, for the preflight.
    definitions: tuple[str, ...]


_catalogs: weakref.WeakKeyDictionary[object, Catalog] = weakref.WeakKeyDictionary()


def read_catalog(connection: apsw.Connection, database: str, schema: object) -> Catalog:
    """The catalog of `database`, cached under `schema`, its key in `RawAccess.schemas`."""
    catalog = _catalogs.get(schema)
    if catalog is None:
        objects: list[Any] = connection.execute(
            "SELECT type, name, sql, name IN (SELECT name FROM pragma_table_list"
            f" WHERE schema = ? AND type = 'shadow') FROM {quote(database)}.sqlite_schema"
            " WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"
            " ORDER BY type <> 'table', type = 'trigger', rowid",
            (database,),
        ).fetchall()
        modules: list[Any] = connection.execute("PRAGMA module_list").fetchall()
        catalog = _catalogs[schema] = Catalog(
            tables=frozenset(fold(name) for kind, name, *_ in objects if kind == "table"),
            views={fold(name): names_in(sql) for kind, name, sql, _ in objects if kind == "view"},
            virtual_tables=frozenset(
                fold(name) for _, name, sql, _ in objects if sql.startswith("CREATE VIRTUAL")
            ),
            modules=frozenset(fold(name) for (name,) in modules) - _JSON_TABLES,
            definitions=tuple(sql for *_, sql, shadow in objects if not shadow),
        )
    return catalog


class Scope:
    """Which tables a statement may name. `listed` is None for all of them."""

    def __init__(self, catalogs: Sequence[Catalog], listed: tuple[str, ...] | None) -> None:
        views: dict[str, set[str]] = {}
        for catalog in catalogs:
            for name, used in catalog.views.items():
                views[name] = views.get(name, set()) | used
        own = frozenset(views).union(*(catalog.tables for catalog in catalogs))
        self.listed = listed
        self.views = frozenset(views)
        self.writable = own if listed is None else frozenset(map(fold, listed))
        for name in listed or ():
            if fold(name) not in own | _SCHEMA_TABLE:
                raise WorldBug(
                    f"tables names '{name}', which is not a table or view of this world; "
                    f"remove it.{did_you_mean(name, own)}"
                )
        readable = self.writable | _JSON_TABLES
        if listed is None or readable & _SCHEMA_TABLE:
            readable |= _SCHEMA_TABLE
        if listed is None:
            readable |= {"sqlite_sequence"}
        # Writes to a virtual table are not logged, so a tool that lists tables may not make them.
        self.unlogged: frozenset[str] = frozenset()
        if listed is not None:
            self.unlogged = self.unlogged.union(*(each.virtual_tables for each in catalogs))
        self._known = own.union(*(catalog.modules for catalog in catalogs))
        # A view that is not listed may be read if all that it names may be.
        self.readable = readable
        while True:
            more = {
                view
                for view in self.views - self.readable
                if not any(self.hides(name) for name in views[view] - {view})
            }
            if not more:
                break
            self.readable |= more

    def hides(self, name: str) -> bool:
        """Whether `name` is a table that may not be read, be it the world's or SQLite's own."""
        return name not in self.readable and (
            name in self._known or name.startswith(("sqlite_", "pragma_"))
        )


scope_of = lru_cache(maxsize=256)(Scope)
