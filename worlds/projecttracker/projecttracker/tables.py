"""Reading and writing single rows. Table and column names come from code, never from an agent."""

from typing import Any, Literal, TypeAlias

from projecttracker import errors
from worldhost import Ctx

Row: TypeAlias = dict[str, Any]
Kind: TypeAlias = Literal["user", "team", "project", "label", "issue", "comment"]

_KEYS = {
    "user": "id",
    "team": "key",
    "project": "slug",
    "label": "name",
    "issue": "key",
    "comment": "id",
}


def find(ctx: Ctx, kind: Kind, name: str) -> Row | None:
    return ctx.db.one(f"SELECT * FROM {kind}s WHERE {_KEYS[kind]} = ?", name)


def get(ctx: Ctx, kind: Kind, name: str) -> Row:
    row = find(ctx, kind, name)
    if row is None:
        raise errors.not_found(kind, name)
    return row


def insert(ctx: Ctx, kind: Kind, row: Row) -> Row:
    name = row[_KEYS[kind]]
    if find(ctx, kind, name):
        raise errors.conflict(f"the {kind} {name!r} exists already; use it, or pick another name")
    marks = ", ".join("?" * len(row))
    ctx.db.execute(f"INSERT INTO {kind}s ({', '.join(row)}) VALUES ({marks})", *row.values())
    return row


def update(ctx: Ctx, kind: Kind, row: Row, changes: Row) -> Row:
    if changes:
        key = _KEYS[kind]
        columns = ", ".join(f"{column} = ?" for column in changes)
        ctx.db.execute(f"UPDATE {kind}s SET {columns} WHERE {key} = ?", *changes.values(), row[key])
    return row | changes


def given(**arguments: Any) -> Row:
    """The optional arguments that the caller set."""
    return {name: value for name, value in arguments.items() if value is not None}


def scalar(ctx: Ctx, sql: str, *params: Any) -> Any:
    """The value of a query with one row and one column."""
    (row,) = ctx.db.rows(sql, *params)
    (value,) = row.values()
    return value
