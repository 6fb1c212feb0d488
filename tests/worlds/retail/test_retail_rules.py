"""The tools' rules, on a few invented records."""

import json
import os
import subprocess
import sys

import pytest

from worldhost import ToolError, WorldBug, load_world
from worldhost.expect import run_solution
from worldhost_retail import make_world

HOME = {
    "address1": "1 Elm",
    "address2": "",
    "city": "Ely",
    "country": "USA",
    "state": "NV",
    "zip": "00001",
}
VARIANTS = {
    "mug": {"m1": (10.1, True), "m2": (12.3, True), "m3": (5.0, True), "m4": (1.0, False)},
    "cap": {"c1": (20.0, True), "c2": (21.0, True), "c3": (99.0, True)},
}


def variant(item_id):
    price, available = (VARIANTS["mug"] | VARIANTS["cap"])[item_id]
    return {
        "item_id": item_id,
        "options": {"style": item_id},
        "available": available,
        "price": price,
    }


def order(order_id, status, method, item_ids):
    items = [variant(item_id) for item_id in item_ids]
    paid = round(sum(item["price"] for item in items), 2)
    shipped = [{"tracking_id": ["t1"], "item_ids": item_ids}] if status == "delivered" else []
    return {
        "order_id": order_id,
        "user_id": "eva",
        "address": HOME,
        "items": items,
        "status": status,
        "fulfillments": shipped,
        "payment_history": [
            {"transaction_type": "payment", "amount": paid, "payment_method_id": method}
        ],
    }


def user(user_id, methods, orders):
    return {
        "user_id": user_id,
        "name": {"first_name": "Éva", "last_name": "Ito"},
        "address": HOME,
        "email": f"{user_id}@example.com",
        "payment_methods": {method["id"]: method for method in methods},
        "orders": orders,
    }


