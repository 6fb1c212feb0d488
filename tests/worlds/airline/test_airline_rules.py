"""The original's rules and quirks, on invented records."""

import json

import pytest

from worldhost import ToolError, WorldBug
from worldhost_airline import make_world

D1, D2 = "2024-05-20", "2024-05-21"
ADA = {"first_name": "Ada", "last_name": "Lee", "dob": "1990-01-01"}
BO = ADA | {"first_name": "Bo"}


def day(price):
    cabins = {"available_seats": {"economy": 2, "business": 1}}
    return {"status": "available"} | cabins | {"prices": {"economy": price, "business": 3 * price}}


def flight(number, origin, destination, leaves, lands):
    times = {"scheduled_departure_time_est": leaves, "scheduled_arrival_time_est": lands}
    dates = {"2024-05-01": {"status": "cancelled"}, D1: day(100), D2: day(120)}
    route = {"flight_number": number, "origin": origin, "destination": destination}
    return route | times | {"dates": dates}


FLIGHTS = [
    flight("F2", "BOS", "DEN", "23:00:00", "01:00:00+1"),
    flight("F1", "BOS", "DEN", "06:00:00", "09:00:00"),
    flight("F3", "DEN", "SEA", "08:00:00", "10:00:00"),
]
METHODS = [
    {"source": "gift_card", "amount": 150, "id": "gift"},
    {"source": "credit_card", "brand": "visa", "last_four": "0000", "id": "card"},
    {"source": "certificate", "amount": 500, "id": "cert"},
]
USER = {
    "name": {"first_name": "Ada", "last_name": "Lee"},
    "address": dict.fromkeys(["address1", "address2", "city", "country", "state", "zip"], "x"),
    "email": "ada@example.com",
    "dob": "1990-01-01",
    "payment_methods": {each["id"]: each for each in METHODS},
    "saved_passengers": [BO],
    "membership": "gold",
    "reservations": ["R1"],
}
FLOWN = {"flight_number": "F1", "date": "2024-05-01"}
TRIP = {"user_id": "ada", "origin": "BOS", "destination": "DEN", "flight_type": "one_way"}
RESERVATION = {"reservation_id": "R1", **TRIP, "cabin": "economy"} | {
    "flights": [{"origin": "BOS", "destination": "DEN"} | FLOWN | {"price": 90}],
    "passengers": [ADA, BO],
    "payment_history": [{"payment_id": "card", "amount": 180}],
    "created_at": "2024-04-01T00:00:00",
    "total_baggages": 1,
    "nonfree_baggages": 1,
    "insurance": "no",
}
LEG = {"flight_number": "F1", "date": D1}


def pay(*pairs):
    return [{"payment_id": name, "amount": amount} for name, amount in pairs]


BOOKING = TRIP | {
    "cabin": "economy",
    "flights": [LEG],
    "passengers": [ADA],
    "payment_methods": pay(("card", 40), ("gift", 60)),
    "total_baggages": 0,
    "nonfree_baggages": 0,
    "insurance": "no",
}
TASKS = [
    {"instruction": "Book.", "actions": [{"name": "book_reservation", "kwargs": BOOKING}]},
    {"instruction": "Ask.", "actions": []},
]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """With the files where a checkout of the original has them."""
    root = tmp_path_factory.mktemp("tau-bench")
    published = [
        {"task_id": number, "info": {"task": task | {"outputs": ["1000"] * number}}}
        for number, task in enumerate(TASKS)
    ]
    files = {
        "tau_bench/envs/airline/data/flights.json": {f["flight_number"]: f for f in FLIGHTS},
        "tau_bench/envs/airline/data/users.json": {"ada": USER},
        "tau_bench/envs/airline/data/reservations.json": {"R1": RESERVATION},
        "tau_bench/envs/airline/wiki.md": "Be kind.",
        "historical_trajectories/gpt-4o-airline.json": published * 2,
    }
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(json.dumps(content))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORLDHOST_AIRLINE_DATA", str(root))
        yield make_world()


@pytest.fixture
def desk(world):
    with world.instance(scenario="0") as instance:
        yield instance


def book(desk, **changed):
    return desk.invoke("book_reservation", BOOKING | changed)


def methods(desk):
    return desk.call("get_user_details", user_id="ada")["payment_methods"]


def test_records_read_back_with_their_keys_in_order(desk):
    assert json.dumps(desk.call("get_user_details", user_id="ada")) == json.dumps(USER)
    read = desk.call("get_reservation_details", reservation_id="R1")
    assert json.dumps(read) == json.dumps(RESERVATION)


def test_searches_keep_the_files_order_and_the_overnight_quirk(desk):
    direct = desk.call("search_direct_flight", origin="BOS", destination="DEN", date=D1)
    assert [each["flight_number"] for each in direct] == ["F2", "F1"]
    ((first, second),) = desk.call(
        "search_onestop_flight", origin="BOS", destination="SEA", date=D1
    )
    assert (first["flight_number"], second["date"], second["prices"]["economy"]) == ("F2", D2, 100)
    assert desk.call("search_onestop_flight", origin="BOS", destination="SEA", date=D2) == []
    with pytest.raises(ToolError):
        desk.call("search_onestop_flight", origin="BOS", destination="SEA", date="soon")


