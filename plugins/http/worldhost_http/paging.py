"""Cursor paging over a query."""

from __future__ import annotations

import base64
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from worldhost import Db, ToolError, WorldBug


@dataclass(frozen=True)
class Page:
    """One page of rows. `next_cursor` asks for the next page, and is None on the last."""

    items: list[dict[str, Any]]
    next_cursor: str | None


def paginate(
    db: Db,
    sql: str,
    *parameters: Any,
    order: str | Sequence[str],
    limit: int,
    cursor: str | None = None,
) -> Page:
    """Up to `limit` rows of the query `sql`, after those of the page that gave `cursor`.

    `order` names columns of the query that together tell its rows apart, with a leading `-` for
    descending. The cursor holds the last row's values, so rows that come or go between two pages
    shift nothing. Raises a `ToolError`, `invalid_cursor` or `invalid_limit`.
    """
    keys = [order] if isinstance(order, str) else list(order)
    if not keys:
        raise WorldBug("paginate needs an order; name a unique column, such as order='id'")
    if limit < 1:
        raise ToolError("invalid_limit", "a page's size must be 1 or more")
    columns = [key.removeprefix("-") for key in keys]
    # Backticks, because SQLite reads an unknown name in double quotes as text.
    sorting = [
        ("`" + key.removeprefix("-").replace("`", "``") + "`", key[:1] == "-") for key in keys
    ]
    after, values = _after(sorting, _decode(cursor, len(keys))) if cursor else ("1", [])
    by = ", ".join(f"{column} DESC" if descending else column for column, descending in sorting)
    query = f"SELECT * FROM (\n{sql}\n) WHERE {after} ORDER BY {by} LIMIT ?"
    rows = db.rows(query, *parameters, *values, min(limit, 2**62) + 1)
    if len(rows) <= limit:
        return Page(rows, None)
    last, following = ([row[column] for column in columns] for row in rows[limit - 1 :])
    if last == following or any(isinstance(value, bytes) for value in last):
        raise WorldBug(
            f"order={order!r} cannot mark a place between two rows; order by text or numbers, "
            "and end with a unique column"
        )
    encoded = base64.urlsafe_b64encode(json.dumps(last, separators=(",", ":")).encode())
    return Page(rows[:limit], encoded.decode().rstrip("="))


def _after(sorting: list[tuple[str, bool]], last: list[Any]) -> tuple[str, list[Any]]:
    """The condition for rows that sort after `last`, and its parameters. NULL sorts first."""
    (column, descending), value = sorting[0], last[0]
    if value is None:
        beyond, values = "0" if descending else f"{column} IS NOT NULL", []
    else:
        beyond = f"{column} < ? OR {column} IS NULL" if descending else f"{column} > ?"
        values = [value]
    if len(sorting) == 1:
        return f"({beyond})", values
    tied, tied_values = _after(sorting[1:], last[1:])
    return f"({beyond} OR ({column} IS ? AND {tied}))", [*values, value, *tied_values]


def _decode(cursor: str, length: int) -> list[Any]:
    try:
        values = json.loads(base64.urlsafe_b64decode(cursor + "=="))
        if isinstance(values, list) and len(values) == length and all(map(_is_storable, values)):
            return values
    except (ValueError, RecursionError):
        pass
    raise ToolError("invalid_cursor", "the cursor is not one that this list gave; start without it")


def _is_storable(value: object) -> bool:
    if isinstance(value, str):
        return value.encode(errors="ignore").decode() == value
    if isinstance(value, float):
        return not math.isnan(value)
    return value is None or (type(value) is int and -(2**63) <= value < 2**63)
