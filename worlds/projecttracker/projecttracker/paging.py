"""Keyset paging: a cursor names the last row seen, so writes between pages shift nothing."""

import re
from typing import Any

from typing_extensions import TypedDict

from projecttracker import errors
from projecttracker.tables import Row
from worldhost import Ctx

PAGE_SIZE = 25

# Eighteen digits always fit in SQLite's 64-bit integers.
_CURSOR = re.compile(r"after-([0-9]{1,18})")


class Page(TypedDict):
    items: list[Row]
    next_cursor: str | None


def page(ctx: Ctx, select: str, where: dict[str, Any], limit: int, cursor: str | None) -> Page:
    """Rows of `select` by `serial`. `where` maps conditions, each with one `?`, to its value.

    A condition whose value is None is left out.
    """
    conditions = {sql: value for sql, value in where.items() if value is not None}
    conditions["serial > ?"] = _last_seen(cursor)
    # One row more than was asked for tells whether there is another page. SQLite would
    # plan the query again for each call if the limit were a bare parameter.
    rows = ctx.db.rows(
        f"{select} WHERE {' AND '.join(conditions)} ORDER BY serial LIMIT ? + 1",
        *conditions.values(),
        limit,
    )
    items = rows[:limit]
    return Page(items=items, next_cursor=f"after-{items[-1]['serial']}" if rows[limit:] else None)


def _last_seen(cursor: str | None) -> int:
    if cursor is None:
        return 0
    match = _CURSOR.fullmatch(cursor)
    if match is None:
        raise errors.invalid("that is not a cursor; pass a page's next_cursor, or leave it out")
    return int(match[1])