@pytest.mark.parametrize(
    ("changed", "passes"),
    [
        ({}, True),
        ({"flights": [{"origin": "?", "date": D1, "flight_number": "F1", "price": 1}]}, True),
        ({"passengers": [dict(reversed(ADA.items()))]}, True),
        ({"flights": [LEG | {"seat": "1A"}]}, False),
        ({"passengers": [{"first_name": "Ada", "dob": 1990}]}, False),
        ({"payment_methods": pay(("gift", 60), ("card", 40))}, False),
        ({"payment_methods": pay(("card", 40.0), ("gift", 60))}, False),
        ({"flight_type": "one-way"}, False),
    ],
)
def test_a_booking_is_kept_as_sent_and_compared_as_the_original_does(desk, changed, passes):
    sent, made = BOOKING | changed, book(desk, **changed)
    legs = [sent["flights"][0] | {"price": 100, "origin": "BOS", "destination": "DEN"}]
    lists = [made["flights"], made["passengers"], made["payment_history"]]
    assert json.dumps(lists) == json.dumps([legs, sent["passengers"], sent["payment_methods"]])
    assert desk.grade().passed == passes


@pytest.mark.parametrize(
    ("changed", "code"),
    [
        ({"user_id": "nobody", "flights": [FLOWN]}, "not_found"),
        ({"flights": [FLOWN], "payment_methods": []}, "not_available"),
        ({"flights": [{"flight_number": "F1"}]}, "invalid_arguments"),
        ({"cabin": "first"}, "not_found"),
        ({"passengers": [ADA] * 3}, "not_enough_seats"),
        ({"payment_methods": pay(("gift", 151))}, "insufficient_balance"),
        ({"payment_methods": pay(("cert", 50), ("cert", 50))}, "not_found"),
        ({"insurance": "yes"}, "wrong_total"),
        ({"total_baggages": 10**30}, "invalid_arguments"),
    ],
)
def test_a_refused_booking_changes_nothing(desk, changed, code):
    with pytest.raises(ToolError) as raised:
        book(desk, **changed)
    assert (raised.value.code, desk.diff()) == (code, [])


def test_paying_for_bookings_and_running_out_of_ids(desk):
    book(desk, payment_methods=pay(("cert", 180)), insurance="yes", nonfree_baggages=1)
    book(desk, payment_methods=pay(("gift", 100), ("gift", 100)), passengers=[ADA, BO])
    assert (list(methods(desk)), methods(desk)["gift"]["amount"]) == (["gift", "card"], -50)
    for passengers in ([ADA, BO], [BO]):
        last = book(
            desk, payment_methods=pay(("card", 100 * len(passengers))), passengers=passengers
        )
    listed = desk.call("get_user_details", user_id="ada")["reservations"]
    assert (listed, last["passengers"]) == (["R1", "HATHAT", "HATHAU", "HATHAV", "HATHAV"], [BO])


def test_changing_flights(desk):
    def change(cabin, flights, payment_id="gift"):
        given = {"cabin": cabin, "flights": flights, "payment_id": payment_id}
        return desk.call("update_reservation_flights", reservation_id="R1", **given)

    assert change("economy", [FLOWN]) == RESERVATION and desk.diff() == []
    for arguments in (["business", [FLOWN]], ["economy", [FLOWN], "cert"], ["economy", [LEG] * 2]):
        with pytest.raises(ToolError):
            change(*arguments)
    assert change("economy", [LEG])["payment_history"][1:] == pay(("gift", 20))
    assert change("business", [])["cabin"] == "economy" and methods(desk)["gift"]["amount"] == 330


def test_bags_passengers_and_cancelling(desk):
    for count in (0, 2):
        bags = {"total_baggages": 3, "nonfree_baggages": count, "payment_id": "gift"}
        desk.call("update_reservation_baggages", reservation_id="R1", **bags)
    with pytest.raises(ToolError):
        desk.call("update_reservation_passengers", reservation_id="R1", passengers=[ADA])
    desk.call("update_reservation_passengers", reservation_id="R1", passengers=[BO, ADA])
    for _ in range(2):
        after = desk.call("cancel_reservation", reservation_id="R1")
    amounts = [each["amount"] for each in after["payment_history"]]
    assert amounts == [180, 100, -180, -100, -180, -100, 180, 100]
    assert (after["passengers"], after["status"]) == ([BO, ADA], "cancelled")
    assert methods(desk)["gift"]["amount"] == 50


def test_certificates_take_the_first_free_of_three_ids(desk):
    sent = [desk.call("send_certificate", user_id="ada", amount=n) for n in (100, 5.0, 1, 1)]
    assert sent[1] == "Certificate certificate_3221323 added to user ada with amount 5.0."
    assert sent[3] is None
    book(desk, payment_methods=pay(("certificate_3221322", 100)))
    desk.call("send_certificate", user_id="ada", amount=7)
    assert [name[-1] for name in methods(desk)][3:] == ["3", "4", "2"]


@pytest.mark.parametrize(
    ("expression", "result"),
    [("2 ** 3 + 7 // 2", "11.0"), (" 1 / 3", "0.33"), ("9**9**9", None), ("(-1)**.5", None)],
)
def test_calculate_does_what_python_would_within_bounds(desk, expression, result):
    if result is None:
        with pytest.raises(ToolError, match=r"too large|only numbers"):
            desk.call("calculate", expression=expression)
    else:
        assert desk.call("calculate", expression=expression) == result


def test_an_output_is_found_as_a_substring_of_a_message(world):
    with world.instance(scenario="1") as desk:
        assert not desk.grade("1000")
        desk.call("say", message="That is $21,000.")
        assert desk.grade()


def test_missing_data_says_where_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("WORLDHOST_AIRLINE_DATA", str(tmp_path))
    with pytest.raises(WorldBug, match=r"no policy.md or wiki.md.*tau-bench"):
        make_world().scenarios()
