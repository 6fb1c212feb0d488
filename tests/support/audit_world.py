"""A small help desk, on which tests plant weak and brittle graders for the audit to find."""

from typing import Literal

import worldhost
from worldhost import Ctx, ToolError

world = worldhost.World(
    "helpdesk",
    "1.0.0",
    """
    CREATE TABLE tickets (key TEXT PRIMARY KEY, status TEXT, owner TEXT, closed_at TEXT) STRICT;
    CREATE TABLE notes (id INTEGER PRIMARY KEY, key TEXT REFERENCES tickets, body TEXT) STRICT;
    CREATE TABLE links (id TEXT PRIMARY KEY, key TEXT, expires TEXT) STRICT;
    CREATE TABLE history (id INTEGER PRIMARY KEY, key TEXT) STRICT;
    INSERT INTO tickets VALUES ('T-1', 'open', 'ann', NULL), ('T-2', 'open', 'bo', NULL),
        ('T-3', 'held', 'cy', NULL);
    """,
    default_clock_mode="tick",
)


@world.tool
def get(ctx: Ctx, key: str) -> dict:
    """Read a ticket."""
    rows = ctx.db.rows("SELECT * FROM tickets WHERE key = ?", key)
    if not rows:
        raise ToolError("not_found", f"no ticket {key}")
    return dict(rows[0])


@world.tool
def time_of_day(ctx: Ctx) -> str:
    """The hour and the minute."""
    return ctx.clock.iso()[11:16]


@world.tool
def move(
    ctx: Ctx, key: str, status: Literal["open", "held", "done"], verbose: bool = False
) -> dict:
    """Set a ticket's status."""
    get(ctx, key)
    closed = ctx.clock.iso() if status == "done" else None
    ctx.db.execute(
        "UPDATE tickets SET status = ?, closed_at = ? WHERE key = ?", status, closed, key
    )
    ctx.db.execute("INSERT INTO history (key) VALUES (?)", key)
    return get(ctx, key) if verbose else {}


@world.tool
def note(ctx: Ctx, key: str, body: str) -> dict:
    """Add a note to a ticket that is not done."""
    if get(ctx, key)["status"] == "done":
        raise ToolError("closed", f"{key} is done")
    query = "INSERT INTO notes (key, body) VALUES (?, ?) RETURNING id"
    return dict(ctx.db.rows(query, key, body)[0])


@world.tool
def share(ctx: Ctx, key: str) -> str:
    """Make a link to a ticket."""
    link = str(ctx.ids.uuid())
    ctx.db.execute("INSERT INTO links VALUES (?, ?, NULL)", link, get(ctx, key)["key"])
    return link
