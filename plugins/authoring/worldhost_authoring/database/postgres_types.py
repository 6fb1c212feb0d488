"""How each of PostgreSQL's types is read so that SQLite stores it without loss."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from sqlalchemy import types

from worldhost_authoring.database.model import StrictType

_CONSTANT = re.compile(
    r"""\(?(?:(?P<text>'(?:[^']|'')*')|(?P<bare>-?[\d.]+|true|false|NULL))\)?"""
    r"""(?:::[\w ."(),\[\]]+)*"""
)
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


class Reading(NamedTuple):
    """A column's type in SQLite, and the SQL that selects its value as that type."""

    type: StrictType
    sql: str
    choices: tuple[str, ...] = ()
    # Whether a constant in the source's SQL is spelled as `sql` would give it.
    keeps_spelling: bool = True


def reading_of(kind: Any, column: str, any_row: Callable[[str], bool]) -> Reading:
    """`kind` is a reflected type, and `any_row(condition)` asks about the table's rows."""
    while hasattr(kind, "data_type"):
        # A domain.
        kind = kind.data_type
    # Unlike a cast, concat() gives what psql shows: char(n) keeps its padding.
    text = f"CASE WHEN num_nulls({column}) = 0 THEN concat({column}) END"
    if isinstance(kind, types.Boolean):
        return Reading("INTEGER", f"{column}::boolean::int")
    if isinstance(kind, types.Integer):
        return Reading("INTEGER", f"{column}::bigint")
    if isinstance(kind, types.Float):
        return Reading("ANY" if any_row(f"{column} = 'NaN'") else "REAL", f"{column}::text::float8")
    if isinstance(kind, types.Numeric):
        is_whole = kind.precision is not None and not kind.scale
        if is_whole and not any_row(f"abs({column}) > 9223372036854775807"):
            return Reading("INTEGER", f"{column}::bigint")
        in_range = f"{column} = 0 OR abs({column}) BETWEEN 1e-300 AND 1e300"
        rounds = (
            f"CASE WHEN {in_range} THEN {column}::float8::text::numeric != {column} ELSE true END"
        )
        if any_row(f"{column} IS NOT NULL AND {rounds}"):
            return Reading("TEXT", text)
        return Reading("REAL", f"{column}::float8")
    if isinstance(kind, types.LargeBinary):
        return Reading("BLOB", f"{column}::bytea", keeps_spelling=False)
    if isinstance(kind, types.ARRAY):
        return Reading("TEXT", f"to_json({column})::text", keeps_spelling=False)
    if isinstance(kind, types.DateTime) and kind.timezone:
        # SQLite's date functions need the minutes of an offset.
        return Reading("TEXT", f"replace({text}, '+00', '+00:00')", keeps_spelling=False)
    return Reading("TEXT", text, tuple(kind.enums) if isinstance(kind, types.Enum) else ())


def split_default(sql: str | None, reading: Reading) -> tuple[str | None, str | None]:
    """A default as (a constant in SQLite's SQL, None), or else as (None, the source's SQL)."""
    found = _CONSTANT.fullmatch(sql or "NULL")
    if found is None:
        return None, sql
    value = found["bare"] or found["text"][1:-1]
    if found["bare"] == "NULL":
        return None, None
    if reading.type == "TEXT" and reading.keeps_spelling:
        return f"'{value}'", None
    if reading.sql.startswith("to_json") and value == "{}":
        return "'[]'", None
    if reading.type == "TEXT" and re.fullmatch(r"[-\d :.]+\+00", value):
        return f"'{value}:00'", None
    if reading.type == "BLOB" and re.fullmatch(r"\\x[\da-f]*", value):
        return f"x'{value[2:]}'", None
    number = {"true": "1", "false": "0"}.get(value, value)
    return (number, None) if _NUMBER.fullmatch(number) else (None, sql)
