"""A chat product with scheduled messages, for the tests of timers, events and their grading."""

from worldhost import ToolError, World
from worldhost.helpers import wait

NOW = "2026-06-01T09:00:00.000Z"
START = 1780304400
SCHEMA = """
CREATE TABLE channels (name TEXT PRIMARY KEY, topic TEXT, posts INTEGER NOT NULL) STRICT;
CREATE TABLE messages (
    id INTEGER PRIMARY KEY, uuid TEXT, channel TEXT, author TEXT, body TEXT,
    reply_to INTEGER REFERENCES messages, at TEXT
) STRICT;
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY, channel TEXT, body TEXT, send_at ANY, again_in INTEGER,
    sent INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO channels VALUES ('general', '', 0), ('ops', '', 0);
"""


def at(seconds):
    return START + seconds


def scheduled(*rows):
    """`setup_sql` for rows of `(channel, body, seconds from the start, again_in)`."""
    values = ", ".join(f"('{c}', '{b}', {at(s)}, {again or 'NULL'})" for c, b, s, again in rows)
    return f"INSERT INTO outbox (channel, body, send_at, again_in) VALUES {values}"


def chat(*, deletes_sent=False):
    world = World("chat", "1", SCHEMA, default_clock_mode="fixed")
    world.tool(wait(max_seconds=7200))

    @world.tool
    def post(ctx, channel: str, body: str, reply_to: int | None = None):
        bumped = ctx.db.execute("UPDATE channels SET posts = posts + 1 WHERE name = ?", channel)
        if not bumped.rowcount:
            raise ToolError("no_channel", f"no channel {channel}")
        row = ctx.ids.uuid(), channel, ctx.actor, body, reply_to, ctx.clock.iso()
        made = ctx.db.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?)", *row)
        return {"id": made.last_rowid}

    @world.tool
    def read(ctx):
        return ctx.db.rows("SELECT * FROM messages")

    @world.tool
    def schedule(ctx, channel: str, body: str, send_at: int | str, again_in: int | None = None):
        sql = "INSERT INTO outbox (channel, body, send_at, again_in) VALUES (?, ?, ?, ?)"
        return {"id": ctx.db.execute(sql, channel, body, send_at, again_in).last_rowid}

    @world.tool
    def edit(ctx, id: int, channel: str):
        ctx.db.execute("UPDATE outbox SET channel = ? WHERE id = ?", channel, id)

    @world.tool
    def cancel(ctx, id: int):
        ctx.db.execute("DELETE FROM outbox WHERE id = ?", id)

    @world.tool
    def set_topic(ctx, channel: str, topic: str):
        ctx.db.execute("UPDATE channels SET topic = ? WHERE name = ?", topic, channel)

    @world.timer("SELECT id, send_at AS due FROM outbox WHERE sent = 0")
    def deliver(ctx, row):
        sent = ctx.db.one("SELECT * FROM outbox WHERE id = ?", row["id"])
        done = "DELETE FROM outbox" if deletes_sent else "UPDATE outbox SET sent = 1"
        ctx.db.execute(f"{done} WHERE id = ?", row["id"])
        if sent["body"] == "crash":
            raise KeyError("a secret")
        post(ctx, sent["channel"], sent["body"])
        if sent["again_in"] is not None:
            later = ctx.clock.ms() // 1000 + sent["again_in"]
            schedule(ctx, sent["channel"], sent["body"], later, sent["again_in"])

    return world
