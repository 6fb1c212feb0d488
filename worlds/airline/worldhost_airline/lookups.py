"""The tools that only read."""

from collections.abc import Callable

from worldhost import Ctx, Db, ToolError
from worldhost_airline import records
from worldhost_airline.arguments import Date, Destination, Origin, ReservationId, UserId
from worldhost_airline.records import Record

_CITIES = {
    "SFO": "San Francisco",
    "JFK": "New York",
    "LAX": "Los Angeles",
    "ORD": "Chicago",
    "DFW": "Dallas",
    "DEN": "Denver",
    "SEA": "Seattle",
    "ATL": "Atlanta",
    "MIA": "Miami",
    "BOS": "Boston",
    "PHX": "Phoenix",
    "IAH": "Houston",
    "LAS": "Las Vegas",
    "MCO": "Orlando",
    "EWR": "Newark",
    "CLT": "Charlotte",
    "MSP": "Minneapolis",
    "DTW": "Detroit",
    "PHL": "Philadelphia",
    "LGA": "LaGuardia",
}


def get_user_details(ctx: Ctx, user_id: UserId) -> Record:
    """Show a customer's profile, with payment methods, membership and reservation ids."""
    return records.user_record(ctx.db, user_id)


def get_reservation_details(ctx: Ctx, reservation_id: ReservationId) -> Record:
    """Show a reservation's flights, passengers, payments, bags and insurance."""
    return records.reservation_record(ctx.db, reservation_id)


def list_all_airports(ctx: Ctx) -> dict[str, str]:
    """List the code and the city of every airport that the airline serves."""
    return dict(_CITIES)


def _flights_between(db: Db, origin: str, destination: str) -> list[Record]:
    return db.rows(
        "SELECT * FROM flights WHERE origin = ? AND destination = ? ORDER BY position",
        origin,
        destination,
    )


def _on_sale(db: Db, flight: Record, date: str) -> Record | None:
    day = records.departure_record(db, flight, date)
    return day if day is not None and day["status"] == "available" else None


def search_direct_flight(
    ctx: Ctx, origin: Origin, destination: Destination, date: Date
) -> list[Record]:
    """Find the nonstop flights that can be booked on a day, with their seats and prices."""
    days = [_on_sale(ctx.db, each, date) for each in _flights_between(ctx.db, origin, destination)]
    return [day for day in days if day is not None]


def _day_of_connection(first: Record, date: str) -> str:
    if "+1" not in first["scheduled_arrival_time_est"]:
        return date
    try:
        # As in the original, whose flights are all in that month.
        return f"2024-05-{int(date[-2:]) + 1}"
    except ValueError:
        raise ToolError("invalid_date", "Write the date as '2024-05-20'.") from None


def search_onestop_flight(
    ctx: Ctx, origin: Origin, destination: Destination, date: Date
) -> list[list[Record]]:
    """Find the pairs of connecting flights that can be booked, leaving on a day."""
    db, pairs = ctx.db, []
    for first in db.rows("SELECT * FROM flights WHERE origin = ? ORDER BY position", origin):
        for second in _flights_between(db, first["destination"], destination):
            later = _day_of_connection(first, date)
            if first["scheduled_arrival_time_est"] > second["scheduled_departure_time_est"]:
                continue
            leaving = _on_sale(db, first, date)
            # The original shows the second flight's seats and prices for the first one's day.
            shown = records.departure_record(db, second, date)
            if leaving and shown and _on_sale(db, second, later):
                pairs.append([leaving | {"date": date}, shown | {"date": later}])
    return pairs


def think(ctx: Ctx, thought: str) -> str:
    """Reason in writing before you act. It looks nothing up and changes nothing.

    Args:
        thought: What you are working out. The customer does not see it.
    """
    return ""


def transfer_to_human_agents(ctx: Ctx, summary: str) -> str:
    """Hand the customer to a person, when asked to or when no tool can meet the request.

    This ends the conversation.

    Args:
        summary: What the customer needs.
    """
    return "Transfer successful"


TOOLS: tuple[Callable[..., object], ...] = (
    get_user_details,
    get_reservation_details,
    list_all_airports,
    search_direct_flight,
    search_onestop_flight,
    think,
    transfer_to_human_agents,
)
