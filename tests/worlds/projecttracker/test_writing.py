import pytest

from projecttracker import world
from worldhost import OptionError, ToolError


def test_create_takes_the_team_of_its_project(tracker):
    issue = tracker.call("create_issue", title="Icons", project="refresh", labels=["feature"])
    assert (issue["key"], issue["creator_id"], issue["labels"]) == ("DES-6", "admin", ["feature"])
    assert issue == tracker.call("get_issue", key="DES-6")


def test_closing_keeps_the_assignee_and_reopening_clears_closed_at(tracker):
    closed = tracker.call("update_issue", key="ENG-12", status="done")
    assert (closed["assignee_id"], closed["closed_at"]) == ("jun", tracker.clock.iso())
    assert tracker.call("update_issue", key="ENG-12", status="todo")["closed_at"] is None


def test_null_leaves_a_field_and_clear_empties_it(tracker):
    assert tracker.call("update_issue", key="ENG-12", assignee_id=None)["assignee_id"] == "jun"
    assert tracker.change_log() == []
    assert tracker.call("update_issue", key="ENG-12", clear=["assignee_id"])["assignee_id"] is None


def test_a_closed_issue_is_editable_after_its_assignee_leaves(tracker):
    tracker.call("update_issue", key="DES-3", status="done")
    assert tracker.call("remove_team_member", team="DES", user_id="jun")["members"] == ["elena"]
    assert tracker.call("update_issue", key="DES-3", priority="low")["assignee_id"] == "jun"


def test_startup_chooses_who_acts():
    with world.instance("small_startup", startup={"actor_id": "sam"}) as instance:
        assert instance.call("whoami")["name"] == "Sam Okafor"
        assert instance.call("add_comment", key="ENG-12", body="Hi")["author_id"] == "sam"


@pytest.mark.parametrize("actor_id", ["nobody", 5, None, ["sam"]])
def test_an_unknown_actor_is_refused_at_the_reset(actor_id):
    with pytest.raises(OptionError, match="use one of admin, elena"):
        world.instance("small_startup", startup={"actor_id": actor_id})


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "advice"),
    [
        ("get_issue", {"key": "ENG-999"}, "NOT_FOUND", "list_issues"),
        ("list_issues", {"assignee_id": "Jun"}, "NOT_FOUND", "list_users"),
        ("list_issues", {"cursor": "after-" + "9" * 30}, "INVALID_INPUT", "next_cursor"),
        ("list_issues", {"limit": 101}, "INVALID_INPUT", "100"),
        ("search_issues", {"query": '"open'}, "INVALID_INPUT", "quotes"),
        ("search_issues", {"query": "a AND"}, "INVALID_INPUT", "each side"),
        ("create_issue", {"title": " "}, "INVALID_INPUT", "blank"),
        ("add_comment", {"key": "ENG-1", "body": "a\0b"}, "INVALID_INPUT", "NUL"),
        ("add_comment", {"key": "ENG-7", "body": "Hi"}, "CONFLICT", "unarchive_issue"),
        ("add_comment", {"key": "ENG-1", "body": "Hi", "actor_id": "grace"}, "FORBIDDEN", "viewer"),
        ("update_project", {"slug": "calendar-sync", "status": "completed"}, "CONFLICT", "1 left"),
        (
            "update_issue",
            {"key": "ENG-12", "project": "booking", "clear": ["project"]},
            "INVALID_INPUT",
            "both set and cleared",
        ),
    ],
)
def test_errors_have_a_code_and_advice(tracker, tool, arguments, code, advice):
    with pytest.raises(ToolError, match=advice) as caught:
        tracker.call(tool, **arguments)
    assert caught.value.code == code


ODD = ["", " ", "\0", "a\0b", "'", '"', "*", "(", "%", "\ud800", "😀", "x" * 70_000, "after-٣"]
ODD += [2**64, -1, 1.5, float("nan"), True, None, [], ["\0"], [[]], {}, "0000-00-00", "0001-01-01"]
VALID = {
    "key": "ENG-12",
    "team": "ENG",
    "user_id": "sam",
    "label": "bug",
    "slug": "booking",
    "email": "kim@x.example",
    "query": "SELECT 1",
}


@pytest.mark.parametrize("tool", world.list_tools(), ids=lambda tool: tool["name"])
def test_odd_values_are_never_an_internal_error(tracker, tool):
    schema, codes = tool["input_schema"], set()
    valid = {name: VALID.get(name, "text") for name in schema.get("required", [])}
    for name in [*schema["properties"], "undeclared"]:
        for value in ODD:
            try:
                tracker.call(tool["name"], **valid | {name: value})
            except ToolError as error:
                codes.add(error.code)
    assert "INVALID_INPUT" in codes
    assert not codes & {"INTERNAL", "DATABASE_ERROR"}


def test_long_text_is_limited_without_a_length_that_grammars_refuse(tracker):
    tracker.call("add_comment", key="ENG-12", body="x" * 65_536)
    with pytest.raises(ToolError) as caught:
        tracker.call("add_comment", key="ENG-12", body="x" * 65_537)
    assert caught.value.code == "INVALID_INPUT"
    assert "65536" not in str(tracker.tools())