METHODS = [
    {"source": "paypal", "id": "pal"},
    {"source": "gift_card", "id": "gift", "balance": 15.0},
    {"source": "credit_card", "id": "card", "brand": "visa", "last_four": "0042"},
]
ORDERS = [
    order("#P", "pending", "pal", ["m1", "m1", "c1"]),
    order("#G", "pending", "gift", ["m1"]),
    order("#S", "pending", "pal", ["m1", "m2"]),
    order("#M", "pending", "pal", ["m3"]),
    order("#D", "delivered", "pal", ["m1", "c1"]),
]
DATABASE = {
    "products": {
        name: {"name": name.title(), "product_id": name, "variants": {i: variant(i) for i in ids}}
        for name, ids in VARIANTS.items()
    },
    "users": {
        "eva": user("eva", METHODS, [each["order_id"] for each in ORDERS]),
        "alt": user("alt", [{"source": "paypal", "id": "other"}], []),
    },
    "orders": {each["order_id"]: each for each in ORDERS},
}
CANCEL = {"order_id": "#G", "reason": "no longer needed"}
TASK = {
    "id": "0",
    "user_scenario": {"instructions": {"reason_for_call": "Cancel #G.", "task_instructions": "."}},
    "evaluation_criteria": {
        "actions": [{"name": "cancel_pending_order", "arguments": CANCEL}],
        "communicate_info": ["25.10"],
    },
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("retail")
    (folder / "db.json").write_text(json.dumps(DATABASE))
    (folder / "tasks.json").write_text(json.dumps([TASK]))
    (folder / "split_tasks.json").write_text('{"train": [], "test": ["0"]}')
    (folder / "policy.md").write_text("Be kind.")
    return folder


@pytest.fixture(scope="module")
def world(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORLDHOST_RETAIL_DATA", str(folder))
        yield make_world()


@pytest.fixture
def shop(world):
    with world.instance("base") as inst:
        yield inst


def balance(shop):
    return shop.call("get_user_details", user_id="eva")["payment_methods"]["gift"]["balance"]


def history(record):
    return [tuple(entry.values()) for entry in record["payment_history"]]


def swap(order_id, old, new, method="card"):
    return refund(order_id, old, method) | {"new_item_ids": new}


def refund(order_id, items, method):
    return {"order_id": order_id, "item_ids": items, "payment_method_id": method}


def test_the_entry_point_offers_sixteen_tools():
    assert len(load_world("retail").list_tools()) == 16


def test_lookups(shop):
    assert shop.call("get_user_details", user_id="eva") == DATABASE["users"]["eva"]
    assert shop.call("get_product_details", product_id="mug") == DATABASE["products"]["mug"]
    assert shop.call("get_item_details", item_id="m4") == variant("m4")
    assert list(shop.call("list_all_product_types").items()) == [("Cap", "cap"), ("Mug", "mug")]
    assert shop.call("find_user_id_by_email", email="ALT@example.com") == "alt"
    name = {"first_name": "éVA", "last_name": "ito", "zip": "00001"}
    assert shop.call("find_user_id_by_name_zip", **name) == "eva"
    shop.call("modify_user_address", user_id="eva", **HOME | {"zip": "2"})
    assert shop.call("find_user_id_by_name_zip", **name) == "alt"
    assert shop.call("get_order_details", order_id="#D")["address"] == HOME


@pytest.mark.parametrize(
    ("expression", "result"), [("1 + 2", "3.0"), (" (20 + 5) / 2", "12.5"), ("-2 / 3", "-0.67")]
)
def test_calculate(shop, expression, result):
    assert shop.call("calculate", expression=expression) == result


@pytest.mark.parametrize(
    "expression",
    ["", "1/0", "9**9**9", "7//2", "abs(1)", "()", "...", "(1)(2)", "-" * 201 + "1", "9" * 400],
    ids=lambda text: text[:10],
)
def test_calculate_does_only_arithmetic(shop, expression):
    with pytest.raises(ToolError) as caught:
        shop.call("calculate", expression=expression)
    assert caught.value.code == "invalid_expression"


def test_cancelling_refunds_a_gift_card_at_once(shop):
    cancelled = shop.invoke("cancel_pending_order", CANCEL)
    assert (cancelled["status"], cancelled["cancel_reason"]) == ("cancelled", "no longer needed")
    assert history(cancelled) == [("payment", 10.1, "gift"), ("refund", 10.1, "gift")]
    assert balance(shop) == 25.1


def test_cancelling_refunds_every_entry_even_a_refund(shop):
    moved = shop.call("modify_pending_order_payment", order_id="#G", payment_method_id="card")
    assert history(moved)[1:] == [("payment", 10.1, "card"), ("refund", 10.1, "gift")]
    with pytest.raises(ToolError, match="single payment"):
        shop.call("modify_pending_order_payment", order_id="#G", payment_method_id="pal")
    assert len(history(shop.invoke("cancel_pending_order", CANCEL))) == 6
    assert balance(shop) == 45.3


def test_paying_by_gift_card_lowers_its_balance(shop):
    shop.call("modify_pending_order_payment", order_id="#M", payment_method_id="gift")
    assert balance(shop) == 10


def test_replaced_items_all_take_the_last_variants_price_and_options(shop):
    changed = shop.invoke(
        "modify_pending_order_items", swap("#P", ["m1", "c1"], ["m2", "c2"], "gift")
    )
    items = [
        (item["item_id"], item["price"], item["options"]["style"]) for item in changed["items"]
    ]
    assert items == [("m2", 21, "c2"), ("m1", 10.1, "m1"), ("c2", 21, "c2")]
    assert (history(changed)[1], balance(shop)) == (("payment", 3.2, "gift"), 11.8)
    assert changed["status"] == "pending (item modified)"
    moved = shop.call("modify_pending_order_address", order_id="#P", **HOME | {"city": "Reno"})
    assert moved["address"]["city"] == "Reno"
    with pytest.raises(ToolError, match="item modified"):
        shop.invoke("cancel_pending_order", CANCEL | {"order_id": "#P"})


def test_pairs_are_applied_in_turn(shop):
    changed = shop.invoke("modify_pending_order_items", swap("#S", ["m1", "m2"], ["m2", "m3"]))
    assert [item["item_id"] for item in changed["items"]] == ["m3", "m2"]
    assert history(changed)[1] == ("refund", 5.1, "card")


def test_an_exchange_moves_no_money(shop):
    asked = shop.invoke(
        "exchange_delivered_order_items", swap("#D", ["m1", "c1"], ["m1", "c2"], "gift")
    )
    assert (asked["exchange_items"], asked["exchange_new_items"]) == (["c1", "m1"], ["c2", "m1"])
    assert (asked["exchange_price_difference"], asked["status"]) == (1, "exchange requested")
    assert (len(history(asked)), balance(shop), asked["return_items"]) == (1, 15, None)


@pytest.mark.parametrize("method", ["pal", "gift"])
def test_a_return_goes_to_the_first_method_or_a_gift_card(shop, method):
    asked = shop.invoke("return_delivered_order_items", refund("#D", ["m1", "c1"], method))
    assert (asked["return_items"], asked["return_payment_method_id"]) == (["c1", "m1"], method)
    assert (asked["status"], balance(shop)) == ("return requested", 15)


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ("get_order_details", {"order_id": "P"}, "not_found"),
        ("modify_user_address", HOME | {"user_id": "nobody"}, "not_found"),
        ("modify_pending_order_address", HOME | {"order_id": "#D"}, "wrong_status"),
        ("cancel_pending_order", CANCEL | {"order_id": "#D"}, "wrong_status"),
        ("cancel_pending_order", CANCEL | {"reason": "too dear"}, "invalid_reason"),
        *(
            ("modify_pending_order_payment", {"order_id": "#P", "payment_method_id": method}, code)
            for method, code in [
                ("pal", "invalid_payment"),
                ("gift", "insufficient_balance"),
                ("other", "not_found"),
            ]
        ),
        ("modify_pending_order_items", swap("#D", ["m1"], ["m2"]), "wrong_status"),
        ("modify_pending_order_items", swap("#P", ["m1"], ["m1"]), "invalid_items"),
        ("modify_pending_order_items", swap("#P", ["m1"], ["c2"]), "invalid_items"),
        ("modify_pending_order_items", swap("#P", ["m1"], []), "invalid_items"),
        ("modify_pending_order_items", swap("#P", ["m1"], ["m4"]), "unavailable"),
        ("modify_pending_order_items", swap("#P", ["c1"] * 2, ["c2"] * 2), "not_found"),
        ("modify_pending_order_items", swap("#P", ["c1"], ["c3"], "gift"), "insufficient_balance"),
        ("exchange_delivered_order_items", swap("#P", ["m1"], ["m2"]), "wrong_status"),
        (
            "exchange_delivered_order_items",
            swap("#D", ["c1"], ["c3"], "gift"),
            "insufficient_balance",
        ),
        ("return_delivered_order_items", refund("#P", ["m1"], "pal"), "wrong_status"),
        ("return_delivered_order_items", refund("#D", ["m1"], "card"), "invalid_payment"),
        ("return_delivered_order_items", refund("#D", ["m1", "m1"], "pal"), "not_found"),
    ],
)
def test_a_refused_call_changes_nothing(shop, tool, arguments, code):
    with pytest.raises(ToolError) as caught:
        shop.invoke(tool, arguments)
    assert (caught.value.code, shop.diff()) == (code, [])


