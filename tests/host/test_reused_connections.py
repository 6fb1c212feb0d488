"""A connection or a log's file that passes to the next instance brings nothing with it."""

import apsw
import pytest

from worldhost import World, WorldBug
from worldhost.sqlite import raw_access

SCHEMA = """
CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT) STRICT;
CREATE VIRTUAL TABLE found USING fts5(a, b);
INSERT INTO found VALUES ('cat', 'dog dog'), ('dog', 'cat cat');
"""
PROBES = [
    "SELECT changes(), total_changes(), last_insert_rowid(), random()",
    "SELECT * FROM notes",
    "SELECT a FROM found('cat') ORDER BY rank",
    "INSERT INTO notes (body) VALUES ('mine') RETURNING id",
    "INSERT INTO found VALUES ('cat', 'cat')",
    "SELECT changes(), total_changes(), count(*) FROM found('cat')",
    "PRAGMA page_count",
    "PRAGMA integrity_check",
]
MANY = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200) "


def make_world():
    world = World("notes", "1.0.0", SCHEMA)

    @world.tool
    def run(ctx, sql: str) -> list:
        """Run SQL."""
        return ctx.db.rows(sql)

    @world.tool
    def fill_and_fail(ctx) -> None:
        """Write more than the cache holds, and roll it back."""
        ctx.db.execute(f"{MANY} INSERT INTO notes (body) SELECT hex(zeroblob(2000)) FROM n")
        raise WorldBug("on purpose")

    return world


def probe(world):
    with world.instance(seed=7) as instance:
        results = [instance.call("run", sql=sql) for sql in PROBES]
        with instance.fork() as fork:
            results.append(fork.call("run", sql="SELECT * FROM notes"))
        return results, instance.change_log(), instance.inspect().rows("SELECT * FROM notes")


@pytest.fixture
def opened(monkeypatch):
    connections = []
    monkeypatch.setattr(apsw, "connection_hooks", [lambda _: connections.append(1)])
    return connections


@pytest.mark.parametrize(
    "earlier",
    [
        "SELECT random()",
        f"{MANY} INSERT INTO notes (body) SELECT hex(randomblob(500)) FROM n",
        "INSERT INTO found VALUES ('cat cat cat', '')",
        "DELETE FROM found",
    ],
)
def test_the_next_instance_gets_the_connection_as_if_it_were_new(earlier, opened):
    world = make_world()
    for _ in range(2):
        opened.clear()
        with world.instance(seed=1) as instance:
            instance.call("run", sql=earlier)
            instance.call("run", sql=PROBES[2])
    assert not opened
    assert probe(world) == probe(make_world())


def test_settings_of_a_search_table_do_not_reach_the_next_instance():
    world, rank = make_world(), "INSERT INTO found (found, rank) VALUES ('rank', 'bm25(99, 0)')"
    with world.instance() as instance:
        instance.call("run", sql=rank)
        changed = instance.call("run", sql=PROBES[2])
    assert changed != probe(make_world())[0][2]
    assert probe(world) == probe(make_world())
    with world.instance(setup_sql="INSERT INTO notes VALUES (5, 'set up')") as instance:
        assert instance.call("run", sql="SELECT id FROM notes") == [{"id": 5}]


def test_a_log_with_nothing_committed_does_not_reach_the_next_instance():
    world = make_world()
    with world.instance() as instance, pytest.raises(WorldBug):
        instance.call("fill_and_fail")
    assert probe(world) == probe(make_world())


def test_what_raw_use_left_does_not_reach_the_next_instance():
    world = make_world()
    with world.instance() as instance, instance.bulk() as ctx:
        ctx.db.conn.set_update_hook(lambda *_: 1 / 0)
    assert probe(world) == probe(make_world())
    with world.instance() as instance, instance.bulk() as ctx, raw_access(ctx.db) as raw:
        apsw.Connection.limit(raw.connection, apsw.SQLITE_LIMIT_SQL_LENGTH, 60)
    assert probe(world) == probe(make_world())
    with world.instance() as instance, instance.bulk() as ctx:
        assert ctx.db.conn.total_changes() == 0


def test_a_reused_connection_still_refuses_what_world_code_may_not_run():
    world = make_world()
    for sql in ("PRAGMA journal_mode=DELETE", "COMMIT", "DROP TABLE notes"):
        probe(world)
        with world.instance() as instance, pytest.raises(WorldBug, match=r"world code|host"):
            instance.call("run", sql=sql)


def add_notes(instance, body, count):
    for _ in range(count):
        instance.call("run", sql=f"INSERT INTO notes (body) VALUES ('{body}')")


def bodies(instance):
    return [row["body"] for row in instance.inspect().rows("SELECT body FROM notes")]


@pytest.mark.parametrize("body", ["earlier", "later"])
def test_a_log_in_the_file_of_a_longer_one_has_only_its_own_rows(body, monkeypatch):
    world = make_world()
    with world.instance():
        with world.instance() as earlier:
            add_notes(earlier, "earlier", 6)
        with world.instance() as later:
            with monkeypatch.context() as patch:
                patch.delattr(apsw, "VFSFile")  # So no file can be made.
                add_notes(later, body, 2)
            with later.fork() as fork:
                assert bodies(later) == bodies(fork) == [body] * 2
                add_notes(fork, "forked", 1)
                assert fork.call("run", sql="PRAGMA integrity_check") == [{"integrity_check": "ok"}]
                assert (bodies(later), bodies(fork)) == ([body] * 2, [body, body, "forked"])
