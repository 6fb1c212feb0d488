"""Tries to break each rule of the README through every tool that writes."""

import json
import re
from itertools import product
from pathlib import Path

import pytest

from projecttracker import world
from projecttracker_rules import RULES, Outcome, dump
from worldhost import ToolError
from worldhost_http import TOOL_NAME, Request, send

README = Path(__file__).parents[3] / "worlds/projecttracker/README.md"

# Beyond the fixture: closed issues whose assignee has left the team or whose project is
# completed, and comments with known ids on a live issue and an archived one.
SETUP = """
    INSERT INTO projects VALUES ('finished', 'ENG', 'Finished', '', 'completed');
    UPDATE issues SET project = 'finished' WHERE key = 'ENG-6';
    UPDATE issues SET assignee_id = 'elena' WHERE key = 'ENG-3';
    INSERT INTO team_members VALUES ('ENG', 'tomas');
    INSERT INTO comments VALUES ('live', 'ENG-12', 90, 'jun', 'Hello', '2026-05-01', NULL);
    INSERT INTO comments VALUES ('frozen', 'ENG-7', 90, 'jun', 'Hello', '2026-05-01', NULL);
"""
ISSUES = {
    "ENG-12": "open",
    "ENG-1": "closed",
    "ENG-3": "closed, and its assignee has left",
    "ENG-6": "closed, in a completed project",
    "ENG-7": "archived",
}
FIELDS = [
    {},
    {"status": "done"},
    {"status": "canceled"},
    {"status": "todo"},
    {"assignee_id": "sam"},
    {"assignee_id": "elena"},
    {"assignee_id": "grace", "status": "done"},
    {"project": "booking"},
    {"project": "refresh"},
    {"project": "finished"},
    {"project": "finished", "status": "done"},
    {"title": "New", "description": "Text", "priority": "low", "due_date": "2026-07-01"},
]
CLEARS = [{"clear": ["assignee_id", "project", "due_date"], "status": "todo"}]


def each(**options):
    return [dict(zip(options, values, strict=True)) for values in product(*options.values())]


def combine(firsts, seconds):
    return [first | second for first, second in product(firsts, seconds)]


# The first attempt of each tool is one that changes rows.
ATTEMPTS = {
    "create_user": each(
        id=["kim", "sam"], name=["Kim"], email=["kim@x.example", "SAM@tidepool.example"]
    ),
    "create_team": each(key=["QA", "ENG"], name=["Quality"]),
    "add_team_member": each(team=["OPS", "ENG"], user_id=["sam", "grace"]),
    "remove_team_member": each(team=["ENG", "OPS"], user_id=["tomas", "jun"]),
    "create_project": each(slug=["new", "booking"], team=["DES"], name=["New"]),
    "update_project": each(slug=["finished", "booking"], status=["active", "completed"]),
    "create_label": each(name=["new", "bug"], description=["Text"]),
    "create_issue": combine(
        each(title=["New"], team=["ENG", "DES"]),
        [*FIELDS, {"labels": ["bug", "bug", "feature"]}, {"labels": ["bug", "missing"]}],
    ),
    "update_issue": combine(each(key=ISSUES), [*FIELDS[1:], {}, *CLEARS]),
    "archive_issue": each(key=["ENG-1", "ENG-12", "ENG-7"]),
    "unarchive_issue": each(key=["ENG-7", "ENG-12", "ENG-1"]),
    "add_label": each(key=ISSUES, label=["feature", "bug"]),
    "remove_label": each(key=ISSUES, label=["bug", "feature"]),
    "add_comment": each(key=ISSUES, body=["Hello"]),
    "edit_comment": each(id=["live", "frozen"], body=["Bye", "Hello"], actor_id=["jun"]),
    "delete_comment": each(id=["live", "frozen"], actor_id=["jun"]),
}
# The REST API is a hidden tool that writes, so it gets the attempts of the tools behind it.
ROUTES = {
    "create_issue": ("POST", "/v1/issues"),
    "update_issue": ("PATCH", "/v1/issues/{key}"),
    "add_comment": ("POST", "/v1/issues/{key}/comments"),
}
# Who is signed in, and the actor_id they pass.
CALLERS = list(product(["admin", "jun", "sam", "grace"], [None, "jun", "grace"]))


def call(instance, tool, arguments):
    instance.call(tool, **arguments)


def rest(instance, tool, arguments):
    method, path = ROUTES[tool]
    body = json.dumps({name: value for name, value in arguments.items() if name != "key"})
    response = send(instance, Request(method, path.format(**arguments), body=body))
    if response.status >= 400:
        raise ToolError(**response.data["error"])


def attempt(door, tool, arguments, signed_in="admin"):
    options = {"clock_mode": "fixed", "setup_sql": SETUP, "startup": {"actor_id": signed_in}}
    with world.instance("small_startup", **options) as instance:
        before, failed = dump(instance), False
        try:
            door(instance, tool, arguments)
        except ToolError as error:
            assert error.code in ("NOT_FOUND", "CONFLICT", "FORBIDDEN"), error
            failed = True
        actor = arguments.get("actor_id") or signed_in
        return Outcome(before, dump(instance), signed_in, actor, instance.clock.iso(), failed)


@pytest.fixture(
    scope="module",
    params=[*product([call], ATTEMPTS), *product([rest], ROUTES)],
    ids=lambda way: f"{way[0].__name__}-{way[1]}",
)
def outcomes(request):
    door, tool = request.param
    found = [attempt(door, tool, arguments) for arguments in ATTEMPTS[tool]]
    first = ATTEMPTS[tool][0]
    takes_actor = "actor_id" in world.tools[tool].input_schema["properties"]
    for signed_in, actor_id in CALLERS:
        if takes_actor:
            found.append(attempt(door, tool, first | {"actor_id": actor_id}, signed_in))
        elif actor_id is None:
            found.append(attempt(door, tool, first, signed_in))
    return found


@pytest.mark.parametrize("rule", RULES)
def test_no_tool_breaks_the_rule(rule, outcomes):
    for outcome in outcomes:
        rule(outcome)


def test_the_attempts_include_writes_and_refusals(outcomes):
    assert outcomes[0].after != outcomes[0].before
    assert any(outcome.failed for outcome in outcomes)


def test_every_tool_that_writes_is_attempted():
    writers = {name for name, tool in world.tools.items() if not tool.read_only}
    assert writers == {*ATTEMPTS, TOOL_NAME}


def test_the_readme_lists_these_rules():
    listed = re.findall(r"^\| \*\*(\w+)\*\* \|", README.read_text(), re.MULTILINE)
    assert [name.lower() for name in listed] == [rule.__name__ for rule in RULES]
