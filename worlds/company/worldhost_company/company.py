"""The host: one flat list of tools over five stores."""

from typing import Annotated, Any

from pydantic import Field

import projecttracker
from worldhost import Call, Ctx, Handler, World, WorldHandle, Worlds
from worldhost_company import payments, shop

SCHEMA = """
CREATE TABLE complaints (
    order_number INTEGER PRIMARY KEY,
    reason TEXT NOT NULL,
    created_at TEXT NOT NULL
) STRICT;
"""

world = World("company", "1.0.0", SCHEMA, description="A shop, its payments and its issue tracker.")
world.add_world(
    projecttracker.world,
    name="tracker",
    tool_allow_list=["get_issue", "create_issue", "add_comment"],
)
world.add_world(shop.world, tool_prefix="shop_")
world.add_world(payments.world, tool_prefix="pay_")
world.add_world(
    payments.world, name="payments_eu", store="eu", tool_prefix="eu_", startup={"currency": "eur"}
)


class CompanyWorlds(Worlds):
    tracker: WorldHandle
    shop: WorldHandle
    payments: WorldHandle
    payments_eu: WorldHandle


@world.middleware
def mark_european_calls(ctx: Ctx[CompanyWorlds], call: Call, next_: Handler) -> Any:
    if call.node == "payments_eu":
        call.mark("europe")
    return next_(ctx, call)


@world.tool
def handle_complaint(
    ctx: Ctx[CompanyWorlds],
    order_number: shop.OrderNumber,
    reason: Annotated[str, Field(min_length=1, max_length=1000)],
) -> dict[str, Any]:
    """Cancel and refund an order, and keep the customer's reason."""
    order = ctx.worlds.shop.call(shop.cancel_order, number=order_number)
    ctx.db.execute("INSERT INTO complaints VALUES (?, ?, ?)", order_number, reason, ctx.clock.iso())
    return order
