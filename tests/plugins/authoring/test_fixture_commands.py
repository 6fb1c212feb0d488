import json

import pytest

NOW = "2026-06-01T09:00:00.000Z"


def freeze(shop, id="base", recipe="two_people", *flags):
    return shop.fixture("freeze", id, "--run", f"{shop.module}:{recipe}", "--now", NOW, *flags)


@pytest.fixture
def forked(shop):
    assert freeze(shop).code == 0
    result = shop.fixture("fork", "base", "next", "--run", f"{shop.module}:changes")
    assert result.code == 0, result.err
    return shop


def test_a_recipe_gives_the_same_rows_each_time(shop):
    made = json.loads(freeze(shop, "one", "two_people", "--json").out)
    assert (made["now"], made["description"]) == (NOW, "Ann and Bob.")
    freeze(shop, "two")
    rows = shop.rows("SELECT name, created_at, zip FROM people", "one")
    assert [row[:2] for row in rows] == [("Ann", NOW), ("Bob", NOW)]
    assert shop.fixture("diff", "one", "two").out == "one and two hold the same rows\n"


def test_list_and_show(forked):
    assert forked.fixture("list").out.splitlines()[0] == f"base\t-\t{NOW}\tAnn and Bob."
    listed = json.loads(forked.fixture("list", "--json").out)
    assert [(each["id"], each["parent_id"]) for each in listed] == [
        ("base", None),
        ("next", "base"),
    ]
    shown = json.loads(forked.fixture("show", "next", "--json").out)
    assert shown["tables"] == {"orders": 1, "people": 1}
    assert "2 rows" in forked.fixture("show", "base").out
    missing = forked.fixture("show", "bass")
    assert (missing.code, "base" in missing.err) == (1, True)


def test_listing_builds_no_on_demand_fixture(shop):
    @shop.world.fixture_on_demand("large", description="Many people.", now=NOW, cache_key=str)
    def fill(ctx):
        pytest.fail("it was built")

    assert shop.fixture("list").out.startswith("large\t")


def test_diff_gives_log_records(forked):
    diff = json.loads(forked.fixture("diff", "base", "next", "--json").out)
    changes = {(change["table"], change["op"]): change for change in diff["changes"]}
    assert len(changes) == len(diff["changes"]) == 3
    assert changes["orders", "insert"]["after"]["receipt"] == "AP8="
    assert changes["people", "delete"]["before"]["name"] == "Bob"
    update = changes["people", "update"]
    assert (update["key"], update["before"], update["after"]) == (
        {"id": 1},
        {"name": "Ann"},
        {"name": "ann"},
    )
    text = forked.fixture("diff", "base", "next", "--limit", "1").out
    assert "people: 1 updated, 1 deleted" in text
    assert "and 1 more" in text


def test_diff_across_a_change_of_schema(forked):
    source = (forked.folder / f"{forked.module}.py").read_text()
    forked.module += "_later"
    forked.name = f"{forked.module}:world"
    (forked.folder / f"{forked.module}.py").write_text(source.replace("visits", "calls"))
    freeze(forked, "later")
    assert json.loads(forked.fixture("diff", "base", "later", "--json").out)["schema"] == [
        "column people.visits is only in base",
        "column people.calls is only in later",
    ]


@pytest.mark.parametrize(
    ("recipe", "words"),
    [("broken", ".py:"), ("later", "async"), ("here", "cannot be a recipe"), ("gone", "'gone'")],
)
def test_a_bad_recipe_makes_no_fixture(shop, recipe, words):
    result = freeze(shop, "base", recipe)
    assert result.code == 1
    assert words in result.err
    assert shop.world.fixture_ids() == []


def test_a_fixture_is_never_replaced(forked):
    result = freeze(forked, "next")
    assert (result.code, "exists already" in result.err) == (1, True)
    assert forked.rows("SELECT name FROM people", "next") == [("ann",)]
