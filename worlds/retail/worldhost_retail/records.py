"""Reading rows, and shaping them as the original's records."""

from __future__ import annotations

import json
from typing import Any, TypeAlias

from worldhost import Db, ToolError

Record: TypeAlias = dict[str, Any]

ADDRESS = ("address1", "address2", "city", "country", "state", "zip")


def dollars(cents: int) -> float:
    return cents / 100


def _find(db: Db, kind: str, query: str, key: str) -> Record:
    row = db.one(query, key)
    if row is None:
        raise ToolError("not_found", f"There is no {kind} with the id {key[:80]!r}.")
    return row


def find_order(db: Db, order_id: str) -> Record:
    return _find(db, "order", "SELECT * FROM orders WHERE order_id = ?", order_id)


def find_user(db: Db, user_id: str) -> Record:
    return _find(db, "user", "SELECT * FROM users WHERE user_id = ?", user_id)


def find_variant(db: Db, item_id: str) -> Record:
    return _find(db, "item", "SELECT * FROM variants WHERE item_id = ?", item_id)


def items_of(db: Db, order_id: str) -> list[Record]:
    return db.rows(
        "SELECT i.*, v.product_id, p.name FROM order_items i JOIN variants v USING (item_id)"
        " JOIN products p USING (product_id) WHERE i.order_id = ? ORDER BY i.position",
        order_id,
    )


def payments_of(db: Db, order_id: str) -> list[Record]:
    return db.rows("SELECT * FROM payments WHERE order_id = ? ORDER BY position", order_id)


def variant_record(row: Record) -> Record:
    return {
        "item_id": row["item_id"],
        "options": json.loads(row["options"]),
        "available": bool(row["available"]),
        "price": dollars(row["price_cents"]),
    }


def product_record(db: Db, product_id: str) -> Record:
    product = _find(db, "product", "SELECT * FROM products WHERE product_id = ?", product_id)
    variants = db.rows("SELECT * FROM variants WHERE product_id = ? ORDER BY position", product_id)
    return {
        "name": product["name"],
        "product_id": product_id,
        "variants": {row["item_id"]: variant_record(row) for row in variants},
    }


def _method_record(row: Record) -> Record:
    method = {"source": row["source"], "id": row["payment_method_id"]}
    if row["source"] == "credit_card":
        return method | {"brand": row["brand"], "last_four": row["last_four"]}
    if row["source"] == "gift_card":
        return method | {"balance": dollars(row["balance_cents"])}
    return method


def user_record(db: Db, user_id: str) -> Record:
    user = find_user(db, user_id)
    methods = db.rows("SELECT * FROM payment_methods WHERE user_id = ? ORDER BY position", user_id)
    orders = db.rows("SELECT order_id FROM orders WHERE user_id = ? ORDER BY position", user_id)
    return {
        "user_id": user_id,
        "name": {"first_name": user["first_name"], "last_name": user["last_name"]},
        "address": {part: user[part] for part in ADDRESS},
        "email": user["email"],
        "payment_methods": {row["payment_method_id"]: _method_record(row) for row in methods},
        "orders": [row["order_id"] for row in orders],
    }


def _fulfillment_records(db: Db, order_id: str) -> list[Record]:
    found: dict[int, Record] = {}
    for row in db.rows(
        "SELECT f.position, f.tracking_ids, i.item_id FROM fulfillments f"
        " LEFT JOIN fulfilled_items i ON (i.order_id, i.fulfillment) = (f.order_id, f.position)"
        " WHERE f.order_id = ? ORDER BY f.position, i.position",
        order_id,
    ):
        if row["position"] not in found:
            found[row["position"]] = {
                "tracking_id": json.loads(row["tracking_ids"]),
                "item_ids": [],
            }
        if row["item_id"] is not None:
            found[row["position"]]["item_ids"].append(row["item_id"])
    return list(found.values())


def order_record(db: Db, order_id: str) -> Record:
    order = find_order(db, order_id)
    exchange, returned = order["exchange_payment_method_id"], order["return_payment_method_id"]

    def requested(name: str) -> list[str]:
        query = "SELECT item_id FROM requested_items WHERE order_id = ? AND list = ?"
        return [row["item_id"] for row in db.rows(f"{query} ORDER BY position", order_id, name)]

    return {
        "order_id": order_id,
        "user_id": order["user_id"],
        "address": {part: order[part] for part in ADDRESS},
        "items": [
            {
                "name": item["name"],
                "product_id": item["product_id"],
                "item_id": item["item_id"],
                "price": dollars(item["price_cents"]),
                "options": json.loads(item["options"]),
            }
            for item in items_of(db, order_id)
        ],
        "status": order["status"],
        "fulfillments": _fulfillment_records(db, order_id),
        "payment_history": [
            {
                "transaction_type": entry["transaction_type"],
                "amount": dollars(entry["amount_cents"]),
                "payment_method_id": entry["payment_method_id"],
            }
            for entry in payments_of(db, order_id)
        ],
        "cancel_reason": order["cancel_reason"],
        "exchange_items": exchange and requested("exchange_items"),
        "exchange_new_items": exchange and requested("exchange_new_items"),
        "exchange_payment_method_id": exchange,
        "exchange_price_difference": exchange and dollars(order["exchange_difference_cents"]),
        "return_items": returned and requested("return_items"),
        "return_payment_method_id": returned,
    }
