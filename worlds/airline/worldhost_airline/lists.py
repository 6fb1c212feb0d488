"""A reservation's three lists, whose items read back exactly as the agent sent them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from worldhost import Db


def type_of(amount: float | None) -> str:
    """What SQLite's `typeof` calls an amount."""
    return "null" if amount is None else "integer" if isinstance(amount, int) else "real"


@dataclass(frozen=True)
class ItemList:
    """A list by its `name` in a reservation, with its table and the keys that have a column."""

    name: str
    table: str
    keys: tuple[str, ...]

    def cells(self, item: dict[str, Any]) -> list[Any]:
        """The item's row, from the column after `position`."""
        extra = dict(item)
        cells = [
            extra.pop(key) if key in ("price", "amount") or isinstance(item.get(key), str) else None
            for key in self.keys
        ]
        if "amount" in self.keys:
            cells.append(type_of(item["amount"]))
        return [*cells, json.dumps(extra) if extra else None]

    def read(self, db: Db, reservation_id: str) -> list[dict[str, Any]]:
        items = []
        for row in db.rows(
            f"SELECT item.*, k.keys FROM {self.table} item LEFT JOIN key_orders k"
            " ON (k.reservation_id, k.list, k.position) = (?1, ?2, item.position)"
            " WHERE item.reservation_id = ?1 ORDER BY item.position",
            reservation_id,
            self.name,
        ):
            values = row | json.loads(row["extra"] or "{}")
            keys = self.keys if row["keys"] is None else json.loads(row["keys"])
            items.append({key: values[key] for key in keys})
        return items

    def append(self, db: Db, reservation_id: str, items: Sequence[dict[str, Any]]) -> None:
        first = len(db.rows(f"SELECT 1 FROM {self.table} WHERE reservation_id = ?", reservation_id))
        for position, item in enumerate(items, first):
            row = [reservation_id, position, *self.cells(item)]
            db.execute(f"INSERT INTO {self.table} VALUES ({', '.join('?' * len(row))})", *row)
            if tuple(item) != self.keys:
                order = reservation_id, self.name, position, json.dumps(list(item))
                db.execute("INSERT INTO key_orders VALUES (?, ?, ?, ?)", *order)

    def replace(self, db: Db, reservation_id: str, items: Sequence[dict[str, Any]]) -> None:
        db.execute(f"DELETE FROM {self.table} WHERE reservation_id = ?", reservation_id)
        db.execute(
            "DELETE FROM key_orders WHERE reservation_id = ? AND list = ?",
            reservation_id,
            self.name,
        )
        self.append(db, reservation_id, items)


LEGS = ItemList("flights", "legs", ("origin", "destination", "flight_number", "date", "price"))
PASSENGERS = ItemList("passengers", "passengers", ("first_name", "last_name", "dob"))
PAYMENTS = ItemList("payment_history", "payments", ("payment_id", "amount"))
