"""The tools that write. A call that raises is rolled back by the host."""

from collections.abc import Callable

from worldhost import Ctx, Db, ToolError
from worldhost_airline import records, rules
from worldhost_airline.arguments import (
    Cabin,
    Destination,
    Dollars,
    Flights,
    FlightType,
    Insurance,
    NonfreeBags,
    Origin,
    Passengers,
    PaymentId,
    Payments,
    ReservationId,
    TotalBags,
    UserId,
)
from worldhost_airline.lists import LEGS, PASSENGERS, PAYMENTS, type_of
from worldhost_airline.records import Record

# The original's ids and time, which its reward compares.
_RESERVATION_IDS = ("HATHAT", "HATHAU", "HATHAV")
_CERTIFICATE_IDS = ("certificate_3221322", "certificate_3221323", "certificate_3221324")
_BOOKED_AT = "2024-05-15T15:00:00"
_BAG_FEE, _INSURANCE_FEE = 50, 30


def _next_reservation_id(db: Db) -> str:
    """The first that is free. With none free, the last is used again."""
    for key in _RESERVATION_IDS:
        if db.one("SELECT 1 FROM reservations WHERE reservation_id = ?", key) is None:
            return key
    return _RESERVATION_IDS[-1]


def _pay_for_booking(db: Db, user_id: str, payments: list[Record], price: int) -> None:
    # Each part is checked alone, so a gift card that is named twice can be overdrawn.
    for payment in payments:
        rules.require_funds(rules.method_of(db, user_id, payment["payment_id"]), payment["amount"])
    paid = sum(payment["amount"] for payment in payments)
    if paid != price:
        raise ToolError("wrong_total", f"The price is {price}, and the payments come to {paid}.")
    for payment in payments:
        rules.take(db, rules.method_of(db, user_id, payment["payment_id"]), payment["amount"])


def book_reservation(
    ctx: Ctx,
    user_id: UserId,
    origin: Origin,
    destination: Destination,
    flight_type: FlightType,
    cabin: Cabin,
    flights: Flights,
    passengers: Passengers,
    payment_methods: Payments,
    total_baggages: TotalBags,
    nonfree_baggages: NonfreeBags,
    insurance: Insurance,
) -> Record:
    """Book a trip and take its payment. Returns the new reservation."""
    db, seats = ctx.db, len(passengers)
    records.find_user(db, user_id)
    legs = [rules.priced(db, leg, cabin, seats) for leg in flights]
    fees = _BAG_FEE * nonfree_baggages + (_INSURANCE_FEE * seats if insurance == "yes" else 0)
    _pay_for_booking(db, user_id, payment_methods, rules.fares(legs, seats) + fees)
    key = _next_reservation_id(db)
    db.execute(
        "INSERT OR REPLACE INTO reservations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
        *(key, user_id, origin, destination, flight_type, cabin),
        *(_BOOKED_AT, total_baggages, nonfree_baggages, insurance),
    )
    LEGS.replace(db, key, legs)
    PASSENGERS.replace(db, key, passengers)
    PAYMENTS.replace(db, key, payment_methods)
    db.execute(
        "INSERT INTO user_reservations"
        " SELECT ?1, count(*), ?2 FROM user_reservations WHERE user_id = ?1",
        user_id,
        key,
    )
    return records.reservation_record(db, key)


def _repriced(db: Db, reservation: Record, leg: Record, cabin: str) -> Record:
    """A leg that the reservation has in this cabin keeps its price, even if it has flown."""
    for old in reservation["flights"] if cabin == reservation["cabin"] else ():
        if (old["flight_number"], old["date"]) == (leg["flight_number"], leg["date"]):
            return rules.with_fare(leg, old["price"], old)
    return rules.priced(db, leg, cabin, len(reservation["passengers"]))


def update_reservation_flights(
    ctx: Ctx, reservation_id: ReservationId, cabin: Cabin, flights: Flights, payment_id: PaymentId
) -> Record:
    """Replace all of a reservation's flights, and charge or refund the difference in fares."""
    reservation = records.reservation_record(ctx.db, reservation_id)
    seats = len(reservation["passengers"])
    legs = [_repriced(ctx.db, reservation, leg, cabin) for leg in flights]
    difference = rules.fares(legs, seats) - rules.fares(reservation["flights"], seats)
    rules.pay_for_change(ctx.db, reservation, payment_id, difference)
    # The original leaves the reservation's own `cabin` as it was.
    LEGS.replace(ctx.db, reservation_id, legs)
    return records.reservation_record(ctx.db, reservation_id)


def update_reservation_baggages(
    ctx: Ctx,
    reservation_id: ReservationId,
    total_baggages: TotalBags,
    nonfree_baggages: NonfreeBags,
    payment_id: PaymentId,
) -> Record:
    """Set a reservation's numbers of bags, and charge for each paid bag that is added."""
    reservation = records.reservation_record(ctx.db, reservation_id)
    added = max(0, nonfree_baggages - reservation["nonfree_baggages"])
    rules.pay_for_change(ctx.db, reservation, payment_id, _BAG_FEE * added)
    ctx.db.execute(
        "UPDATE reservations SET total_baggages = ?, nonfree_baggages = ? WHERE reservation_id = ?",
        total_baggages,
        nonfree_baggages,
        reservation_id,
    )
    return records.reservation_record(ctx.db, reservation_id)


def update_reservation_passengers(
    ctx: Ctx, reservation_id: ReservationId, passengers: Passengers
) -> Record:
    """Replace a reservation's passengers with the same number of others."""
    seats = len(records.reservation_record(ctx.db, reservation_id)["passengers"])
    if len(passengers) != seats:
        raise ToolError("wrong_count", f"The number of passengers must stay {seats}.")
    PASSENGERS.replace(ctx.db, reservation_id, passengers)
    return records.reservation_record(ctx.db, reservation_id)


def cancel_reservation(ctx: Ctx, reservation_id: ReservationId) -> Record:
    """Cancel all of a reservation, and record a refund of each of its payments."""
    history = records.reservation_record(ctx.db, reservation_id)["payment_history"]
    refunds = [{"payment_id": each["payment_id"], "amount": -each["amount"]} for each in history]
    PAYMENTS.append(ctx.db, reservation_id, refunds)
    ctx.db.execute(
        "UPDATE reservations SET status = 'cancelled' WHERE reservation_id = ?", reservation_id
    )
    return records.reservation_record(ctx.db, reservation_id)


def send_certificate(ctx: Ctx, user_id: UserId, amount: Dollars) -> str | None:
    """Give a customer a travel certificate. It cannot be taken back.

    Args:
        amount: Its value in dollars.
    """
    held = records.user_record(ctx.db, user_id)["payment_methods"]
    for key in _CERTIFICATE_IDS:
        if key not in held:
            ctx.db.execute(
                "INSERT INTO payment_methods VALUES (?, ?, 'certificate', NULL, NULL, ?, ?)",
                *(user_id, key, amount, type_of(amount)),
            )
            return f"Certificate {key} added to user {user_id} with amount {amount}."
    return None


TOOLS: tuple[Callable[..., object], ...] = (
    book_reservation,
    update_reservation_flights,
    update_reservation_baggages,
    update_reservation_passengers,
    cancel_reservation,
    send_certificate,
)
