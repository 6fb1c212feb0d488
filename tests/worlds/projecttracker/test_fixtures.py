from pathlib import Path

import pytest

from projecttracker import world
from projecttracker_rules import RULES, Outcome, dump

FIXTURES = ["agency", "empty", "small_startup"]


@pytest.fixture
def histories(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "worlds/projecttracker")
    from fixture_source import HISTORIES

    return HISTORIES


def test_every_fixture_has_a_source(histories):
    assert sorted(histories) == sorted(fixture.id for fixture in world.fixtures()) == FIXTURES


@pytest.mark.parametrize("fixture_id", FIXTURES)
def test_the_script_rebuilds_the_same_rows(fixture_id, histories):
    history = histories[fixture_id]()
    with history.play() as rebuilt, world.instance(fixture_id, clock_mode="fixed") as frozen:
        assert dump(rebuilt) == dump(frozen)
        assert rebuilt.clock.iso() == frozen.clock.iso()
    assert history.description == world.fixture(fixture_id).description


@pytest.mark.parametrize("fixture_id", FIXTURES)
def test_the_rules_hold_from_the_start(fixture_id):
    with world.instance(fixture_id) as instance:
        rows = dump(instance)
    for rule in RULES:
        rule(Outcome(rows, rows))
    now = world.fixture(fixture_id).now
    assert all(event["created_at"] < now for event in rows["issue_events"].values())


def test_sizes(tracker, agency):
    assert len(dump(tracker)["issues"]) == 40
    rows = dump(agency)
    assert len({(each["title"], each["project"]) for each in rows["issues"].values()}) == 600
    assert 1400 < len(rows["comments"]) < 1600
    assert len({comment["body"] for comment in rows["comments"].values()}) > 300


def test_eng_12_is_open_in_both(tracker, agency):
    for instance in (tracker, agency):
        assert instance.call("get_issue", key="ENG-12")["status"] == "in_progress"


@pytest.mark.parametrize("fixture_id", ["empty", None])
def test_a_new_workspace_takes_an_issue(fixture_id):
    with world.instance(fixture_id) as instance:
        assert instance.call("list_issues") == {"items": [], "next_cursor": None}
        assert instance.call("create_issue", title="First")["key"] == "ENG-1"
