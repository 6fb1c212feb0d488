"""The tools that write. A call that raises is rolled back by the host."""

from collections.abc import Callable

from worldhost import Ctx, ToolError
from worldhost_retail import records, rules
from worldhost_retail.arguments import (
    Address1,
    Address2,
    City,
    Country,
    ItemIds,
    NewItemIds,
    OrderId,
    PaymentMethodId,
    State,
    UserId,
    Zip,
)
from worldhost_retail.records import Record

_REASONS = ("no longer needed", "ordered by mistake")
_SET_ADDRESS = "SET address1 = ?, address2 = ?, city = ?, state = ?, country = ?, zip = ?"


def _update_order(ctx: Ctx, order_id: str, **columns: object) -> Record:
    assignments = ", ".join(f"{column} = ?" for column in columns)
    ctx.db.execute(
        f"UPDATE orders SET {assignments} WHERE order_id = ?", *columns.values(), order_id
    )
    return records.order_record(ctx.db, order_id)


def _request(ctx: Ctx, order_id: str, name: str, item_ids: list[str]) -> None:
    ctx.db.executemany(
        "INSERT INTO requested_items VALUES (?, ?, ?, ?)",
        [(order_id, name, *entry) for entry in enumerate(sorted(item_ids))],
    )


def modify_user_address(
    ctx: Ctx,
    user_id: UserId,
    address1: Address1,
    address2: Address2,
    city: City,
    state: State,
    country: Country,
    zip: Zip,
) -> Record:
    """Replace a customer's default address. Orders keep theirs. Get the customer's yes first."""
    address = address1, address2, city, state, country, zip
    ctx.db.execute(f"UPDATE users {_SET_ADDRESS} WHERE user_id = ?", *address, user_id)
    return records.user_record(ctx.db, user_id)


def modify_pending_order_address(
    ctx: Ctx,
    order_id: OrderId,
    address1: Address1,
    address2: Address2,
    city: City,
    state: State,
    country: Country,
    zip: Zip,
) -> Record:
    """Replace the shipping address of a pending order. Get the customer's yes first."""
    rules.order_in_status(ctx.db, order_id, "pending", loosely=True)
    address = address1, address2, city, state, country, zip
    ctx.db.execute(f"UPDATE orders {_SET_ADDRESS} WHERE order_id = ?", *address, order_id)
    return records.order_record(ctx.db, order_id)


def cancel_pending_order(ctx: Ctx, order_id: OrderId, reason: str) -> Record:
    """Cancel a whole pending order and refund it. Get the customer's yes first.

    A gift card is refunded at once; other methods take 5 to 7 business days.

    Args:
        reason: Only two are accepted: 'ordered by mistake' and 'no longer needed'.
    """
    rules.order_in_status(ctx.db, order_id, "pending")
    if reason not in _REASONS:
        raise ToolError("invalid_reason", "The reason must be '{}' or '{}'.".format(*_REASONS))
    # As in the original, an entry that was itself a refund is refunded too.
    for entry in records.payments_of(ctx.db, order_id):
        rules.record_payment(
            ctx.db, order_id, "refund", entry["amount_cents"], entry["payment_method_id"]
        )
    return _update_order(ctx, order_id, status="cancelled", cancel_reason=reason)


def modify_pending_order_payment(
    ctx: Ctx, order_id: OrderId, payment_method_id: PaymentMethodId
) -> Record:
    """Move the charge for a pending order to another method. Get the customer's yes first."""
    order = rules.order_in_status(ctx.db, order_id, "pending", loosely=True)
    method = rules.method_of(ctx.db, order, payment_method_id)
    history = records.payments_of(ctx.db, order_id)
    if [entry["transaction_type"] for entry in history] != ["payment"]:
        raise ToolError("invalid_payment", "The order's history must be a single payment.")
    cents, old_method = history[0]["amount_cents"], history[0]["payment_method_id"]
    if old_method == payment_method_id:
        raise ToolError("invalid_payment", "The order is already paid with that method.")
    rules.require_funds(method, cents)
    rules.record_payment(ctx.db, order_id, "payment", cents, payment_method_id)
    rules.record_payment(ctx.db, order_id, "refund", cents, old_method)
    return records.order_record(ctx.db, order_id)


