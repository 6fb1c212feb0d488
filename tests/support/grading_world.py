"""A small help desk, with each kind of id and timestamp that a grader must see through."""

import json
from datetime import timedelta

from worldhost import Scenario, ToolError, World

SCHEMA = """
CREATE TABLE people (id TEXT PRIMARY KEY, name TEXT NOT NULL) STRICT;
CREATE TABLE issues (
    id TEXT PRIMARY KEY, key TEXT NOT NULL UNIQUE, title TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'open', points ANY, flagged INTEGER NOT NULL DEFAULT 0, meta TEXT,
    parent_id TEXT REFERENCES issues, updated_at TEXT, closed_at TEXT, archived_at TEXT,
    wakes_at TEXT
) STRICT;
CREATE TABLE comments (
    id INTEGER PRIMARY KEY, issue_id TEXT NOT NULL REFERENCES issues, body TEXT NOT NULL,
    reply_to INTEGER REFERENCES comments, created_at TEXT
) STRICT;
CREATE TABLE pins (id INTEGER PRIMARY KEY, target_id INTEGER) STRICT;
CREATE TABLE watches (watched TEXT PRIMARY KEY) STRICT;
CREATE TABLE codes (code TEXT PRIMARY KEY) STRICT;
CREATE TABLE events (id TEXT PRIMARY KEY, payload TEXT NOT NULL) STRICT;
CREATE TABLE scratch (note TEXT) STRICT;
INSERT INTO people VALUES ('p1', 'Ann Lee'), ('p2', 'Ann'), ('p3', 'Bo Chen');
INSERT INTO issues (id, key, title, updated_at) VALUES
    ('i1', 'ENG-1', 'Login', '2026-01-01T00:00:00.000Z'),
    ('i2', 'ENG-2', 'Search', '2026-01-01T00:00:00.000Z'),
    ('i3', 'ENG-3', 'Export', '2026-01-01T00:00:00.000Z');
"""
NOW = "2026-06-01T09:00:00.000Z"


def issue_id(ctx, key):
    row = ctx.db.one("SELECT id FROM issues WHERE key = ?", key)
    if row is None:
        raise ToolError("not_found", f"no issue {key}")
    return row["id"]


def make_desk():
    world = World("desk", "1", SCHEMA, default_clock_mode="tick", untracked_tables=["scratch"])

    @world.tool
    def edit(ctx, key: str, changes: dict[str, str | int | float | None]) -> None:
        """Set columns of an issue."""
        columns = {**changes, "updated_at": ctx.clock.iso()}
        assignments = ", ".join(f"{column} = ?" for column in columns)
        query = f"UPDATE issues SET {assignments} WHERE id = ?"
        ctx.db.execute(query, *columns.values(), issue_id(ctx, key))

    @world.tool
    def close(ctx, key: str, notify: bool = False) -> None:
        """Close an issue."""
        edit(ctx, key, {"status": "done", "closed_at": ctx.clock.iso()})

    @world.tool
    def archive(ctx, key: str) -> None:
        """Archive an issue."""
        edit(ctx, key, {"archived_at": ctx.clock.iso()})

    @world.tool
    def snooze(ctx, key: str, minutes: int) -> None:
        """Put an issue off."""
        wakes_at = ctx.clock.now() + timedelta(minutes=minutes)
        edit(ctx, key, {"status": "snoozed", "wakes_at": wakes_at.isoformat()})

    @world.tool
    def create(ctx, title: str) -> dict[str, str]:
        """Create an issue."""
        last = ctx.db.one("SELECT max(CAST(substr(key, 5) AS INT)) AS n FROM issues")["n"]
        made = {"id": ctx.ids.uuid(), "key": f"ENG-{last + 1}"}
        ctx.db.execute(
            "INSERT INTO issues (id, key, title) VALUES (?, ?, ?)", *made.values(), title
        )
        event = {"issue": made["id"], "text": f"made {made['key']}", "at": ctx.clock.iso()}
        ctx.db.execute("INSERT INTO events VALUES (?, ?)", ctx.ids.uuid(), json.dumps(event))
        return made

    @world.tool
    def link(ctx, key: str, parent: str) -> None:
        """Give an issue a parent."""
        edit(ctx, key, {"parent_id": issue_id(ctx, parent)})

    @world.tool
    def remove(ctx, key: str) -> None:
        """Delete an issue."""
        ctx.db.execute("DELETE FROM issues WHERE id = ?", issue_id(ctx, key))

    @world.tool
    def comment(ctx, key: str, body: str, reply_to: int | None = None) -> int:
        """Comment on an issue."""
        edit(ctx, key, {})
        row = issue_id(ctx, key), body, reply_to, ctx.clock.iso()
        return ctx.db.execute("INSERT INTO comments VALUES (NULL, ?, ?, ?, ?)", *row).last_rowid

    @world.tool
    def pin(ctx, target_id: int) -> None:
        """Pin a comment, with no foreign key."""
        ctx.db.execute("INSERT INTO pins VALUES (NULL, ?)", target_id)

    @world.tool
    def watch(ctx, title: str) -> None:
        """Watch an issue, with no foreign key."""
        ctx.db.execute("INSERT INTO watches SELECT id FROM issues WHERE title = ?", title)

    @world.tool
    def add_code(ctx, number: int) -> None:
        """Add a code whose key the caller chooses."""
        ctx.db.execute("INSERT INTO codes VALUES (?)", f"C-{number}")

    @world.tool
    def look(ctx, key: str) -> dict[str, str]:
        """Read an issue."""
        return {"id": issue_id(ctx, key)}

    return world


DESK = make_desk()


def grade(expectations, calls=(), given=None, *, prompt="Do it.", world=DESK, **fields):
    """Make `calls`, each a tool and its arguments, and grade the answer `given`."""
    scenario = Scenario("task", prompt, expectations=expectations, **fields)
    with world.instance(scenario=scenario, now=NOW) as inst:
        for tool, arguments in calls:
            try:
                inst.invoke(tool, arguments)
            except ToolError as error:
                assert arguments.get("key") == "NOPE", error
        return inst.grade(given)


def edit(key, **changes):
    return "edit", {"key": key, "changes": changes}


def comment(key, body, **more):
    return "comment", {"key": key, "body": body, **more}


def on(tool, key, **more):
    return tool, {"key": key, **more}
