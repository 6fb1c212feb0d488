"""How solutions get from what a prompt says to what a tool takes, using only the tools."""

from typing import Any

from projecttracker.tables import Row
from worldhost.expect import Caller


def every(call: Caller, tool: str, **arguments: Any) -> list[Row]:
    """The items of every page."""
    page = call(tool, arguments)
    items = list(page["items"])
    while page["next_cursor"] is not None:
        page = call(tool, arguments | {"cursor": page["next_cursor"]})
        items += page["items"]
    return items


def all_issues(call: Caller, **filters: Any) -> list[Row]:
    return every(call, "list_issues", include_archived=True, **filters)


def open_issues(call: Caller, **filters: Any) -> list[Row]:
    return every(call, "list_issues", is_open=True, **filters)


def issue_titled(call: Caller, title: str) -> Row:
    phrase = '"' + title.replace('"', " ") + '"'
    found = every(call, "search_issues", query=phrase, include_archived=True)
    [issue] = [each for each in found if each["title"] == title]
    return issue


def _named(call: Caller, tool: str, name: str, field: str) -> str:
    [found] = [each for each in call(tool, {}) if each["name"] == name]
    return str(found[field])


def user_id(call: Caller, name: str) -> str:
    return _named(call, "list_users", name, "id")


def team_key(call: Caller, name: str) -> str:
    return _named(call, "list_teams", name, "key")


def project_slug(call: Caller, name: str) -> str:
    return _named(call, "list_projects", name, "slug")
