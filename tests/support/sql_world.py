"""A small world with tables that an agent may query, and some that it may not."""

import worldhost
from worldhost.helpers import describe_schema, run_sql

SCHEMA = """
CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, vault TEXT) STRICT;
CREATE TABLE notes (
    id INTEGER PRIMARY KEY,
    author INTEGER REFERENCES people,
    reviewer INTEGER REFERENCES people (id) DEFERRABLE INITIALLY DEFERRED,
    body TEXT NOT NULL,
    extra ANY
) STRICT;
CREATE TABLE secrets (id INTEGER PRIMARY KEY, name TEXT NOT NULL, pin TEXT NOT NULL) STRICT;
CREATE TABLE vault (id INTEGER PRIMARY KEY) STRICT;
CREATE TABLE audit (id INTEGER PRIMARY KEY, note INTEGER NOT NULL) STRICT;
CREATE VIEW signed AS SELECT name, body FROM notes JOIN people ON people.id = author;
CREATE VIEW pins AS SELECT pin FROM secrets;
CREATE VIEW secret_names AS SELECT name FROM secrets;
CREATE VIRTUAL TABLE notes_fts USING fts5(body, content='notes', content_rowid='id');
CREATE VIRTUAL TABLE secrets_fts USING fts5(pin);
CREATE TRIGGER note_added AFTER INSERT ON notes BEGIN
    INSERT INTO notes_fts (rowid, body) VALUES (new.id, new.body);
    INSERT INTO audit (note) VALUES (new.id);
END;
INSERT INTO people (id, name) VALUES (1, 'Ada'), (2, 'Bo'), (3, 'Cy');
INSERT INTO notes (id, author, body) VALUES (1, 1, 'the export is slow'), (2, 2, 'dark mode');
INSERT INTO secrets VALUES (1, 'Ada', 'hunter2');
INSERT INTO secrets_fts VALUES ('hunter2');
"""
TABLES = ["people", "notes", "notes_fts", "secret_names"]

world = worldhost.World(name="sql", version="1.0.0", schema=SCHEMA, default_clock_mode="fixed")
world.tool(run_sql(tables=TABLES))
world.tool(run_sql(tables=["people", "notes"], name="write_sql", read_only=False))
world.tool(describe_schema(tables=TABLES))


@world.tool
def own_sql(ctx, sql: str) -> list:
    """Run SQL as world code does, outside the sandbox."""
    return ctx.db.rows(sql)


def count_to(n):
    """The start of a statement in which `c` holds the numbers `i` from 1 to `n`."""
    return f"WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < {n}) "


def exploding_ctes(levels, hint="NOT MATERIALIZED"):
    chain = "".join(f", t{n + 1} AS {hint} (SELECT x+x+x+x AS x FROM t{n})" for n in range(levels))
    return f"WITH t0 AS {hint} (SELECT id AS x FROM people){chain} SELECT x FROM t{levels}"
