"""A small world for the host's own tests."""

import worldhost

NOW = "2026-06-01T09:00:00.000Z"
SCHEMA = """
CREATE TABLE notes (id TEXT PRIMARY KEY, text TEXT NOT NULL, at TEXT) STRICT;
CREATE TABLE links (
    id INTEGER PRIMARY KEY,
    note TEXT REFERENCES notes (id) DEFERRABLE INITIALLY DEFERRED
) STRICT;
"""


def notes(name="notes", **options):
    world = worldhost.World(name, "1.0.0", SCHEMA, **options)

    @world.tool
    def add(ctx, text: str = "note") -> dict:
        """Save a note."""
        note = {"id": ctx.ids.uuid(), "text": text, "at": ctx.clock.iso()}
        ctx.db.execute("INSERT INTO notes VALUES (?, ?, ?)", *note.values())
        ctx.state["added"] = ctx.state.get("added", 0) + 1
        return note | {"added": ctx.state["added"]}

    @world.tool
    def sql(ctx, statement: str) -> list:
        """Run a statement."""
        return ctx.db.rows(statement)

    return world


def texts(instance, store="main"):
    rows = instance.inspect().rows(f"SELECT text FROM {store}.notes ORDER BY rowid")
    return [row["text"] for row in rows]


def dicts(records):
    return [record.to_dict() for record in records]
