import pytest

from projecttracker import world
from worldhost import ToolError


def keys(instance, tool, **arguments):
    """The keys on every page."""
    found, cursor = [], None
    while True:
        page = instance.call(tool, cursor=cursor, **arguments)
        found += [item["key"] for item in page["items"]]
        if (cursor := page["next_cursor"]) is None:
            return found


def test_get_issue(tracker):
    issue = tracker.call("get_issue", key="ENG-12")
    assert issue["key"] == "ENG-12"
    assert (issue["assignee_id"], issue["labels"]) == ("jun", ["bug", "customer"])


@pytest.mark.parametrize(
    ("filters", "condition"),
    [
        ({}, "1"),
        ({"team": "DES"}, "team = 'DES'"),
        ({"project": "atlas-build"}, "project = 'atlas-build'"),
        ({"status": "todo", "priority": "high"}, "status = 'todo' AND priority = 'high'"),
        ({"assignee_id": "ben"}, "assignee_id = 'ben'"),
        ({"label": "seo"}, "key IN (SELECT issue_key FROM issue_labels WHERE label = 'seo')"),
        ({"is_open": False}, "status IN ('done', 'canceled')"),
        ({"is_open": True}, "status NOT IN ('done', 'canceled')"),
        ({"is_assigned": False}, "assignee_id IS NULL"),
        ({"due_before": "2026-01-01"}, "due_date < '2026-01-01'"),
    ],
)
def test_pages_hold_each_match_once(agency, filters, condition):
    rows = agency.inspect().rows(f"SELECT * FROM issues WHERE {condition} ORDER BY serial")
    live = [row["key"] for row in rows if not row["archived_at"]]
    assert live
    assert keys(agency, "list_issues", **filters) == live
    everything = keys(agency, "list_issues", include_archived=True, limit=100, **filters)
    assert everything == [row["key"] for row in rows]


def test_a_full_last_page_has_no_cursor(tracker):
    assert tracker.call("list_issues", team="DES", limit=5)["next_cursor"] is None


def test_writes_between_pages_skip_nothing(tracker):
    wanted = keys(tracker, "list_issues", status="todo")
    first = tracker.call("list_issues", status="todo", limit=3)
    for issue in first["items"]:
        tracker.call("update_issue", key=issue["key"], status="done")
    rest = tracker.call("list_issues", status="todo", cursor=first["next_cursor"])
    assert [issue["key"] for issue in first["items"] + rest["items"]] == wanted


def test_comments_keep_their_order_on_a_fixed_clock():
    with world.instance("small_startup", clock_mode="fixed") as instance:
        for body in "abcde":
            instance.call("add_comment", key="ENG-4", body=body)
        first = instance.call("list_comments", key="ENG-4", limit=3)
        rest = instance.call("list_comments", key="ENG-4", cursor=first["next_cursor"])
    assert [comment["body"] for comment in first["items"] + rest["items"]] == list("abcde")


def test_history(tracker):
    events = tracker.call("list_issue_events", key="ENG-6")["items"]
    assert [(event["actor_id"], event["kind"], event["new_value"]) for event in events] == [
        ("priya", "created", None),
        ("priya", "label_added", "feature"),
        ("marco", "status", "done"),
    ]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("exporting", ["ENG-12", "ENG-23"]),
        ("export april", ["ENG-23"]),
        ("export NOT april", ["ENG-12"]),
        ('"last day"', ["ENG-12"]),
        ("(podiat* OR osteo*) AND NOT_A_WORD", []),
        ("podiat* OR osteo*", ["ENG-17", "ENG-23"]),
        ("sign-in", ["ENG-18"]),
        ("14:30", ["ENG-1"]),
        ("fax", []),
    ],
)
def test_search(tracker, query, found):
    assert keys(tracker, "search_issues", query=query, limit=1) == found


def test_search_reaches_the_archive_on_request(tracker):
    assert keys(tracker, "search_issues", query="fax", include_archived=True) == ["ENG-9"]


def test_search_follows_writes(tracker):
    tracker.call("update_issue", key="ENG-12", title="Zebra crossing", description="")
    tracker.call("create_issue", title="Other", description="Two zebras")
    assert keys(tracker, "search_issues", query="zebra") == ["ENG-12", "ENG-31"]
    assert keys(tracker, "search_issues", query="export") == ["ENG-23"]


def test_workspace_lists(tracker):
    assert {"key": "DES", "name": "Design", "members": ["elena", "jun"]} in tracker.call(
        "list_teams"
    )
    assert "grace" in [user["id"] for user in tracker.call("list_users")]
    assert "bug" in [label["name"] for label in tracker.call("list_labels")]
    assert "booking" in [project["slug"] for project in tracker.call("list_projects")]


def test_sql_reads_and_never_writes(tracker):
    assert tracker.call("run_sql", query="SELECT count(*) FROM issues")["rows"] == [[40]]
    assert "assignee_id" in str(tracker.call("describe_schema"))
    with pytest.raises(ToolError):
        tracker.call("run_sql", query="DELETE FROM issue_events")
    with pytest.raises(ToolError, match="no such column: nope") as caught:
        tracker.call("run_sql", query="SELECT nope FROM issues")
    assert caught.value.code == "INVALID_INPUT"
    assert tracker.change_log() == []
