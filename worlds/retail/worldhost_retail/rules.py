"""The checks and the money movements that the writing tools share."""

from __future__ import annotations

from collections import Counter

from worldhost import Db, ToolError
from worldhost_retail import records
from worldhost_retail.records import Record, dollars


def order_in_status(db: Db, order_id: str, status: str, *, loosely: bool = False) -> Record:
    """With `loosely`, 'pending (item modified)' counts as 'pending'."""
    order = records.find_order(db, order_id)
    if not (status in order["status"] if loosely else status == order["status"]):
        raise ToolError(
            "wrong_status", f"This needs an order that is {status}; it is {order['status']}."
        )
    return order


def method_of(db: Db, order: Record, payment_method_id: str) -> Record:
    method = db.one(
        "SELECT * FROM payment_methods WHERE payment_method_id = ? AND user_id = ?",
        payment_method_id,
        order["user_id"],
    )
    if method is None:
        raise ToolError("not_found", "The order's customer has no payment method with that id.")
    return method


def require_funds(method: Record, cents: int) -> None:
    balance = method["balance_cents"]
    if balance is not None and balance < cents:
        raise ToolError(
            "insufficient_balance",
            f"The gift card holds {dollars(balance):.2f}, and {dollars(cents):.2f} is needed.",
        )


def record_payment(db: Db, order_id: str, kind: str, cents: int, payment_method_id: str) -> None:
    """Add to the order's history. A gift card's balance moves at once."""
    db.execute(
        "INSERT INTO payments SELECT ?1, count(*), ?2, ?3, ?4 FROM payments WHERE order_id = ?1",
        order_id,
        kind,
        cents,
        payment_method_id,
    )
    db.execute(
        "UPDATE payment_methods SET balance_cents = balance_cents + ?"
        " WHERE payment_method_id = ? AND source = 'gift_card'",
        cents if kind == "refund" else -cents,
        payment_method_id,
    )


def require_items(items: list[Record], item_ids: list[str]) -> None:
    if lacking := Counter(item_ids) - Counter(item["item_id"] for item in items):
        item_id = next(iter(lacking))[:80]
        raise ToolError("not_found", f"The order holds fewer of item {item_id!r} than are listed.")


def first_with(items: list[Record], item_id: str) -> Record:
    return next(item for item in items if item["item_id"] == item_id)


def price_swap(
    db: Db, items: list[Record], item_ids: list[str], new_item_ids: list[str]
) -> tuple[list[Record], int]:
    """The new variants, and how many cents more they cost than the items that they replace."""
    require_items(items, item_ids)
    if len(item_ids) != len(new_item_ids):
        raise ToolError("invalid_items", "Give exactly one new item for each old one.")
    variants, difference = [], 0
    for item_id, new_item_id in zip(item_ids, new_item_ids, strict=True):
        item, variant = first_with(items, item_id), records.find_variant(db, new_item_id)
        if variant["product_id"] != item["product_id"]:
            raise ToolError("invalid_items", f"Item {new_item_id} is not a {item['name']}.")
        if not variant["available"]:
            raise ToolError("unavailable", f"Item {new_item_id} is out of stock.")
        variants.append(variant)
        difference += variant["price_cents"] - item["price_cents"]
    return variants, difference
