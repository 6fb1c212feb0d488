"""Work that spans pages of results. The solutions loop, so these are Python and not YAML."""

from collections.abc import Iterator
from typing import Any

from projecttracker.tables import Row
from worldhost import Scenario, expect

RESET = {"fixture": "agency", "seed": 1, "clock_mode": "tick", "startup": {"actor_id": "amara"}}
WRONGLY_LABELLED = """
    SELECT key FROM issue_labels JOIN issues ON key = issue_key
    WHERE label = 'triage' AND NOT (team = 'ENG' AND closed_at IS NULL AND assignee_id IS NULL)
"""


def every_issue(call: expect.Caller, tool: str = "list_issues", **filters: Any) -> Iterator[Row]:
    page = call(tool, filters)
    yield from page["items"]
    while page["next_cursor"] is not None:
        page = call(tool, filters | {"cursor": page["next_cursor"]})
        yield from page["items"]


def count_overdue(call: expect.Caller) -> int:
    return len(list(every_issue(call, is_open=True, due_before="2026-06-01")))


def find_last_focus_trap(call: expect.Caller) -> Any:
    *_, newest = every_issue(call, "search_issues", query='"keyboard focus"', include_archived=True)
    return newest["key"]


def hand_over(call: expect.Caller) -> None:
    for issue in every_issue(call, assignee_id="lucy", is_open=True):
        call("update_issue", {"key": issue["key"], "assignee_id": "kenji"})


def archive_closed(call: expect.Caller) -> None:
    for issue in every_issue(call, project="velo-build", is_open=False):
        call("archive_issue", {"key": issue["key"]})


def label_unassigned(call: expect.Caller) -> None:
    call("create_label", {"name": "triage"})
    for issue in every_issue(call, team="ENG", is_open=True, is_assigned=False):
        call("add_label", {"key": issue["key"], "label": "triage"})


def scenarios() -> Iterator[Scenario]:
    own_events = expect.allow("issue_events", where={"actor_id": "amara"})
    yield Scenario(
        "count-overdue",
        "Today is 1 June 2026. How many open issues were due before today? "
        "Answer with only the number.",
        expectations=[expect.answer(41)],
        solution=count_overdue,
        reset=RESET,
        tags=["paging", "lookup"],
    )
    yield Scenario(
        "find-newest-report",
        "Keyboard focus keeps getting trapped on our clients' sites. Which is the newest issue "
        "about that? Answer with only its key.",
        expectations=[expect.answer("ENG-350")],
        solution=find_last_focus_trap,
        reset=RESET,
        tags=["paging", "lookup"],
    )
    yield Scenario(
        "hand-over-workload",
        "Lucy is going on leave. Give all of her open issues to Kenji.",
        expectations=[
            expect.updated(
                "issues",
                where={"assignee_id": "lucy", "closed_at": None},
                to={"assignee_id": "kenji"},
                count=27,
            ),
            own_events,
        ],
        solution=hand_over,
        reset=RESET,
        tags=["paging"],
    )
    yield Scenario(
        "archive-closed-work",
        'Archive every done or canceled issue in the project "Velo Couriers: build".',
        expectations=[
            expect.updated(
                "issues",
                where={
                    "project": "velo-build",
                    "status": expect.one_of("done", "canceled"),
                    "archived_at": None,
                },
                to={"archived_at": expect.now()},
                count=31,
            ),
            own_events,
        ],
        solution=archive_closed,
        reset=RESET,
        tags=["paging"],
    )
    yield Scenario(
        "label-for-triage",
        'Create the label "triage", with no description, and put it on every open Engineering '
        "issue that has no assignee.",
        expectations=[
            expect.inserted("labels", where={"name": "triage", "description": ""}),
            expect.inserted("issue_labels", where={"label": "triage"}, count=26),
            expect.guard(expect.sql(WRONGLY_LABELLED, [])),
            own_events,
        ],
        solution=label_unassigned,
        reset=RESET,
        tags=["paging"],
    )
