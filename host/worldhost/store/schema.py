"""A world's schema: its tables' shapes, its hash, and the blank database that it builds."""

from __future__ import annotations

import hashlib
import importlib.resources
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import apsw

from worldhost.clock import Clock
from worldhost.errors import WorldBug, did_you_mean
from worldhost.ids import Ids
from worldhost.names import quote
from worldhost.sqltext import hashed_form, without_internal_tables
from worldhost.store.randomness import seed_sql
from worldhost.store.vfs import VFS_NAME, Base, sql_time
from worldhost.store.workdir import workdir
from worldhost.store.zone import ignore_machine_zone

_VIRTUAL_COLUMN = 2
_REAL_TYPE = re.compile(r"(?!.*(INT|CHAR|CLOB|TEXT|BLOB)).*(REAL|FLOA|DOUB)", re.IGNORECASE)


def sql_files(package: str | None, directory: str) -> str:
    """The text of the `*.sql` files in a package's folder, joined in the order of their names.

    Use it as `World(..., schema=sql_files(__package__, "schema"))`. Raises `WorldBug` if the folder
    cannot be read or has no such file.
    """
    try:
        folder = importlib.resources.files(package or "") / directory
        files = sorted((f for f in folder.iterdir() if f.name.endswith(".sql")), key=str)
    except (ImportError, OSError, TypeError, ValueError) as error:
        raise WorldBug(
            f"cannot read the folder {directory!r} of package {package!r}: {error}. "
            "Call sql_files(__package__, 'schema') from a module of the world's package"
        ) from error
    if not files:
        raise WorldBug(f"{folder} holds no .sql file; add one, such as 001_tables.sql")
    return "\n".join(file.read_text(encoding="utf-8-sig") for file in files)


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    """An ordinary table. Generated columns are not among `columns`: the rest determine them."""

    name: str
    columns: tuple[str, ...]
    key: tuple[str, ...]
    # Gives a row's key.
    key_of: Callable[[tuple[Any, ...]], tuple[Any, ...]]
    # Where `columns` stand among all columns, if any is generated.
    stored_positions: tuple[int, ...] | None
    has_virtual_columns: bool
    # The positions of REAL columns with a default. For a row older than such a column, the
    # pre-update hook gives 4 where a SELECT gives 4.0, which would look like a change.
    real_defaults: tuple[int, ...]
    # A name for the rowid that no column hides, or None if there is none.
    rowid: str | None
    # The SQL that reads one row, by its rowid or else its key.
    select_one: str
    # The pre-update hook cannot give the values of a table with virtual columns, so without a rowid
    # it cannot even say which row is about to change. A call that writes one then copies it all.
    _is_copied_whole: bool = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_is_copied_whole", self.has_virtual_columns and not self.rowid)


class _Column(NamedTuple):
    position: int
    name: str
    type: str
    default: str | None
    # Its place in the primary key, from 1. It is 0 for any other column.
    key_place: int
    # Not 0 for a generated column.
    hidden: int


def _picker(positions: list[int]) -> Callable[[tuple[Any, ...]], tuple[Any, ...]]:
    if len(positions) > 1:
        return itemgetter(*positions)
    # A slice, because one position alone would give the value and not a tuple.
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))


def _read_table(connection: apsw.Connection, name: str, without_rowid: bool) -> Table:
    rows: list[Any] = connection.execute(
        "SELECT cid, name, type, dflt_value, pk, hidden FROM pragma_table_xinfo(?)", (name,)
    ).fetchall()
    every = [_Column(*row) for row in rows]
    plain = [column for column in every if not column.hidden]
    columns = tuple(column.name for column in plain)
    key = [each.name for each in sorted(plain, key=attrgetter("key_place")) if each.key_place]
    taken = {column.name.lower() for column in every}
    free = [] if without_rowid else [n for n in ("rowid", "_rowid_", "oid") if n not in taken]
    rowid = free[0] if free else None
    found_by = [rowid] if rowid else map(quote, key)
    where = " AND ".join(f"{column} IS ?" for column in found_by)
    has_generated = len(plain) < len(every)
    return Table(
        name=name,
        columns=columns,
        key=tuple(key),
        key_of=_picker([columns.index(column) for column in key]),
        stored_positions=tuple(column.position for column in plain) if has_generated else None,
        has_virtual_columns=any(column.hidden == _VIRTUAL_COLUMN for column in every),
        real_defaults=tuple(
            at for at, each in enumerate(plain) if each.default and _REAL_TYPE.match(each.type)
        ),
        rowid=rowid,
        select_one=f"SELECT {', '.join(map(quote, columns))} FROM main.{quote(name)} WHERE {where}",
    )


def definitions(connection: apsw.Connection) -> dict[str, str]:
    """Each object's SQL, without comments or white space. SQLite's own objects are left out."""
    objects: list[Any] = connection.execute(
        "SELECT type, name, sql FROM sqlite_schema WHERE sql IS NOT NULL"
        " AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"
        " AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow')"
    ).fetchall()
    return {f"{kind} {name}": hashed_form(sql) for kind, name, sql in objects}


class _WatchedClock(Clock):
    """Notes whether the schema's own statements read the time."""

    was_read = False

    def ms(self) -> int:
        self.was_read = True
        return super().ms()


