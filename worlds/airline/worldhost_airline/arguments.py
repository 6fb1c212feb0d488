"""The arguments that several tools share, described once.

The original publishes choices and the fields of each item, but enforces only what it uses. So
these types publish the same schemas, and accept as much as it does.
"""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, WithJsonSchema

# Far enough below SQLite's largest integer that fees and balances cannot pass it.
_LARGEST = 10**12


def _storable(number: float) -> float:
    if abs(number) > _LARGEST:
        raise ValueError(f"a number must be between -{_LARGEST} and {_LARGEST}")
    return number


def _check_flight(flight: dict[str, Any]) -> dict[str, Any]:
    if not all(isinstance(flight.get(key), str) for key in ("flight_number", "date")):
        raise ValueError("a flight needs a flight_number and a date, both as text")
    return flight


def _check_payment(payment: dict[str, Any]) -> dict[str, Any]:
    is_number = type(payment.get("amount")) in (int, float)
    if not is_number or not isinstance(payment.get("payment_id"), str):
        raise ValueError("a payment needs a payment_id as text and an amount as a number")
    _storable(payment["amount"])
    return payment


def _choice(*choices: str) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "enum": list(choices)})


def _item(**described: str) -> WithJsonSchema:
    properties = {
        name: {"type": "number" if name == "amount" else "string", "description": text}
        for name, text in described.items()
    }
    return WithJsonSchema({"type": "object", "properties": properties, "required": [*described]})


_DATE = "The day of departure, written as '2024-05-20'."
_METHOD = "The id of one of the customer's payment methods, such as 'gift_card_0000000'."

UserId = Annotated[str, Field(description="The customer's id, such as 'ada_lee_0001'.")]
ReservationId = Annotated[str, Field(description="The reservation's id, such as 'AB12CD'.")]
PaymentId = Annotated[str, Field(description=f"{_METHOD} It cannot be a certificate.")]
Origin = Annotated[str, Field(description="The code of the airport to leave from, such as 'BOS'.")]
Destination = Annotated[str, Field(description="The code of the airport to reach, such as 'DEN'.")]
Date = Annotated[str, Field(description=_DATE)]
Cabin = Annotated[
    str,
    _choice("basic_economy", "economy", "business"),
    Field(description="The class of every seat."),
]
FlightType = Annotated[
    str, _choice("one_way", "round_trip"), Field(description="Whether the trip has a return.")
]
Insurance = Annotated[
    str, _choice("yes", "no"), Field(description="Whether to insure all the passengers.")
]
TotalBags = Annotated[
    int, AfterValidator(_storable), Field(description="How many bags are checked in all.")
]
NonfreeBags = Annotated[
    int, AfterValidator(_storable), Field(description="How many of those bags are paid for.")
]
# A whole number stays one, as it does in the original.
Dollars = Annotated[int | float, AfterValidator(_storable), WithJsonSchema({"type": "number"})]

_Flight = Annotated[
    dict[str, Any],
    AfterValidator(_check_flight),
    _item(flight_number="The flight's number, such as 'HAT000'.", date=_DATE),
]
_Passenger = Annotated[
    dict[str, Any],
    _item(
        first_name="The given name.",
        last_name="The family name.",
        dob="The date of birth, written as '1985-12-31'.",
    ),
]
_Payment = Annotated[
    dict[str, Any],
    AfterValidator(_check_payment),
    _item(payment_id=_METHOD, amount="The dollars to take from it."),
]
Flights = Annotated[
    list[_Flight],
    Field(description="Every leg of the trip in order, including any that stay as they are."),
]
Passengers = Annotated[list[_Passenger], Field(description="Everyone who travels.")]
Payments = Annotated[
    list[_Payment], Field(description="How to pay. The amounts must add up to the price.")
]
