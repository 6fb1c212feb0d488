"""Loading the original's db.json into the tables."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from worldhost import Ctx
from worldhost_retail import data
from worldhost_retail.records import ADDRESS

_Rows = Iterator[tuple[str, tuple[Any, ...]]]


def _cents(dollars: float) -> int:
    return round(dollars * 100)


def _address(record: dict[str, Any]) -> list[str]:
    return [record["address"][part] for part in ADDRESS]


def _product_rows(product: dict[str, Any]) -> _Rows:
    yield "products", (product["product_id"], product["name"])
    for position, variant in enumerate(product["variants"].values()):
        offer = json.dumps(variant["options"]), variant["available"], _cents(variant["price"])
        yield "variants", (variant["item_id"], product["product_id"], position, *offer)


def _user_rows(user: dict[str, Any], position: int) -> _Rows:
    name = user["name"]["first_name"], user["name"]["last_name"]
    yield "users", (user["user_id"], position, *name, user["email"], *_address(user))
    for place, method in enumerate(user["payment_methods"].values()):
        balance = _cents(method["balance"]) if "balance" in method else None
        details = method["source"], method.get("brand"), method.get("last_four"), balance
        yield "payment_methods", (method["id"], user["user_id"], place, *details)


def _order_rows(order: dict[str, Any], position: int) -> _Rows:
    key, no_request = order["order_id"], (None,) * 4
    yield (
        "orders",
        (key, order["user_id"], position, order["status"], *_address(order), *no_request),
    )
    for place, item in enumerate(order["items"]):
        as_ordered = item["item_id"], _cents(item["price"]), json.dumps(item["options"])
        yield "order_items", (key, place, *as_ordered)
    for place, entry in enumerate(order["payment_history"]):
        moved = entry["transaction_type"], _cents(entry["amount"]), entry["payment_method_id"]
        yield "payments", (key, place, *moved)
    for number, fulfillment in enumerate(order["fulfillments"]):
        yield "fulfillments", (key, number, json.dumps(fulfillment["tracking_id"]))
        for place, item_id in enumerate(fulfillment["item_ids"]):
            yield "fulfilled_items", (key, number, place, item_id)


def _rows(database: dict[str, Any]) -> _Rows:
    for product in database["products"].values():
        yield from _product_rows(product)
    for position, user in enumerate(database["users"].values()):
        yield from _user_rows(user, position)
    for order in database["orders"].values():
        listed = database["users"][order["user_id"]]["orders"]
        yield from _order_rows(order, listed.index(order["order_id"]))


def fill(ctx: Ctx) -> None:
    with data.reading("db.json"):
        rows = list(_rows(data.read_json("db.json")))
    for table, row in rows:
        ctx.db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
