"""Reading rows, and shaping them as the original's records."""

from __future__ import annotations

from typing import Any, TypeAlias

from worldhost import Db, ToolError
from worldhost_airline.lists import LEGS, PASSENGERS, PAYMENTS

Record: TypeAlias = dict[str, Any]

ADDRESS = ("address1", "address2", "city", "country", "state", "zip")
PERSON = PASSENGERS.keys
FLIGHT = (
    "flight_number",
    "origin",
    "destination",
    "scheduled_departure_time_est",
    "scheduled_arrival_time_est",
)
TIMES = (
    "actual_departure_time_est",
    "actual_arrival_time_est",
    "estimated_departure_time_est",
    "estimated_arrival_time_est",
)
_BEFORE_LISTS = ("reservation_id", "user_id", "origin", "destination", "flight_type", "cabin")
_AFTER_LISTS = ("created_at", "total_baggages", "nonfree_baggages", "insurance")
RESERVATION = _BEFORE_LISTS + _AFTER_LISTS


def _present(row: Record, *names: str) -> Record:
    return {name: row[name] for name in names if row[name] is not None}


def _find(db: Db, kind: str, query: str, key: str) -> Record:
    row = db.one(query, key)
    if row is None:
        raise ToolError("not_found", f"There is no {kind} {key[:80]!r}.")
    return row


def find_user(db: Db, user_id: str) -> Record:
    return _find(db, "user", "SELECT * FROM users WHERE user_id = ?", user_id)


def find_flight(db: Db, number: str) -> Record:
    return _find(db, "flight", "SELECT * FROM flights WHERE flight_number = ?", number)


def user_record(db: Db, user_id: str) -> Record:
    user = find_user(db, user_id)

    def rows_of(table: str, order: str = "position") -> list[Record]:
        return db.rows(f"SELECT * FROM {table} WHERE user_id = ? ORDER BY {order}", user_id)

    methods = {
        row["payment_id"]: _present(row, "source", "brand", "last_four", "amount")
        | {"id": row["payment_id"]}
        for row in rows_of("payment_methods", "rowid")
    }
    return {
        "name": _present(user, "first_name", "last_name"),
        "address": _present(user, *ADDRESS),
        "email": user["email"],
        "dob": user["dob"],
        "payment_methods": methods,
        "saved_passengers": [_present(row, *PERSON) for row in rows_of("saved_passengers")],
        "membership": user["membership"],
        "reservations": [row["reservation_id"] for row in rows_of("user_reservations")],
    }


def reservation_record(db: Db, key: str) -> Record:
    row = _find(db, "reservation", "SELECT * FROM reservations WHERE reservation_id = ?", key)
    lists = {kind.name: kind.read(db, key) for kind in (LEGS, PASSENGERS, PAYMENTS)}
    return _present(row, *_BEFORE_LISTS) | lists | _present(row, *_AFTER_LISTS, "status")


def departure_record(db: Db, flight: Record, date: str) -> Record | None:
    """A flight with its status, times, seats and prices on one date. None if it has no such day."""
    key = flight["flight_number"], date
    day = db.one("SELECT * FROM departures WHERE flight_number = ? AND date = ?", *key)
    if day is None:
        return None
    record = _present(flight, *FLIGHT) | _present(day, "status", *TIMES)
    fares = db.rows(
        "SELECT * FROM fares WHERE flight_number = ? AND date = ? ORDER BY position", *key
    )
    if fares:
        record["available_seats"] = {fare["cabin"]: fare["seats"] for fare in fares}
        record["prices"] = {fare["cabin"]: fare["price"] for fare in fares}
    return record
