"""A payments account. It knows nothing of the worlds that add it."""

from typing import Annotated, Any

from pydantic import Field

from worldhost import Ctx, ToolError, World

SCHEMA = """
CREATE TABLE charges (
    id TEXT PRIMARY KEY,
    cents INTEGER NOT NULL CHECK (cents > 0),
    currency TEXT NOT NULL,
    refunded INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL
) STRICT;
"""

world = World("payments", "1.0.0", SCHEMA)
world.use("error_handler", codes={"invalid_arguments": "invalid_request"})


@world.instance_startup
def open_account(ctx: Ctx, *, currency: str = "usd") -> None:
    ctx.state["currency"] = currency


@world.tool
def create_charge(ctx: Ctx, cents: Annotated[int, Field(gt=0, lt=10**10)]) -> dict[str, Any]:
    """Charge an amount, in the account's currency."""
    charge = {"id": ctx.ids.uuid(), "cents": cents, "currency": ctx.state["currency"]}
    ctx.db.execute("INSERT INTO charges VALUES (?, ?, ?, 0, ?)", *charge.values(), ctx.clock.iso())
    return charge


@world.tool
def refund_charge(ctx: Ctx, charge_id: str) -> dict[str, Any]:
    """Refund the whole of a charge."""
    charge = ctx.db.one(
        "UPDATE charges SET refunded = 1 WHERE id = ? AND NOT refunded RETURNING *", charge_id
    )
    if charge is None:
        raise ToolError("not_refundable", "there is no such charge, or it was refunded already")
    return charge


@world.tool(read_only=True)
def list_charges(ctx: Ctx) -> list[dict[str, Any]]:
    """The account's charges, oldest first."""
    return ctx.db.rows("SELECT * FROM charges ORDER BY rowid")
