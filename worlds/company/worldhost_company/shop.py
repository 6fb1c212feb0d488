"""A shop that takes its money through payments, and keeps those tools from the agent."""

from typing import Annotated, Any

from pydantic import Field

from worldhost import Ctx, ToolError, World
from worldhost_company import payments

SCHEMA = """
CREATE TABLE products (sku TEXT PRIMARY KEY, name TEXT NOT NULL, cents INTEGER NOT NULL) STRICT;
CREATE TABLE orders (
    number INTEGER PRIMARY KEY,
    sku TEXT NOT NULL REFERENCES products (sku),
    quantity INTEGER NOT NULL,
    charge_id TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('paid', 'cancelled'))
) STRICT;
"""

world = World("shop", "1.0.0", SCHEMA)
world.use("error_handler", codes={"invalid_arguments": "BAD_REQUEST"})
world.add_world(payments.world, tool_allow_list=[])

OrderNumber = Annotated[int, Field(gt=0, lt=10**10)]


@world.tool(read_only=True)
def list_products(ctx: Ctx) -> list[dict[str, Any]]:
    """What the shop sells, with prices in cents."""
    return ctx.db.rows("SELECT * FROM products ORDER BY sku")


@world.tool
def place_order(
    ctx: Ctx, sku: str, quantity: Annotated[int, Field(gt=0, le=100)] = 1
) -> dict[str, Any] | None:
    """Order a product and charge for it."""
    product = ctx.db.one("SELECT cents FROM products WHERE sku = ?", sku)
    if product is None:
        raise ToolError("NOT_FOUND", f"no product has the SKU {sku!r:.80}")
    charge = ctx.worlds.payments.call(payments.create_charge, cents=product["cents"] * quantity)
    return ctx.db.one(
        "INSERT INTO orders SELECT coalesce(max(number), 1000) + 1, ?, ?, ?, 'paid' FROM orders"
        " RETURNING *",
        sku,
        quantity,
        charge["id"],
    )


@world.tool
def cancel_order(ctx: Ctx, number: OrderNumber) -> dict[str, Any]:
    """Cancel a paid order and refund it."""
    order = ctx.db.one(
        "UPDATE orders SET status = 'cancelled' WHERE number = ? AND status = 'paid' RETURNING *",
        number,
    )
    if order is None:
        raise ToolError("NOT_FOUND", f"no paid order has the number {number}")
    # Last, because it commits in its own store whatever happens here afterwards.
    ctx.worlds.payments.call(payments.refund_charge, charge_id=order["charge_id"])
    return order
