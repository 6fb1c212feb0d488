"""Reading issues: one, a filtered list, a search, and an issue's history."""

import json
import re
from datetime import date

from projecttracker import errors, tables
from projecttracker.fields import (
    Cursor,
    IssueKey,
    LabelName,
    Limit,
    Priority,
    ProjectSlug,
    SearchQuery,
    Status,
    TeamKey,
    UserId,
)
from projecttracker.paging import PAGE_SIZE, Page, page
from projecttracker.tables import Kind, Row
from projecttracker.world import world
from worldhost import Ctx, DbError

_LABELS = """(
    SELECT json_group_array(label ORDER BY label) FROM issue_labels WHERE issue_key = issues.key
) AS labels"""
_SUMMARIES = f"""
    SELECT key, serial, title, status, priority, assignee_id, project, due_date, archived_at,
    {_LABELS} FROM issues"""
_PHRASE_OR_WORD = re.compile(r'"[^"]*"|[^\s"()*]+')


@world.tool(read_only=True)
def get_issue(ctx: Ctx, key: IssueKey) -> Row:
    """Get one issue in full, with its labels. list_comments has its discussion."""
    issue = ctx.db.one(f"SELECT *, {_LABELS} FROM issues WHERE key = ?", key)
    if issue is None:
        raise errors.not_found("issue", key)
    return _parse_labels(issue)


@world.tool(read_only=True)
def list_issues(
    ctx: Ctx,
    team: TeamKey | None = None,
    project: ProjectSlug | None = None,
    status: Status | None = None,
    priority: Priority | None = None,
    assignee_id: UserId | None = None,
    label: LabelName | None = None,
    is_open: bool | None = None,
    is_assigned: bool | None = None,
    due_before: date | None = None,
    include_archived: bool = False,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
) -> Page:
    """List the issues that match every filter you pass, oldest first, a page at a time.

    Args:
        is_open: An issue is open unless it is done or canceled.
        due_before: Only issues due before this day, not on it.
    """
    # A misspelled name is an error: an empty page would read as "there are none".
    names: dict[Kind, str | None]
    names = {"team": team, "project": project, "user": assignee_id, "label": label}
    for kind, name in names.items():
        if name is not None:
            tables.get(ctx, kind, name)
    where = {
        "team = ?": team,
        "project = ?": project,
        "status = ?": status,
        "priority = ?": priority,
        "assignee_id = ?": assignee_id,
        "key IN (SELECT issue_key FROM issue_labels WHERE label = ?)": label,
        "(closed_at IS NULL) = ?": is_open,
        "(assignee_id IS NOT NULL) = ?": is_assigned,
        "due_date < ?": due_before and due_before.isoformat(),
    }
    return _summaries(ctx, where, include_archived, limit, cursor)


@world.tool(read_only=True)
def search_issues(
    ctx: Ctx,
    query: SearchQuery,
    include_archived: bool = False,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
) -> Page:
    """Search the titles and descriptions of issues. Results come oldest first, a page at a time.

    Args:
        query: Words that must all appear, in any form: "export" finds "exporting". It may also
            hold "quoted phrases", prefix*, AND, OR, NOT and brackets.
    """
    match = _PHRASE_OR_WORD.sub(_quote_word, query)
    where = {"serial IN (SELECT rowid FROM issue_search WHERE issue_search MATCH ?)": match}
    try:
        # Run alone, because SQLite skips the search when no issue passes the other conditions.
        ctx.db.one("SELECT 1 FROM issue_search WHERE issue_search MATCH ?", match)
    except DbError as error:
        raise errors.invalid(
            "the query cannot be read; close its quotes and brackets, "
            "and put a word on each side of AND, OR and NOT"
        ) from error
    return _summaries(ctx, where, include_archived, limit, cursor)


@world.tool(read_only=True)
def list_issue_events(
    ctx: Ctx, key: IssueKey, limit: Limit = PAGE_SIZE, cursor: Cursor = None
) -> Page:
    """List who changed what on an issue, oldest first, a page at a time."""
    tables.get(ctx, "issue", key)
    return page(ctx, "SELECT * FROM issue_events", {"issue_key = ?": key}, limit, cursor)


def _summaries(ctx: Ctx, where: Row, archived: bool, limit: int, cursor: str | None) -> Page:
    found = page(ctx, _SUMMARIES, where | {"(? OR archived_at IS NULL)": archived}, limit, cursor)
    found["items"] = [_parse_labels(issue) for issue in found["items"]]
    return found


def _parse_labels(issue: Row) -> Row:
    return issue | {"labels": json.loads(issue["labels"])}


def _quote_word(match: re.Match[str]) -> str:
    # Unquoted, FTS5 reads the punctuation in `sign-in` or `v2.1` as syntax.
    text = match[0]
    return text if text.startswith('"') or text in ("AND", "OR", "NOT") else f'"{text}"'
