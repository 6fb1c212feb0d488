"""The checks and the money movements that the writing tools share."""

from __future__ import annotations

from collections.abc import Sequence

from worldhost import Db, ToolError
from worldhost_airline import records
from worldhost_airline.lists import PAYMENTS, type_of
from worldhost_airline.records import Record


def priced(db: Db, leg: Record, cabin: str, seats: int) -> Record:
    """`leg` with its price and airports, if it is on sale with that many seats."""
    number, date = leg["flight_number"], leg["date"]
    day = records.departure_record(db, records.find_flight(db, number), date)
    if day is None:
        raise ToolError("not_found", f"Flight {number} does not fly on {date[:80]!r}.")
    if day["status"] != "available":
        raise ToolError("not_available", f"Flight {number} cannot be booked on {date}.")
    if cabin not in day["prices"]:
        raise ToolError("not_found", f"The cabin must be one of {', '.join(day['prices'])}.")
    if day["available_seats"][cabin] < seats:
        raise ToolError("not_enough_seats", f"Flight {number} has too few seats in that cabin.")
    return with_fare(leg, day["prices"][cabin], day)


def with_fare(leg: Record, price: int, route: Record) -> Record:
    return leg | {"price": price, "origin": route["origin"], "destination": route["destination"]}


def fares(legs: Sequence[Record], seats: int) -> int:
    return seats * sum(int(leg["price"]) for leg in legs)


def method_of(db: Db, user_id: str, payment_id: str) -> Record:
    method = db.one(
        "SELECT * FROM payment_methods WHERE user_id = ? AND payment_id = ?", user_id, payment_id
    )
    if method is None:
        raise ToolError("not_found", f"The customer has no payment method {payment_id[:80]!r}.")
    return method


def require_funds(method: Record, amount: float) -> None:
    if method["amount"] is not None and method["amount"] < amount:
        raise ToolError("insufficient_balance", f"{method['payment_id']} holds too little.")


def take(db: Db, method: Record, amount: float) -> None:
    """Debit a gift card, or use up a certificate whole."""
    key, where = (method["user_id"], method["payment_id"]), "user_id = ? AND payment_id = ?"
    if method["source"] == "certificate":
        db.execute(f"DELETE FROM payment_methods WHERE {where}", *key)
    elif method["source"] == "gift_card":
        left = method["amount"] - amount
        db.execute(
            f"UPDATE payment_methods SET amount = ?, amount_type = ? WHERE {where}",
            left,
            type_of(left),
            *key,
        )


def pay_for_change(db: Db, reservation: Record, payment_id: str, amount: int) -> None:
    """Charge `amount`, or refund it if it is negative. The method is checked even for 0."""
    method = method_of(db, reservation["user_id"], payment_id)
    if method["source"] == "certificate":
        raise ToolError("certificate_not_allowed", "A certificate cannot pay for a change.")
    require_funds(method, amount)
    if amount != 0:
        take(db, method, amount)
        payment = {"payment_id": payment_id, "amount": amount}
        PAYMENTS.append(db, reservation["reservation_id"], [payment])
