"""`setup_sql` changes rows only, and runs in the sandbox."""

import pytest

import worldhost
from sql_world import count_to, exploding_ctes, world


def test_its_statements_run_in_order_and_are_starting_state():
    sql = """
        INSERT INTO notes (id, body) VALUES (7, 'a; b'); -- the trigger indexes it
        UPDATE secrets SET pin = (SELECT body FROM notes WHERE id = 7);
        SELECT * FROM people;
    """
    with world.instance(setup_sql=sql) as inst:
        assert inst.call("own_sql", sql="SELECT pin FROM secrets") == [{"pin": "a; b"}]
        assert inst.call("run_sql", query="SELECT rowid FROM notes_fts('b')")["rows"] == [[7]]
        assert inst.change_log() == []
    with world.instance(setup_sql="-- nothing") as inst:
        assert inst.inspect().one("SELECT count(*) AS n FROM notes") == {"n": 2}


def test_it_reaches_every_store():
    host = worldhost.World(name="host", version="1", schema="CREATE TABLE t (id INT PRIMARY KEY);")
    host.add_world(world, name="desk")
    sql = "INSERT INTO t SELECT id FROM desk.people; DELETE FROM desk.secrets"
    with host.instance(setup_sql=sql) as inst:
        query = "SELECT (SELECT count(*) FROM t) AS t, (SELECT count(*) FROM desk.secrets) AS s"
        assert inst.inspect().one(query) == {"t": 3, "s": 0}


def test_it_can_load_thousands_of_rows_in_one_statement():
    values = ", ".join(f"('p{n}', datetime('now'))" for n in range(3000))
    with world.instance(setup_sql=f"INSERT INTO people (name, vault) VALUES {values}") as inst:
        assert inst.inspect().one("SELECT count(*) AS n FROM people") == {"n": 3003}


def test_it_reads_the_instances_clock_and_seed():
    def written(seed):
        sql = "UPDATE people SET vault = date('now') || random()"
        with world.instance(seed=seed, now="2026-06-01T09:00:00Z", setup_sql=sql) as inst:
            return inst.inspect().one("SELECT vault FROM people")["vault"]

    assert written(1) == written(1) != written(2)
    assert written(1).startswith("2026-06-01")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("DELETE FROM vault; DROP TABLE vault", r"statement 2 \(DROP TABLE vault\): DROP is not"),
        ("COMMIT", "COMMIT is not allowed"),
        ("ATTACH ':memory:' AS other", "ATTACH is not allowed"),
        ("PRAGMA foreign_keys = OFF", "PRAGMA is not allowed"),
        ("SELECT load_extension('nothing')", "not allowed"),
        ("DELETE FROM notes_fts_data", "may not be modified"),
        ("UPDATE notes SET bdy = 1", "no such column: bdy"),
        ("UPDATE notes SET author = 9", "FOREIGN KEY"),
        ("UPDATE notes SET reviewer = 9", "FOREIGN KEY"),
        ("INSERT OR ROLLBACK INTO people (name) VALUES ('Ada')", "UNIQUE"),
        ("UPDATE notes SET extra = zeroblob(900000000)", "too big"),
        ("SELECT '\ud800'", "surrogate"),
        (exploding_ctes(11), "too complex"),
    ],
)
def test_a_failure_is_an_option_error(sql, message):
    with pytest.raises(worldhost.OptionError, match=message):
        world.instance(setup_sql=sql)


def test_its_statements_share_one_budget():
    statement = count_to(4000) + "SELECT count(*) FROM c;"
    usual = worldhost.get_limits()
    worldhost.set_limits(worldhost.Limits(sql_steps=100_000))
    try:
        world.instance(setup_sql=statement).destroy()
        with pytest.raises(worldhost.OptionError, match="100,000 steps"):
            world.instance(setup_sql=statement * 3)
    finally:
        worldhost.set_limits(usual)