def _with_clock(fn: Callable[..., Any], *arguments: Any) -> Any:
    return fn(sql_time.clock, *arguments)


class Schema:
    """What a world's SQL builds. It is first run when something needs it."""

    def __init__(
        self, world: str, sql: str, untracked: Iterable[str], numbered: Iterable[str]
    ) -> None:
        self.world = world
        self.sql = sql
        # A file that is newer than this may hold another schema.
        self.read_at = time.time()
        self.untracked = tuple(untracked)
        self.numbered_names = tuple(numbered)
        # Column names of the statements seen to be read-only, shared by every instance.
        self.queries: dict[str, tuple[str, ...]] = {}
        self._blank: Base | None = None
        # The world's own SQL functions, by name and number of arguments.
        self.functions: dict[tuple[str, int], Callable[..., Any]] = {}

    def add_functions(self, connection: apsw.Connection) -> None:
        ignore_machine_zone(connection)
        for (name, count), fn in self.functions.items():
            apsw.Connection.create_scalar_function(
                connection,
                name,
                partial(_with_clock, fn),
                count,
                deterministic=True,
                flags=apsw.SQLITE_INNOCUOUS,
            )

    def build(self, clock: Clock, ids: Ids) -> apsw.Connection:
        connection = apsw.Connection(":memory:", vfs=VFS_NAME)
        seed_sql(connection, ids, "schema")
        self.add_functions(connection)
        connection.config(apsw.SQLITE_DBCONFIG_ENABLE_FKEY, 1)
        previous, sql_time.clock = sql_time.clock, clock
        try:
            connection.execute(without_internal_tables(self.sql)).fetchall()
        except (apsw.Error, ValueError) as error:
            raise WorldBug(
                f"the schema of world '{self.world}' does not run: {error}. "
                "Fix the statement; `worldhost check` gives its file and line"
            ) from error
        finally:
            sql_time.clock = previous
        return connection

    @cached_property
    def _built(self) -> tuple[dict[str, str], list[Table]]:
        connection = self.build(Clock(0), Ids(""))
        listed: list[Any] = connection.execute(
            "SELECT name, wr FROM pragma_table_list WHERE schema = 'main' AND type = 'table'"
            " AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name"
        ).fetchall()
        built = definitions(connection), [_read_table(connection, *each) for each in listed]
        connection.close()
        return built

    @property
    def definitions(self) -> dict[str, str]:
        return self._built[0]

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256("\n".join(sorted(self.definitions.values())).encode()).hexdigest()

    @cached_property
    def tracked(self) -> dict[str, Table]:
        """The tables whose changes are logged."""
        tables = {table.name: table for table in self._built[1]}
        spelled = {name.lower(): name for name in tables}
        for name in self.untracked:
            if name.lower() in spelled:
                tables.pop(spelled[name.lower()], None)
            elif f"table {name}" not in self.definitions:
                raise WorldBug(
                    f"untracked_tables of world '{self.world}' names '{name}', which is not a "
                    f"table; remove it.{did_you_mean(name, tables)}"
                )
        for table in tables.values():
            if not table.key:
                raise WorldBug(
                    f"table '{table.name}' of world '{self.world}' has no primary key, so its "
                    "changes cannot be logged; add a PRIMARY KEY or list it in untracked_tables"
                )
        self._find_numbered(tables)  # Raises for a wrong name, before any episode depends on it.
        return tables

    @cached_property
    def numbered(self) -> list[tuple[str, str]]:
        """The table and column of each of the world's `numbered_columns`, as SQLite spells them."""
        return self._find_numbered(self.tracked)

    def _find_numbered(self, tables: dict[str, Table]) -> list[tuple[str, str]]:
        known = {
            f"{name}.{column}".lower(): (name, column)
            for name, table in tables.items()
            for column in table.columns
        }
        for name in self.numbered_names:
            if not isinstance(name, str) or name.lower() not in known:
                raise WorldBug(
                    f"numbered_columns of world '{self.world}' names {name!r}, which is not a "
                    "stored column of a tracked table; write it as table.column."
                    + did_you_mean(str(name), known)
                )
        return [known[name.lower()] for name in self.numbered_names]

    @cached_property
    def unlogged(self) -> frozenset[str]:
        """The other ordinary tables, spelled as SQLite spells them."""
        return frozenset(table.name for table in self._built[1]).difference(self.tracked)

    def blank(self, clock: Clock, ids: Ids) -> Base:
        """The empty database. It is shared, unless building it read the clock or the seed."""
        folder = workdir()
        if self._blank is not None and self._blank.folder is folder:
            return self._blank
        watched, ids = _WatchedClock(clock.ms()), ids._copy()
        connection = self.build(watched, ids)
        path = folder.new_path(".sqlite")
        try:
            with open(path, "wb") as file:
                file.write(connection.serialize("main"))
            base = adopt_as_base(path)
        except BaseException:
            folder.remove(path)
            raise
        finally:
            connection.close()
        if not watched.was_read and "schema" not in ids._streams:
            self._blank = base
        return base


def adopt_as_base(path: str) -> Base:
    """Switch a file in the working folder to WAL mode, by its header, and share it."""
    with open(path, "r+b") as file:
        file.seek(18)  # The file format's write and read versions. 2 means WAL.
        file.write(b"\x02\x02")
    return Base(workdir(), path)
