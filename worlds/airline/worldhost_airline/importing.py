"""Loading the original's three files into the tables."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from worldhost import Ctx
from worldhost_airline import data
from worldhost_airline.lists import LEGS, PASSENGERS, PAYMENTS, type_of
from worldhost_airline.records import ADDRESS, FLIGHT, PERSON, RESERVATION, TIMES, Record

_Rows: TypeAlias = Iterator[tuple[str, tuple[Any, ...]]]


def _values(record: Record, names: tuple[str, ...]) -> list[Any]:
    return [record[name] for name in names]


def _flight_rows(flights: Record) -> _Rows:
    for position, (number, flight) in enumerate(flights.items()):
        yield "flights", (number, position, *_values(flight, FLIGHT[1:]))
        for date, day in flight["dates"].items():
            yield "departures", (number, date, day["status"], *map(day.get, TIMES))
            for place, (cabin, price) in enumerate(day.get("prices", {}).items()):
                yield "fares", (number, date, cabin, place, day["available_seats"][cabin], price)


def _user_rows(users: Record) -> _Rows:
    for key, user in users.items():
        name, address = _values(user["name"], PERSON[:2]), _values(user["address"], ADDRESS)
        yield "users", (key, *name, *address, user["email"], user["dob"], user["membership"])
        for payment_id, method in user["payment_methods"].items():
            card, amount = (method.get("brand"), method.get("last_four")), method.get("amount")
            details = method["source"], *card, amount, type_of(amount)
            yield "payment_methods", (key, payment_id, *details)
        for position, person in enumerate(user["saved_passengers"]):
            yield "saved_passengers", (key, position, *_values(person, PERSON))
        for position, reservation_id in enumerate(user["reservations"]):
            yield "user_reservations", (key, position, reservation_id)


def _reservation_rows(reservations: Record) -> _Rows:
    for key, reservation in reservations.items():
        yield "reservations", (*_values(reservation, RESERVATION), reservation.get("status"))
        for kind in (LEGS, PASSENGERS, PAYMENTS):
            for position, item in enumerate(reservation[kind.name]):
                yield kind.table, (key, position, *kind.cells(item))


_READERS: dict[str, Callable[[Record], _Rows]] = {
    "flights.json": _flight_rows,
    "users.json": _user_rows,
    "reservations.json": _reservation_rows,
}


def fill(ctx: Ctx) -> None:
    tables: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    for name, rows_of in _READERS.items():
        with data.reading(name) as path:
            for table, row in rows_of(json.loads(path.read_bytes())):
                tables[table].append(row)
    # Its rows refer to reservations, so it goes last.
    for table in sorted(tables, key=lambda each: each == "user_reservations"):
        marks = ", ".join("?" * len(tables[table][0]))
        ctx.db.executemany(f"INSERT INTO {table} VALUES ({marks})", tables[table])
