"""Describes a PostgreSQL database by SQLAlchemy's reflection, and reads it in one snapshot."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

import psycopg
import sqlalchemy
from psycopg.sql import Literal

from worldhost import WorldBug
from worldhost.command import printable
from worldhost.sqlite import quote
from worldhost_authoring.database.model import (
    Column,
    Database,
    ForeignKey,
    Index,
    Row,
    Table,
    listed,
)
from worldhost_authoring.database.postgres_types import Reading, reading_of, split_default

# A value's text depends on these. With row_security off, a policy that hides rows is an error.
_SETTINGS = (
    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL TimeZone = 'UTC';"
    " SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601';"
    " SET LOCAL extra_float_digits = 3; SET LOCAL row_security = off"
)
_RELATIONS = (
    "SELECT relname, relkind, nspname, pg_table_is_visible(c.oid) FROM pg_class c"
    " JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'v', 'm', 'f')"
    " AND NOT relispartition AND nspname !~ '^pg_|^information_schema$' ORDER BY relname"
)
_OTHER_RULES = (
    "SELECT 'trigger ' || tgname FROM pg_trigger WHERE tgrelid = {0}::regclass AND NOT tgisinternal"
    " UNION ALL SELECT 'exclusion constraint ' || conname FROM pg_constraint"
    " WHERE conrelid = {0}::regclass AND contype = 'x' ORDER BY 1"
)
_CAST = re.compile(r"('(?:[^']|'')*')|::(?:character varying|\w+)")


@contextmanager
def open_postgres(url: str, secrets: dict[str, str]) -> Iterator[PostgresDatabase]:
    """Connect to `url`, which holds no password: `secrets` are given to the driver alone."""
    try:
        engine = sqlalchemy.create_engine(
            sqlalchemy.make_url(url).set(drivername="postgresql+psycopg"),
            connect_args={"client_encoding": "utf8", **secrets},
            poolclass=sqlalchemy.NullPool,
        )
    except (sqlalchemy.exc.SQLAlchemyError, ValueError):
        raise WorldBug(
            "--database is not a valid URL; write it as postgresql://USER@HOST:PORT/DATABASE"
        ) from None
    try:
        with engine.connect() as connection:
            yield PostgresDatabase(connection, url)
    except (sqlalchemy.exc.SQLAlchemyError, psycopg.Error) as error:
        cause = " ".join(str(getattr(error, "orig", error)).split())
        # The driver's own error holds the connection's arguments.
        raise WorldBug(
            printable(
                f"{url}: {cause}. Check the URL and the user's right to read every table; the "
                "password may also come from PGPASSWORD or ~/.pgpass"
            )
        ) from None


class PostgresDatabase(Database):
    """The tables on the search path of a SQLAlchemy connection."""

    def __init__(self, connection: Any, name: str) -> None:
        self.name = name
        connection.exec_driver_sql(_SETTINGS)
        # Rows go through the driver itself, which does not convert them or read % in a name.
        self._driver = connection.connection.driver_connection
        self._cursor_numbers = count()
        self._from: dict[str, str] = {}
        self._readings: dict[str, list[Reading]] = {}
        self.extras = []
        for table, kind, schema, is_visible in self._all(_RELATIONS):
            if not is_visible:
                self.extras.append(f"{schema}.{table}, which is not on the search path")
            elif kind in "rp":
                # Without ONLY, a table also gives the rows of those that inherit from it.
                self._from[table] = f"ONLY {quote(table)}" if kind == "r" else quote(table)
            else:
                self.extras.append(f"the {'foreign table' if kind == 'f' else 'view'} {table}")
        if not self._from:
            raise WorldBug(
                printable(
                    f"{name}: it has no tables on the search path; check the database's name, or "
                    "for another schema add ?options=-csearch_path=SCHEMA"
                )
            )
        with warnings.catch_warnings():
            # A type that SQLAlchemy does not know is read as text.
            warnings.simplefilter("ignore", sqlalchemy.exc.SAWarning)
            inspector = sqlalchemy.inspect(connection)
            self.tables = {table: self._table(inspector, table) for table in self._from}

    def _all(self, sql: str) -> list[Any]:
        return list(self._driver.execute(sql))

    def _literal(self, value: object) -> str:
        # A quoted text takes the type of the column that it is compared with.
        return str(
            Literal(value if isinstance(value, bytes) else str(value)).as_string(self._driver)
        )

    def _table(self, inspector: Any, name: str) -> Table:
        declared = dict(
            self._all(
                "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
                f" WHERE attrelid = {self._literal(quote(name))}::regclass AND attnum > 0"
            )
        )
        key = tuple(inspector.get_pk_constraint(name)["constrained_columns"])
        columns, self._readings[name] = [], []
        for found in inspector.get_columns(name):
            reading = reading_of(
                found["type"],
                quote(found["name"]),
                lambda test: self.has_rows(
                    f"SELECT 1 FROM {self._from[name]} WHERE {test} LIMIT 1"
                ),
            )
            default, computed = split_default(found["default"], reading)
            if found.get("identity") or (computed or "").startswith("nextval("):
                # SQLite numbers a lone INTEGER key by itself.
                computed = None if key == (found["name"],) else computed or "an identity"
            self._readings[name].append(reading)
            columns.append(
                Column(
                    found["name"],
                    reading.type,
                    declared[found["name"]],
                    nullable=found["nullable"],
                    default=default,
                    computed_default=computed,
                    generated="computed" in found,
                    choices=reading.choices,
                    collation="NOCASE" if declared[found["name"]] == "citext" else None,
                )
            )
        checks = [f"CHECK ({each['sqltext']})" for each in inspector.get_check_constraints(name)]
        rules = self._all(_OTHER_RULES.format(self._literal(quote(name))))
        return Table(
            name,
            tuple(columns),
            key,
            foreign_keys=tuple(map(_foreign_key, inspector.get_foreign_keys(name))),
            indexes=tuple(map(_index, inspector.get_indexes(name))),
            extras=tuple(f"{e} of {name}" for e in (*checks, *(f"the {r}" for (r,) in rules))),
        )

    def _select(self, table: Table, rest: str) -> str:
        columns = ", ".join(reading.sql for reading in self._readings[table.name])
        return f"SELECT {columns}, concat(tableoid, ctid) FROM {self._from[table.name]} t {rest}"

    def _stored(self, table: Table, rows: Any) -> Iterator[Row]:
        readings = self._readings[table.name]
        if all(reading.type != "ANY" for reading in readings):
            yield from rows
            return
        # SQLite would store NaN as NULL.
        for row in rows:
            yield tuple("NaN" if type(v) is float and math.isnan(v) else v for v in row)

    def rows(self, table: Table, limit: int | None = None) -> Iterator[Row]:
        order = ", ".join(f"t.{quote(name)}" for name in table.key) or "tableoid, ctid"
        # A named cursor streams.
        with self._driver.cursor(f"rows_{next(self._cursor_numbers)}") as cursor:
            cursor.itersize = 2000
            cursor.execute(self._select(table, f"ORDER BY {order} LIMIT {limit or 'ALL'}"))
            yield from self._stored(table, cursor)

    def rows_with(self, table: Table, columns: Sequence[str], values: Row) -> list[Row]:
        where = " AND ".join(
            f"{quote(name)} = {self._literal(value)}"
            for name, value in zip(columns, values, strict=True)
        )
        return list(self._stored(table, self._all(self._select(table, f"WHERE {where}"))))

    def has_rows(self, query: str) -> bool:
        return bool(self._all(query))


def _foreign_key(found: Any) -> ForeignKey:
    options = found.get("options", {})
    return ForeignKey(
        tuple(found["constrained_columns"]),
        ".".join(filter(None, (found["referred_schema"], found["referred_table"]))),
        tuple(found["referred_columns"]),
        on_delete=options.get("ondelete") or "NO ACTION",
        on_update=options.get("onupdate") or "NO ACTION",
        deferred=options.get("initially") == "DEFERRED",
    )


def _index(found: Any) -> Index:
    names, where = found["column_names"], found.get("dialect_options", {}).get("postgresql_where")
    if None not in names and where is None:
        return Index(found["name"], found["unique"], f"({listed(names)})", tuple(names))
    terms = [
        expression if name is None else quote(name)
        for name, expression in zip(names, found.get("expressions", names), strict=True)
    ]
    sql = f"({', '.join(terms)})" + ("" if where is None else f" WHERE {where}")
    # Without PostgreSQL's casts, the usual ones are SQLite's SQL too, such as lower(email).
    return Index(found["name"], found["unique"], _CAST.sub(lambda cast: cast[1] or "", sql))
