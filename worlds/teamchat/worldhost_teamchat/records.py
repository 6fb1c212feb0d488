"""Rows, and the ids and times in them."""

import re
from decimal import Decimal
from string import ascii_uppercase, digits
from typing import Any, TypeAlias

from worldhost import Ctx, ToolError

Row: TypeAlias = dict[str, Any]

TEAM_ID = "T0TEAMCHAT"
TEAM_NAME = "Fernway"
BOT_ID = "B0TEAMCHAT"


def new_id(ctx: Ctx, prefix: str) -> str:
    return prefix + "0" + "".join(ctx.ids.random.choices(ascii_uppercase + digits, k=9))


def now(ctx: Ctx) -> int:
    return ctx.clock.ms() // 1000


def new_ts(ctx: Ctx) -> str:
    """The present, or just after the newest message if that is no earlier."""
    newest = ctx.db.one("SELECT ts FROM messages ORDER BY ts DESC LIMIT 1") or {"ts": 0}
    latest = max(Decimal(ctx.clock.ms()) / 1000, Decimal(newest["ts"]))
    return f"{latest + Decimal('0.0001'):017.6f}"


def as_ts(seconds: str | float, error: str) -> str:
    """A Unix time in the form of a `ts`, so that the two compare as text."""
    if not re.fullmatch(r"[0-9]{1,10}(\.[0-9]*)?", str(seconds)):
        raise ToolError(error, "give a Unix time in seconds, such as 1780304400")
    return f"{Decimal(str(seconds)):017.6f}"


def insert(ctx: Ctx, table: str, **values: Any) -> Row:
    """Add a row, and return it with its defaults."""
    columns, marks = ", ".join(values), ", ".join("?" * len(values))
    sql = f"INSERT INTO {table} ({columns}) VALUES ({marks}) RETURNING *"
    return ctx.db.rows(sql, *values.values())[0]


def page_size(limit: int) -> int:
    """Clients send 0 for the default, and expect too large a size to be cut down."""
    return min(limit or 100, 1000)