def test_a_task_is_graded_on_the_database_and_the_facts(world):
    (scenario,) = world.scenarios()
    assert (scenario.system, scenario.tags) == ("Be kind.", ("test",))
    assert scenario.prompt.endswith("Cancel #G.")
    with world.instance(scenario=scenario) as inst:
        assert inst.grade("Your card holds $25.10.").score == 0
        assert inst.grade(run_solution(scenario, inst.invoke))
        assert inst.grade("Your card holds $25.1 now.")
        assert inst.grade("Your card holds $125.10.").score == 0


@pytest.mark.parametrize("content", [None, "{", '{"products": []}'])
def test_missing_or_wrong_data_says_what_to_get(monkeypatch, tmp_path, content):
    monkeypatch.delenv("WORLDHOST_RETAIL_DATA", raising=False)
    if content:
        (tmp_path / "db.json").write_text(content)
        monkeypatch.setenv("WORLDHOST_RETAIL_DATA", str(tmp_path))
    with pytest.raises(WorldBug, match=r"db\.json.*sierra-research/tau2-bench.*a2c0247"):
        make_world().instance("base")


def test_processes_that_start_together_share_one_build(folder, tmp_path):
    script = (
        "from worldhost_retail import world\n"
        "print(world.instance('base').call('find_user_id_by_email', email='eva@example.com'))"
    )
    env = os.environ | {"WORLDHOST_RETAIL_DATA": str(folder), "XDG_CACHE_HOME": str(tmp_path)}
    command = [sys.executable, "-c", script]
    children = [subprocess.Popen(command, env=env, stdout=subprocess.PIPE) for _ in range(3)]
    assert [child.communicate()[0] for child in children] == [b"eva\n"] * 3
    assert len(list(tmp_path.rglob("state.sqlite"))) == 1


def test_other_data_gets_another_fixture(monkeypatch, tmp_path, world):
    before = world.fixture("base").directory
    (tmp_path / "db.json").write_text(json.dumps(DATABASE).replace("Ely", "Elko"))
    monkeypatch.setenv("WORLDHOST_RETAIL_DATA", str(tmp_path))
    assert world.fixture("base").directory != before