def modify_pending_order_items(
    ctx: Ctx,
    order_id: OrderId,
    item_ids: ItemIds,
    new_item_ids: NewItemIds,
    payment_method_id: PaymentMethodId,
) -> Record:
    """Swap items of a pending order for other variants, and charge or refund the difference.

    It works once for an order, which then cannot be cancelled. Get the customer's yes first.
    """
    order = rules.order_in_status(ctx.db, order_id, "pending")
    items = records.items_of(ctx.db, order_id)
    variants, difference = rules.price_swap(ctx.db, items, item_ids, new_item_ids)
    pairs = list(zip(item_ids, new_item_ids, strict=True))
    if any(old == new for old, new in pairs):
        raise ToolError("invalid_items", "Each new item must differ from the one that it replaces.")
    rules.require_funds(rules.method_of(ctx.db, order, payment_method_id), difference)
    kind = "payment" if difference > 0 else "refund"
    rules.record_payment(ctx.db, order_id, kind, abs(difference), payment_method_id)
    for old, new in pairs:
        item = rules.first_with(items, old)
        item["item_id"] = new
        # As in the original, every replaced item takes the last variant's price and options.
        ctx.db.execute(
            "UPDATE order_items SET item_id = ?, price_cents = ?, options = ?"
            " WHERE order_id = ? AND position = ?",
            *(new, variants[-1]["price_cents"], variants[-1]["options"]),
            *(order_id, item["position"]),
        )
    return _update_order(ctx, order_id, status="pending (item modified)")


def exchange_delivered_order_items(
    ctx: Ctx,
    order_id: OrderId,
    item_ids: ItemIds,
    new_item_ids: NewItemIds,
    payment_method_id: PaymentMethodId,
) -> Record:
    """Request an exchange of delivered items; the method settles the difference in price.

    An order gets one exchange or one return, so list every item. Get the customer's yes first.
    """
    order = rules.order_in_status(ctx.db, order_id, "delivered")
    items = records.items_of(ctx.db, order_id)
    _, difference = rules.price_swap(ctx.db, items, item_ids, new_item_ids)
    rules.require_funds(rules.method_of(ctx.db, order, payment_method_id), difference)
    _request(ctx, order_id, "exchange_items", item_ids)
    _request(ctx, order_id, "exchange_new_items", new_item_ids)
    return _update_order(
        ctx,
        order_id,
        status="exchange requested",
        exchange_payment_method_id=payment_method_id,
        exchange_difference_cents=difference,
    )


def return_delivered_order_items(
    ctx: Ctx, order_id: OrderId, item_ids: ItemIds, payment_method_id: PaymentMethodId
) -> Record:
    """Request a return of delivered items, refunded to the original method or to a gift card.

    An order gets one exchange or one return, so list every item. Get the customer's yes first.
    """
    order = rules.order_in_status(ctx.db, order_id, "delivered")
    method = rules.method_of(ctx.db, order, payment_method_id)
    original = [entry["payment_method_id"] for entry in records.payments_of(ctx.db, order_id)[:1]]
    if method["source"] != "gift_card" and payment_method_id not in original:
        raise ToolError("invalid_payment", "A refund goes to the original method or a gift card.")
    rules.require_items(records.items_of(ctx.db, order_id), item_ids)
    _request(ctx, order_id, "return_items", item_ids)
    return _update_order(
        ctx, order_id, status="return requested", return_payment_method_id=payment_method_id
    )


TOOLS: tuple[Callable[..., object], ...] = (
    modify_user_address,
    modify_pending_order_address,
    cancel_pending_order,
    modify_pending_order_payment,
    modify_pending_order_items,
    exchange_delivered_order_items,
    return_delivered_order_items,
)
