"""The world that `tests/samples/` was made from. A change to it would orphan the samples."""

from pathlib import Path

import worldhost

SAMPLES = Path(__file__).parents[1] / "samples"

ledger = worldhost.World(
    "ledger", "1.0.0", "CREATE TABLE fees (id INTEGER PRIMARY KEY, amount REAL, stub BLOB) STRICT;"
)
world = worldhost.World(
    "library",
    "1.0.0",
    "CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT, loan TEXT, lent_at TEXT) STRICT;",
    fixtures_dir=SAMPLES / "fixtures",
)
world.add_world(ledger)
world.add_scenarios(SAMPLES / "scenarios")


@ledger.tool
def charge(ctx, amount: float) -> dict:
    """Charge a fee."""
    return ctx.db.one("INSERT INTO fees VALUES (NULL, ?, x'00ff') RETURNING id", amount)


@world.tool
def lend(ctx, id: int) -> dict:
    """Lend a book."""
    sql = "UPDATE books SET loan = ?, lent_at = ? WHERE id = ? RETURNING *"
    if book := ctx.db.one(sql, ctx.ids.uuid(), ctx.clock.iso(), id):
        return book
    raise worldhost.ToolError("not_found", f"no book {id}")


@world.tool
def discard(ctx, id: int) -> None:
    """Discard a book."""
    ctx.db.execute("DELETE FROM books WHERE id = ?", id)
